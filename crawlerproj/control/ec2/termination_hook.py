"""Detects that the group is terminating this instance, and completes the termination hook."""

from crawlerproj.control.ec2.autoscaling import Aws
from crawlerproj.core.model.fleet_settings import FleetSettings

HOOK = "crawlerproj-drain"  # Other hooks on the group are for their owners to complete.

# Plain "Terminating" is left out: the hook is not yet open then, so it could not be completed.
_TERMINATING = {"Terminating:Wait", "Terminating:Proceed", "Terminating:Retained", "Terminated"}


class TerminationHook:
    def __init__(self, settings: FleetSettings) -> None:
        self._group = settings.autoscaling_group
        self._instance = settings.ec2_instance_id
        self._aws = Aws(settings)

    def is_terminating(self) -> bool:
        """Tell whether the group is terminating this instance.

        An unlisted instance is kept.
        """
        if self._group is None or self._instance is None:
            return False
        with self._aws.trying_to(f"look up {self._instance} (EC2_INSTANCE_ID) in") as clients:
            reply = clients.autoscaling.describe_auto_scaling_instances(
                InstanceIds=[self._instance]
            )
        return any(
            found["AutoScalingGroupName"] == self._group and found["LifecycleState"] in _TERMINATING
            for found in reply["AutoScalingInstances"]
        )

    def complete_hook(self) -> None:
        """Let the termination go ahead. Safe to repeat, and after the hook has timed out."""
        if self._group is None or self._instance is None:
            return
        with self._aws.trying_to(f"release {self._instance} (EC2_INSTANCE_ID) from") as clients:
            try:
                clients.autoscaling.complete_lifecycle_action(
                    AutoScalingGroupName=self._group,
                    LifecycleHookName=HOOK,
                    InstanceId=self._instance,
                    LifecycleActionResult="CONTINUE",
                )
            except clients.autoscaling.exceptions.ClientError as error:
                # AWS gives this no code of its own: it is one ValidationError among many.
                if "no active lifecycle action" not in str(error).lower():
                    raise
