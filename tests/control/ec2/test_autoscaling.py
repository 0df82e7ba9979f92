"""The fleet's size as a pure function, and the calls that carry it out, against moto."""

import json
import subprocess
import sys
from dataclasses import replace

import boto3
import pytest
from botocore.stub import Stubber
from hypothesis import given
from hypothesis import strategies as st
from moto import mock_aws
from moto.autoscaling.models import autoscaling_backends
from moto.core import DEFAULT_ACCOUNT_ID

from crawlerproj.cli.supervisor import Supervisor
from crawlerproj.control.ec2.autoscaling import NAMESPACE, Autoscaler
from crawlerproj.control.ec2.fleet_sizing import FleetSizing, load_of
from crawlerproj.control.ec2.lifecycle_hooks import TERMINATING, TERMINATION_HOOK, LifecycleHooks
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.fleet_settings import FleetSettings
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.validation import validated
from crawlerproj.core.policy.fleet_size import Load, Rules, ScalingState, fleet_size
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.periodic_jobs import JobContext
from tests.control.ec2.conftest import REGION
from tests.support.cli import ROOT
from tests.support.servers import free_port, wait_until
from tests.support.site import tree

RULES = Rules(smallest=0, largest=100, busy_share=0.7, calm_s=300)
SETTINGS = FleetSettings(autoscaling_group="fleet", autoscaling_calm_seconds=60)
INSTANCE = "i-0123456789abcdef0"


def load(sites, busy, machines):
    return Load(sites, busy, slots=128 * machines, workers=2 * machines, machines=machines)


@st.composite
def loads(draw):
    machines = draw(st.integers(0, 30))
    sites = draw(st.integers(0, 50) | st.integers(0, 100_000))
    return load(sites, round(128 * machines * draw(st.integers(0, 20)) / 20), machines)


SIZES = st.integers(0, 100)
PHASES = st.lists(st.tuples(loads(), st.integers(1, 15)), min_size=1, max_size=8)


def decide(seen, size, memory=None, now=0, rules=RULES):
    return fleet_size(seen, size, memory or ScalingState(), now=now, rules=rules)


def watch(phases, size, rules=RULES):
    """The decisions over phases of (load, steps), with a step every 30 s."""
    decisions, memory = [], ScalingState()
    for seen, steps in phases:
        for _ in range(steps):
            decisions.append(decide(seen, size, memory, 30 * len(decisions), rules))
            size, memory = decisions[-1].size, decisions[-1].memory
    return decisions


@given(PHASES, SIZES, SIZES, SIZES)
def test_the_size_stays_within_the_limits(phases, size, one, other):
    rules = replace(RULES, smallest=min(one, other), largest=max(one, other))
    assert all(rules.smallest <= d.size <= rules.largest for d in watch(phases, size, rules))


@given(loads(), SIZES)
def test_growth_is_immediate_up_to_four_times_the_live_machines(seen, size):
    decision = decide(seen, size)
    assert decision.size == max(size, min(decision.needed, 4 * max(seen.machines, 1), 100))


@given(loads(), st.integers(1, 50))
def test_a_full_fleet_with_sites_waiting_grows(seen, machines):
    full = load(2 * machines + 1 + seen.runnable_sites, 128 * machines, machines)
    assert decide(full, machines).size > machines


@given(loads(), SIZES)
def test_machines_that_are_booting_are_not_ordered_twice(seen, size):
    first, *rest = watch([(seen, 20)], size)
    assert all(decision.size <= first.size for decision in rest)


@given(PHASES, SIZES)
def test_a_step_down_is_small_and_follows_a_calm(phases, size):
    decisions = watch(phases, size)
    sizes = [size, *(decision.size for decision in decisions)]
    for step, decision in enumerate(decisions):
        if decision.size < sizes[step]:
            assert step >= 10 and set(sizes[step - 10 : step + 1]) == {sizes[step]}
            assert decision.size >= max(d.needed for d in decisions[step - 10 : step + 1])
            assert decision.size >= sizes[step] * 3 // 4


@given(loads(), st.integers(0, 1000))
def test_more_sites_never_need_fewer_machines(seen, more):
    busier = replace(seen, runnable_sites=seen.runnable_sites + more)
    assert decide(busier, 5).needed >= decide(seen, 5).needed


