"""Sizes the EC2 Auto Scaling group, and publishes the reasons to CloudWatch."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import ConfigDict, TypeAdapter, ValidationError

from crawlerproj.core.model.errors import Store, Unavailable, without_secrets
from crawlerproj.core.model.fleet_settings import FleetSettings
from crawlerproj.core.policy.fleet_size import Decision, Load, Rules, ScalingState, fleet_size

if TYPE_CHECKING:
    from mypy_boto3_autoscaling import AutoScalingClient
    from mypy_boto3_cloudwatch import CloudWatchClient

NAMESPACE = "crawlerproj"

_MEMORY = TypeAdapter[ScalingState | None](
    ScalingState | None, config=ConfigDict(allow_inf_nan=False)
)


class Autoscaler:
    def __init__(self, settings: FleetSettings) -> None:
        self._settings = settings
        self._aws = Aws(settings)
        self._undelivered: dict[str, ScalingState] = {}

    def step(self, load: Load, memory: str, now: float) -> str:
        """Resize the group if needed, and return the state to pass to the next step.

        This call blocks. `now` is in seconds, on a clock that all coordinators share.
        """
        name = self._settings.autoscaling_group
        if name is None:
            return memory
        with self._aws.trying_to("resize") as clients:
            known = self._undelivered.get(memory) or _parsed(memory)
            decision = self._resize(clients.autoscaling, name, load, known, now)
        # The new state is kept here because the caller keeps its old state if publishing fails, and
        # the group would then never shrink.
        self._undelivered = {memory: decision.memory}
        with self._aws.trying_to("publish CloudWatch metrics for") as clients:
            _publish(clients.cloudwatch, name, load, decision)
        self._undelivered = {}
        return _MEMORY.dump_json(decision.memory).decode()

    def _resize(
        self, client: "AutoScalingClient", name: str, load: Load, memory: ScalingState, now: float
    ) -> Decision:
        reply = client.describe_auto_scaling_groups(AutoScalingGroupNames=[name])
        if not reply["AutoScalingGroups"]:
            raise ValueError(f"there is no such group in {client.meta.region_name}")
        group = reply["AutoScalingGroups"][0]
        rules = Rules(
            smallest=group["MinSize"],
            largest=group["MaxSize"],
            busy_share=self._settings.autoscaling_busy_share,
            calm_s=self._settings.autoscaling_calm_seconds,
        )
        decision = fleet_size(load, group["DesiredCapacity"], memory, now=now, rules=rules)
        if decision.size != group["DesiredCapacity"]:
            client.set_desired_capacity(
                AutoScalingGroupName=name, DesiredCapacity=decision.size, HonorCooldown=False
            )
        return decision


def _parsed(memory: str) -> ScalingState:
    try:
        return _MEMORY.validate_json(memory) or ScalingState()
    except ValidationError:
        return ScalingState()


def _publish(client: "CloudWatchClient", group: str, load: Load, decision: Decision) -> None:
    counts = {
        "RunnableSites": load.runnable_sites,
        "BusySlots": load.busy_slots,
        "Slots": load.slots,
        "Workers": load.workers,
        "Machines": load.machines,
        "NeededMachines": decision.needed,
        "WantedMachines": decision.size,
    }
    client.put_metric_data(
        Namespace=NAMESPACE,
        MetricData=[
            {
                "MetricName": metric,
                "Dimensions": [{"Name": "AutoScalingGroupName", "Value": group}],
                "Value": count,
                "Unit": "Count",
            }
            for metric, count in counts.items()
        ],
    )


class Clients:
    def __init__(self) -> None:
        from boto3.session import Session
        from botocore.config import Config

        self._session = Session()
        self._config = Config(
            connect_timeout=3,
            read_timeout=5,
            retries={"mode": "standard", "total_max_attempts": 2},
        )

    @cached_property
    def autoscaling(self) -> "AutoScalingClient":
        return self._session.client("autoscaling", config=self._config)

    @cached_property
    def cloudwatch(self) -> "CloudWatchClient":
        return self._session.client("cloudwatch", config=self._config)


class Aws:
    """Makes AWS calls for the group. boto3 is slow to import, so the first call imports it."""

    def __init__(self, settings: FleetSettings) -> None:
        self._group = settings.autoscaling_group
        self._clients: Clients | None = None

    @contextmanager
    def trying_to(self, action: str) -> Iterator[Clients]:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
        from botocore.parsers import ResponseParserError

        try:
            self._clients = self._clients or Clients()
            yield self._clients
        except (BotoCoreError, ClientError, ResponseParserError, ValueError) as error:
            if isinstance(error, NoCredentialsError):
                # A client that found no credentials never looks for them again.
                self._clients = None
            cause = without_secrets(" ".join(str(error).split()))[:300]
            raise Unavailable(
                f"cannot {action} the group {self._group} (AUTOSCALING_GROUP): {cause}",
                Store.AUTOSCALING,
            ) from error
