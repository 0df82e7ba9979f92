"""Reads this instance's state in its group, and completes the launch and termination hooks."""

from crawlerproj.control.ec2.autoscaling import Aws
from crawlerproj.core.model.fleet_settings import FleetSettings

# Other hooks on the group are for their owners to complete.
LAUNCH_HOOK = "crawlerproj-ready"
TERMINATION_HOOK = "crawlerproj-drain"

LAUNCHING = "Pending:Wait"
# Plain "Terminating" is left out: the hook is not yet open then, so it could not be completed.
TERMINATING = {"Terminating:Wait", "Terminating:Proceed", "Terminating:Retained", "Terminated"}


class LifecycleHooks:
    def __init__(self, settings: FleetSettings) -> None:
        self._group = settings.autoscaling_group
        self._instance = settings.ec2_instance_id
        self._aws = Aws(settings)

    def state(self) -> str | None:
        """Return the instance's lifecycle state, or None if the group does not list it."""
        if self._group is None or self._instance is None:
            return None
        with self._aws.trying_to(f"look up {self._instance} (EC2_INSTANCE_ID) in") as clients:
            reply = clients.autoscaling.describe_auto_scaling_instances(
                InstanceIds=[self._instance]
            )
        listed = reply["AutoScalingInstances"]
        ours = (each for each in listed if each["AutoScalingGroupName"] == self._group)
        return next((each["LifecycleState"] for each in ours), None)

    def complete(self, hook: str) -> None:
        """Let the launch or termination go ahead. Safe to repeat, and after the hook's timeout."""
        if self._group is None or self._instance is None:
            return
        action = f"complete {hook} for {self._instance} (EC2_INSTANCE_ID) in"
        with self._aws.trying_to(action) as clients:
            try:
                clients.autoscaling.complete_lifecycle_action(
                    AutoScalingGroupName=self._group,
                    LifecycleHookName=hook,
                    InstanceId=self._instance,
                    LifecycleActionResult="CONTINUE",
                )
            except clients.autoscaling.exceptions.ClientError as error:
                # AWS gives this no code of its own: it is one ValidationError among many.
                if "no active lifecycle action" not in str(error).lower():
                    raise