@given(PHASES)
def test_an_idle_fleet_ends_at_its_minimum(phases):
    rules = replace(RULES, smallest=1)
    assert watch([*phases, (load(0, 0, 1), 160)], 1, rules)[-1].size == 1


def test_a_site_is_not_spread_over_machines():
    assert decide(load(sites=2, busy=128, machines=1), 1).size == 1


def test_sites_that_hold_few_slots_need_few_machines():
    assert decide(load(sites=5000, busy=40, machines=1), 1).size == 1


def test_a_backlog_is_sized_by_what_sites_used_before_it():
    backlog = (load(sites=2000, busy=512, machines=4), 1)
    assert watch([(load(800, 200, 4), 40), backlog], 4)[-1].needed == 6
    assert watch([(load(100, 200, 4), 40), backlog], 4)[-1].needed == 45


@pytest.mark.parametrize(("size", "expected"), [(0, 1), (1, 1), (7, 7)])
def test_without_live_workers_work_keeps_the_size_or_starts_one(size, expected):
    assert {d.size for d in watch([(load(9000, 0, 0), 50)], size)} == {expected}


@pytest.mark.parametrize(
    ("size", "now", "expected"), [(8, 300, 6), (8, 4000, 8), (8, -4000, 8), (12, 300, 12)]
)
def test_a_gap_a_clock_jump_or_a_resize_by_hand_restarts_the_calm(size, now, expected):
    memory = watch([(load(0, 0, 8), 10)], 8)[-1].memory
    assert decide(load(0, 0, 8), size, memory, now).size == expected


class Group:
    def __init__(self):
        self.client = boto3.client("autoscaling")
        self.client.create_launch_configuration(
            LaunchConfigurationName="worker", ImageId="ami-12345678", InstanceType="c5.large"
        )
        self.client.create_auto_scaling_group(
            AutoScalingGroupName="fleet",
            LaunchConfigurationName="worker",
            MinSize=1,
            MaxSize=6,
            DesiredCapacity=2,
            AvailabilityZones=[REGION + "a"],
        )

    @property
    def size(self):
        return self.client.describe_auto_scaling_groups()["AutoScalingGroups"][0]["DesiredCapacity"]

    @property
    def instances(self):
        """moto runs no hooks, so tests set the states on its own records."""
        backend = autoscaling_backends[DEFAULT_ACCOUNT_ID][REGION]
        return backend.autoscaling_groups["fleet"].instance_states


@pytest.fixture
def group(dummy_account):
    with mock_aws():
        yield Group()


def stubbed(job, service):
    """For the replies that moto cannot give. Stubber checks calls against AWS's own model."""
    with job._aws.trying_to("stub") as clients:
        return Stubber(getattr(clients, service))


def test_the_group_grows_to_its_maximum_and_the_load_is_published(group):
    Autoscaler(SETTINGS).step(load(1000, 256, 2), "", 0)
    assert group.size == 6

    cloudwatch, published = boto3.client("cloudwatch"), {}
    for metric in cloudwatch.list_metrics(Namespace=NAMESPACE)["Metrics"]:
        assert metric["Dimensions"] == [{"Name": "AutoScalingGroupName", "Value": "fleet"}]
        (point,) = cloudwatch.get_metric_statistics(
            **metric,
            StartTime="2020-01-01",
            EndTime="2100-01-01",
            Period=86_400 * 365,
            Statistics=["Sum"],
        )["Datapoints"]
        published[metric["MetricName"]] = point["Sum"]
    assert published == {
        "RunnableSites": 1000,
        "BusySlots": 256,
        "Slots": 256,
        "Workers": 4,
        "Machines": 2,
        "NeededMachines": 12,
        "WantedMachines": 6,
    }


def test_the_calm_survives_changes_of_coordinator_and_ends_at_the_minimum(group):
    memory, sizes = "", []
    for now in range(0, 360, 60):
        memory = Autoscaler(SETTINGS).step(load(0, 0, 2), memory, now)
        sizes.append(group.size)
    assert sizes == [2, 1, 1, 1, 1, 1]


