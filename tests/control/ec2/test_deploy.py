"""The files in deploy/ are well formed, and agree with the code."""

import json
import re
import runpy
import subprocess
import sys

import boto3
import pytest
import yaml
from cfnlint.api import lint
from cfnlint.decode import cfn_yaml
from moto import mock_aws

from crawlerproj.control.ec2 import autoscaling, termination_hook
from crawlerproj.core.model.fleet_settings import FleetSettings
from crawlerproj.core.model.operator_settings import Settings
from tests.control.ec2.test_autoscaling import dummy_account  # noqa: F401
from tests.support.cli import ROOT

DEPLOY = ROOT / "deploy"
TEMPLATE = (DEPLOY / "cloudformation.yaml").read_text()
RESOURCES = {name: r["Properties"] for name, r in cfn_yaml.loads(TEMPLATE)["Resources"].items()}
LAUNCH = RESOURCES["LaunchTemplate"]["LaunchTemplateData"]
USER_DATA = LAUNCH["UserData"]["Fn::Base64"]["Fn::Sub"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
SERVERS = {
    "REDIS_URL": "redis://:hunter2@redis",
    "MONGO_URI": "mongodb://mongo/?a=1&b=2",
    "SECRET_KEY": "k" * 32,
}

pytestmark = pytest.mark.usefixtures("dummy_account")


def test_the_template_passes_cfn_lint():
    assert lint(TEMPLATE) == []


def test_the_hook_is_the_one_that_workers_complete():
    (hook,) = RESOURCES["Group"]["LifecycleHookSpecificationList"]
    assert hook["LifecycleHookName"] == termination_hook.HOOK
    assert hook["LifecycleTransition"] == "autoscaling:EC2_INSTANCE_TERMINATING"


def test_the_role_allows_exactly_the_calls_that_the_code_makes():
    source = "".join(
        (ROOT / "crawlerproj/control/ec2" / name).read_text()
        for name in ("autoscaling.py", "termination_hook.py")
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
    written = set(re.findall(r"echo .(\w+)=", USER_DATA))
    assert written - settings == {"AWS_DEFAULT_REGION", "PROCESSES"}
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
