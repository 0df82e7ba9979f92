"""The files in deploy/ are well formed, and agree with the code."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys

import boto3
import pytest
import yaml
from cfnlint.api import lint
from moto import mock_aws

from crawlerproj.control.ec2 import autoscaling, lifecycle_hooks
from crawlerproj.core.model.fleet_settings import FleetSettings
from crawlerproj.core.model.operator_settings import Settings
from tests.support.cli import ROOT
from tests.support.instance import LAUNCH, RESOURCES, TEMPLATE, USER_DATA

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
SERVERS = {
    "REDIS_URL": "redis://:hunter2@redis",
    "MONGO_URI": "mongodb://mongo/?a=1&b=2",
    "SECRET_KEY": "k" * 32,
}

pytestmark = pytest.mark.usefixtures("dummy_account")


def test_the_template_passes_cfn_lint():
    assert lint(TEMPLATE) == []


def test_the_hooks_are_those_that_workers_complete():
    hooks = RESOURCES["Group"]["LifecycleHookSpecificationList"]
    assert [
        (h["LifecycleHookName"], h["LifecycleTransition"], h["DefaultResult"]) for h in hooks
    ] == [
        (lifecycle_hooks.LAUNCH_HOOK, "autoscaling:EC2_INSTANCE_LAUNCHING", "ABANDON"),
        (lifecycle_hooks.TERMINATION_HOOK, "autoscaling:EC2_INSTANCE_TERMINATING", "CONTINUE"),
    ]


def test_a_refresh_keeps_every_instance_until_another_is_ready():
    policy = RESOURCES["Group"]["InstanceMaintenancePolicy"]
    assert policy["MinHealthyPercentage"] == 100 < policy["MaxHealthyPercentage"]
    assert RESOURCES["Group"]["DefaultInstanceWarmup"] > 0


@pytest.mark.long
@pytest.mark.parametrize("with_balancer", [False, True])
def test_moto_creates_the_stack(with_balancer):
    with mock_aws():
        ec2, stacks = boto3.client("ec2"), boto3.client("cloudformation")
        subnets = ec2.describe_subnets()["Subnets"][:2]
        boto3.client("ssm").put_parameter(Name="image", Value="ami-12345678", Type="String")
        values = {
            "Subnets": ",".join(subnet["SubnetId"] for subnet in subnets),
            "SecurityGroups": ec2.describe_security_groups()["SecurityGroups"][0]["GroupId"],
            "ServersArn": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:servers",
            "Source": "code/1.tar.gz",
            "ContactUrl": "https://example.com/crawler",
        }
        if with_balancer:
            certificate = boto3.client("acm").request_certificate(DomainName="a.example")
            values |= {"Certificate": certificate["CertificateArn"], "Vpc": subnets[0]["VpcId"]}
        stacks.create_stack(
            StackName="fleet",
            TemplateBody=re.sub("/aws/service/debian/.*", "image", TEMPLATE),  # moto lacks it.
            Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in values.items()],
            Capabilities=["CAPABILITY_IAM"],
        )
        (stack,) = stacks.describe_stacks()["Stacks"]
        outputs = {each["OutputKey"]: each.get("OutputValue") for each in stack["Outputs"]}
        (group,) = boto3.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
        (bucket,) = boto3.client("s3").list_buckets()["Buckets"]
        assert stack["StackStatus"] == "CREATE_COMPLETE"
        assert outputs["ContentStore"] == f"s3://{bucket['Name']}"
        assert (group["AutoScalingGroupName"], len(group["Instances"])) == ("fleet", 1)
        assert len(group["TargetGroupARNs"]) == with_balancer


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
@pytest.mark.parametrize(("chosen", "image"), [("", "mongo:8.0"), ("mongo:7.0", "mongo:7.0")])
def test_compose_takes_the_file_and_another_image_of_mongodb(chosen, image):
    command = ["docker-compose", "-f", DEPLOY / "compose.yaml", "config"]
    config = subprocess.check_output(command, env=os.environ | {"MONGO_IMAGE": chosen})
    services = yaml.safe_load(config)["services"]
    assert services["mongo"]["image"] == image and "ports" not in services["mongo"]


def test_the_role_allows_exactly_the_calls_that_the_code_makes():
    source = "".join(
        (ROOT / "crawlerproj/control/ec2" / name).read_text()
        for name in ("autoscaling.py", "lifecycle_hooks.py")
    )
    called = {
        f"{service}:{action}"
        for service in ("autoscaling", "cloudwatch")
        for method, action in boto3.client(service).meta.method_to_api_mapping.items()
        if f".{method}(" in source
    }
    statements = RESOURCES["Role"]["Policies"][0]["PolicyDocument"]["Statement"]
    assert (
        set(re.findall(r"(?:autoscaling|cloudwatch):[A-Z*]\w*", json.dumps(statements))) == called
    )
    assert statements[-1]["Condition"] == {
        "StringEquals": {"cloudwatch:namespace": autoscaling.NAMESPACE}
    }


def test_instances_require_imdsv2():
    assert LAUNCH["MetadataOptions"]["HttpTokens"] == "required"


def test_the_user_data_is_bash_and_names_real_files_and_settings():
    subprocess.run(["bash", "-n"], input=USER_DATA, text=True, check=True)
    assert all((ROOT / path).exists() for path in re.findall(r"deploy/\S+", USER_DATA))
    settings = {name.upper() for name in Settings.model_fields | FleetSettings.model_fields}
    written = set(re.findall(r"echo \W?(\w+)=", USER_DATA))
    assert written - settings == {
        "AWS_DEFAULT_REGION",
        "FORWARDED_ALLOW_IPS",
        "PROCESSES",
        "SERVE_HOST",
    }
    assert not written & set(SERVERS)


@pytest.mark.parametrize("recipe", [USER_DATA, DOCKERFILE], ids=["ec2", "docker"])
def test_a_worker_gets_what_rendering_and_ocr_need(recipe):
    assert {"chromium", "libatomic1", "tesseract-ocr"} <= set(recipe.split())
    assert "-r requirements-render.txt" in recipe


def test_the_image_is_built_from_files_that_reach_docker():
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    let_in = re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert set(" ".join(copied).split()) == set(let_in)


def test_the_containers_share_one_home_that_outlives_them():
    (home,) = re.findall(r"CRAWLERPROJ_HOME=(\S+)", DOCKERFILE)
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert services["worker"]["volumes"] == services["serve"]["volumes"] == [f"home:{home}"]


@pytest.fixture
def print_secret(monkeypatch):
    def print_secret(text):
        if text is not None:
            boto3.client("secretsmanager").create_secret(Name="servers", SecretString=text)
        monkeypatch.setattr(sys, "argv", ["", "servers"])
        runpy.run_path(str(DEPLOY / "secret_to_environment.py"), run_name="__main__")

    with mock_aws():
        yield print_secret


def test_the_secret_becomes_an_environment_file(print_secret, capsys):
    print_secret(json.dumps({**SERVERS, "CONCURRENT_REQUESTS": 128, "ODD": "a\"b\\c$d'e"}))
    assert capsys.readouterr().out.splitlines() == [
        'REDIS_URL="redis://:hunter2@redis"',
        'MONGO_URI="mongodb://mongo/?a=1&b=2"',
        f'SECRET_KEY="{"k" * 32}"',
        'CONCURRENT_REQUESTS="128"',
        r'''ODD="a\"b\\c\$d'e"''',
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "ResourceNotFound"),
        (SERVERS["REDIS_URL"], "not JSON"),
        ("[]", "not a JSON object"),
        (json.dumps({"REDIS_URL": SERVERS["REDIS_URL"]}), "lacks MONGO_URI and SECRET_KEY"),
        (json.dumps({**SERVERS, "SECRET_KEY": "hunter2"}), "at least 32"),
        (json.dumps({**SERVERS, "CONCURRENT_REQUESTS": "many"}), "CONCURRENT_REQUESTS"),
        (json.dumps({**SERVERS, "PROXY_URL": "ftp://a:hunter2@proxy"}), "PROXY_URL"),
        (json.dumps({**SERVERS, "hunter2": "x"}), "in capitals"),
        (json.dumps({**SERVERS, "CONTACT_URL": "hunter2\n"}), "one line"),
    ],
)
def test_a_bad_secret_stops_the_boot_without_being_shown(print_secret, capsys, text, cause):
    with pytest.raises(SystemExit, match=cause) as stop:
        print_secret(text)
    assert "hunter2" not in str(stop.value)
    assert capsys.readouterr() == ("", "")