def test_unreadable_memory_is_forgotten(group):
    scaler = Autoscaler(SETTINGS)
    fresh = scaler.step(load(0, 0, 2), "", 0)
    for memory in ("{", "[]", "null", '{"calm": {"size": 2}}', '{"slots_per_site": NaN}'):
        assert json.loads(scaler.step(load(0, 0, 2), memory, 0)) == json.loads(fresh)


def test_the_group_is_sized_both_ways_while_cloudwatch_refuses(group):
    scaler, sizes = Autoscaler(SETTINGS), []
    with stubbed(scaler, "cloudwatch") as cloudwatch:
        for step, seen in enumerate([load(300, 256, 2), load(0, 0, 4), load(0, 0, 4)]):
            cloudwatch.add_client_error("put_metric_data", "AccessDenied", http_status_code=403)
            with pytest.raises(Unavailable, match=r"CloudWatch.*AUTOSCALING_GROUP.*AccessDenied"):
                scaler.step(seen, "", 60 * step)
            sizes.append(group.size)
    assert sizes == [4, 4, 3]


def test_a_missing_group_is_named(group):
    with pytest.raises(Unavailable, match=r"other \(AUTOSCALING_GROUP\).*no such group in eu-west"):
        Autoscaler(FleetSettings(autoscaling_group="other")).step(load(0, 0, 1), "", 0)


@pytest.mark.parametrize(
    ("unset", "cause"),
    [
        (None, "Could not connect"),
        ("AWS_DEFAULT_REGION", "region"),
        ("AWS_ACCESS_KEY_ID", "creden"),
    ],
)
def test_failures_name_the_setting(dummy_account, monkeypatch, unset, cause):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    if unset:
        monkeypatch.delenv(unset)
    settings = FleetSettings(autoscaling_group="fleet", ec2_instance_id=INSTANCE)
    scaler, lifecycle = Autoscaler(settings), LifecycleHooks(settings)
    with pytest.raises(Unavailable, match=f"AUTOSCALING_GROUP.*{cause}"):
        scaler.step(load(0, 0, 1), "", 0)
    for call in (lifecycle.state, lambda: lifecycle.complete("drain")):
        with pytest.raises(Unavailable, match=f"EC2_INSTANCE_ID.*{cause}"):
            call()


