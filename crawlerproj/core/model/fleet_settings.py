"""The operator's settings for a fleet in an EC2 Auto Scaling group."""

from pydantic import BaseModel, Field


class FleetSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True):
    autoscaling_group: str | None = Field(
        None,
        min_length=1,
        max_length=255,
        description="The EC2 Auto Scaling group that the coordinator sizes (boto3's usual "
        "credentials and `AWS_DEFAULT_REGION`). Unset: no autoscaling.",
    )
    ec2_instance_id: str | None = Field(
        None,
        pattern=r"^i-[0-9a-f]{8,17}$",
        description="This machine's id in `AUTOSCALING_GROUP`, so that it goes into service "
        "once its workers are ready, and they drain before the group terminates it. "
        "Unset: they drain only on SIGTERM.",
    )
    autoscaling_busy_share: float = Field(
        0.7,
        ge=0.1,
        le=0.85,
        description="Share of the fleet's slots that should be in use. The rest takes new work "
        "while instances boot.",
    )
    autoscaling_calm_seconds: float = Field(
        300,
        ge=60,
        le=86_400,
        description="How long the group must be too large before each step down. Keep it above "
        "the time that an instance takes to boot.",
    )
