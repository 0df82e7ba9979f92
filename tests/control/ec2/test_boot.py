"""An instance's life, from its user data to its termination."""

import shutil
import sys
from pathlib import Path

import pytest

from crawlerproj.stores.local.local_servers import local_servers
from tests.support.instance import Instance
from tests.support.servers import wait_until
from tests.support.site import html
from tests.web.conftest import Brand

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@pytest.fixture
def instance(lone_cli, s3, tmp_path):
    redis, mongo = local_servers(lone_cli.home)
    secret = {"REDIS_URL": redis.start(), "MONGO_URI": mongo.start(), "SECRET_KEY": "k" * 32}
    secret |= {"EMBEDDING_MODEL": "none", "ALLOWED_NETWORKS": "127.0.0.0/8"}
    lone_cli.env["SECRET_KEY"] = secret["SECRET_KEY"]
    env = {k: v for k, v in lone_cli.env.items() if k not in secret and not k.startswith("PYTHON")}
    del env["CRAWLERPROJ_HOME"]
    instance = Instance(tmp_path / "root", s3, secret, env | {"PYTHONPATH": ""})
    yield instance
    instance.close()


def live(instance, cli, serve):
    if shutil.which("systemd-analyze"):
        instance.verify_units()
    assert instance.aws.state == "Pending:Wait"
    token = cli.run("token", "acme").stdout.decode().strip()
    with Brand(f"http://127.0.0.1:{instance.port}", "acme", token) as brand:
        site = serve({"/": html("Home") + "<p>The shop opens at nine."})
        brand.save("shop", site.url)
        assert brand.run("shop")["counts"]["new"] == 1
        wait_until(lambda: brand.all("/v1/crawlers/shop/search", q="nine"), "it is searchable")
    wait_until(lambda: instance.aws.state == "InService", "it is ready")
    instance.aws.state = "Terminating:Wait"
    assert instance.units["worker"].wait().code == 0 and instance.aws.state == "Terminated"
    assert "shutdown" not in instance.calls


def skip_the_install(instance):
    """Make .venv run the unpacked code with this Python, and ask AWS more often."""
    python = Path(sys.executable)
    main = "from crawlerproj.cli import run, supervisor; supervisor._ASK_EC2_EVERY_S = 2; run()"
    code = f"PYTHONPATH={instance.root}/opt/crawlerproj exec {python}"
    instance.stand_in("python", f'{code} "$@"')
    instance.stand_in("crawlerproj", f'{code} -c "{main}" "$@"')
    instance.stand_in("pip", "")
    instance.stand_in("python3", f"mkdir .venv && ln -s {instance.root}/bin .venv/bin")


@pytest.mark.long
def test_an_instance_serves_crawls_goes_into_service_and_drains(instance, lone_cli, serve):
    skip_the_install(instance)
    done = instance.boot()
    assert done.code == 0, done.stderr
    live(instance, lone_cli, serve)


@pytest.mark.long
def test_an_instance_with_bad_settings_starts_nothing_and_shuts_down(instance):
    skip_the_install(instance)
    del instance.aws.secret["SECRET_KEY"]
    done = instance.boot()
    assert done.code != 0 and "lacks SECRET_KEY" in done.stderr
    assert "shutdown" in instance.calls and "systemctl" not in instance.calls