def test_credentials_that_come_late_are_used(dummy_account, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    scaler = Autoscaler(SETTINGS)
    with pytest.raises(Unavailable, match="credentials"):
        scaler.step(load(0, 0, 1), "", 0)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    with pytest.raises(Unavailable, match="Could not connect"):
        scaler.step(load(0, 0, 1), "", 0)


def lifecycle_of(instance, group="fleet"):
    return LifecycleHooks(FleetSettings(autoscaling_group=group, ec2_instance_id=instance))


def test_only_the_instance_that_the_hook_holds_is_leaving(group):
    chosen, other = group.instances
    lifecycle = lifecycle_of(chosen.instance.id)
    for state in ("Pending", "InService", "Standby", "Detaching", "Terminating"):
        chosen.lifecycle_state = state
        assert lifecycle.state() not in TERMINATING
    for state in ("Terminating:Wait", "Terminating:Proceed"):
        chosen.lifecycle_state = state
        assert lifecycle.state() in TERMINATING
    assert lifecycle_of(other.instance.id).state() not in TERMINATING
    assert lifecycle_of(INSTANCE).state() not in TERMINATING


def test_letting_go_completes_the_hook_and_is_safe_to_repeat(group):
    lifecycle, call = lifecycle_of(INSTANCE), "complete_lifecycle_action"
    expected = {
        "AutoScalingGroupName": "fleet",
        "LifecycleHookName": TERMINATION_HOOK,
        "InstanceId": INSTANCE,
        "LifecycleActionResult": "CONTINUE",
    }
    with stubbed(lifecycle, "autoscaling") as aws:
        aws.add_response(call, {}, expected)
        aws.add_client_error(
            call, "ValidationError", f"No active Lifecycle Action found with instance ID {INSTANCE}"
        )
        aws.add_client_error(call, "AccessDenied", http_status_code=403)
        lifecycle.complete(TERMINATION_HOOK)
        lifecycle.complete(TERMINATION_HOOK)
        with pytest.raises(Unavailable, match=r"EC2_INSTANCE_ID.*AUTOSCALING_GROUP.*AccessDenied"):
            lifecycle.complete(TERMINATION_HOOK)


def test_without_a_group_nothing_happens_and_boto3_is_not_imported(dummy_account):
    script = f"""
import sys
from crawlerproj.control.ec2.autoscaling import Autoscaler, FleetSettings, Load
from crawlerproj.control.ec2.lifecycle_hooks import LifecycleHooks
settings = FleetSettings(ec2_instance_id="{INSTANCE}")
assert Autoscaler(settings).step(Load(9, 9, 9, 1, 1), "kept", 0) == "kept"
assert LifecycleHooks(settings).state() is None
LifecycleHooks(settings).complete("any")
assert not {{"boto3", "botocore"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    "values",
    [{"ec2_instance_id": "web-1"}, {"autoscaling_busy_share": 1}, {"autoscaling_calm_seconds": 0}],
)
def test_bad_settings_are_named(values):
    with pytest.raises(BadInput, match=next(iter(values)).upper()):
        validated(FleetSettings, values, str.upper)


def test_the_coordinator_measures_the_fleet_and_sizes_the_group(group, lone_cli, serve):
    sites = [serve(tree(50, after_s=5)) for _ in range(12)]
    lone_cli.submit("c", *(site.url for site in sites))
    lone_cli.start("worker", "--concurrency", "2")
    backends = lone_cli.backends

    def saturated():
        found = load_of(backends.with_frontier(Frontier.overview))
        return found.busy_slots == 2 and found.runnable_sites == 12 and found

    assert wait_until(saturated, "it is saturated") == Load(12, 2, 2, 1, 1)
    job = FleetSizing(Settings(autoscaling_group="fleet"))
    backends.with_frontier(lambda frontier: job.step(JobContext(backends, frontier, "", print)))
    assert group.size == 4 and backends.with_frontier(Frontier.overview).scaling_state


def test_a_leaving_instance_drains_its_processes_and_only_then_lets_go(
    group, monkeypatch, tmp_path
):
    leaving, drained, seen = group.instances[0], tmp_path / "drained", []
    leaving.lifecycle_state = "Terminating:Wait"
    monkeypatch.setattr(
        LifecycleHooks, "complete", lambda *_: seen.append(drained.exists())
    )  # Not in moto.
    monkeypatch.setattr("crawlerproj.cli.supervisor.on_stop_signals", lambda _: None)
    settings = Settings(autoscaling_group="fleet", ec2_instance_id=leaving.instance.id)
    command = ["sh", "-c", f"cat; sleep 0.3; touch {drained}"]
    assert (Supervisor(command, {}, settings, 1).run(), seen) == (0, [True])


def test_a_new_instance_is_ready_once_each_process_has_worked_for_a_while(group, monkeypatch):
    new, completed = group.instances[0], []
    new.lifecycle_state = "Pending:Wait"
    # The second process joins late, then waits for a store, and then the fleet cannot be seen.
    looks = [set(), {0}, {0}, {0, 1}, {0}, {0, 1}, None, {0, 1}, {0, 1}]

    def working_pids(supervisor):
        if (numbers := looks.pop(0)) is None:
            raise Unavailable("Redis is down")
        return {supervisor._children[number].process.pid for number in numbers}

    def complete(_, hook):
        completed.append((hook, len(looks)))
        new.lifecycle_state = "Terminating:Wait"

    monkeypatch.setattr(Supervisor, "_working_pids", working_pids)
    monkeypatch.setattr(LifecycleHooks, "complete", complete)
    monkeypatch.setattr("crawlerproj.cli.supervisor.on_stop_signals", lambda _: None)
    monkeypatch.setattr("crawlerproj.cli.supervisor._ASK_EC2_EVERY_S", 0)
    settings = Settings(autoscaling_group="fleet", ec2_instance_id=new.instance.id)
    assert Supervisor(["cat"], {}, settings, 2).run() == 0
    assert completed == [("crawlerproj-ready", 0), ("crawlerproj-drain", 0)]
