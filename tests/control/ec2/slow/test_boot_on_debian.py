"""The user data with its real install from PyPI, on the system's Python."""

from tests.control.ec2.test_boot import instance, live  # noqa: F401


def test_an_instance_installs_itself_and_works(instance, lone_cli, serve):  # noqa: F811
    done = instance.boot(timeout_s=1200)
    assert done.code == 0, done.stderr
    assert "home = /usr/bin" in (instance.root / "opt/crawlerproj/.venv/pyvenv.cfg").read_text()
    live(instance, lone_cli, serve)
