"""The scripts in bin/ make .venv, from a package index on loopback."""

import io
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from base64 import b64encode

import pytest
from uv import find_uv_bin

from tests.support.cli import ROOT
from tests.support.site import Says

INSTALLER = runpy.run_path(str(ROOT / "bin" / "installer.py"))


def package(pin, script=None):
    """Return an index's routes for a wheel that has a module or a script of its name."""
    name, version = pin.split("==")
    stem, wheel = f"{name}-{version}", io.BytesIO()
    files = {
        f"{stem}.data/scripts/{name}" if script else f"{name}.py": f"#!/bin/sh\n{script or ''}\n",
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/RECORD": "",
    }
    files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o100755 << 16
            archive.writestr(member, text)
    path = f"/{stem}-py3-none-any.whl"
    return {
        f"/simple/{name}/": f'<a href="{path}" data-core-metadata="true">{path[1:]}</a>',
        f"{path}.metadata": files[f"{stem}.dist-info/METADATA"],
        path: Says(wheel.getvalue(), type=None),
    }


@pytest.fixture
def index(serve):
    uv = package(INSTALLER["UV"], f'exec {find_uv_bin()} "$@"')
    return serve(uv | package(INSTALLER["PIP"], "true") | package("tiny==1.0"))


@pytest.fixture
def bootstrap(tmp_path, index):
    shutil.copytree(ROOT / "bin", tmp_path / "bin")

    def run(pin, **settings):
        (tmp_path / "requirements.txt").write_text(pin)
        env = settings | {
            "HOME": str(tmp_path),
            "PATH": os.environ["PATH"],
            "PIP_CONFIG_FILE": os.devnull,  # The machine's own files may name other indexes.
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": index.url.replace("//", "//me:sesame@") + "simple",
            "PIP_TRUSTED_HOST": index.url.split("/")[2],
        }
        command = [sys.executable, tmp_path / "bin" / "bootstrap.py", "requirements.txt"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def installer_of_tiny(checkout):
    (file,) = checkout.glob(".venv/lib/*/site-packages/tiny-1.0.dist-info/INSTALLER")
    return file.read_text().strip()


def test_uv_installs_from_the_index_that_pip_is_set_up_with(bootstrap, index, tmp_path):
    done = bootstrap("tiny==1.0")
    assert (done.returncode, done.stderr.splitlines()[1:]) == (0, [])
    assert installer_of_tiny(tmp_path) == "uv"
    assert (tmp_path / ".venv" / "bin" / "pip").exists()
    logins = {asked.headers.get("authorization") for asked in index.requests("/simple/tiny/")}
    assert "Basic " + b64encode(b"me:sesame").decode() in logins
    assert bootstrap("tiny==1.0").stderr == ""


def test_pip_installs_if_it_has_a_setting_that_uv_would_ignore(bootstrap, tmp_path):
    done = bootstrap("tiny==1.0", PIP_ONLY_BINARY=":all:")
    assert "pip is set up with only-binary, so pip installs" in done.stderr
    assert (done.returncode, installer_of_tiny(tmp_path)) == (0, "pip")


@pytest.mark.long
def test_an_index_needs_to_have_neither_uv_nor_pip(bootstrap, index, tmp_path):
    index.routes = package("tiny==1.0")
    done = bootstrap("tiny==1.0")
    assert "uv could not be installed, so pip installs" in done.stderr
    assert (done.returncode, installer_of_tiny(tmp_path)) == (0, "pip")


@pytest.mark.long
def test_pip_installs_if_uv_fails(bootstrap, tmp_path):
    done = bootstrap("tiny==1.0", UV_LINK_MODE="no such mode")
    assert "no such mode" in done.stderr and "uv failed, so pip installs" in done.stderr
    assert (done.returncode, installer_of_tiny(tmp_path)) == (0, "pip")


@pytest.mark.long
def test_a_failed_install_names_the_package_and_hides_the_password(bootstrap, tmp_path):
    done = bootstrap("tiny==2.0")
    assert done.returncode == 1
    assert "tiny==2.0" in done.stderr and "pip failed. Check the network" in done.stderr
    assert "sesame" not in done.stderr
    assert not (tmp_path / ".venv" / "requirements.txt").exists()


def test_the_environment_wins_over_the_install_section_and_that_over_the_global_one():
    listing = [":env:.a='1'", "global.a='3'", "global.b='3'", "global.c='x\\ny'"]
    listing += ["install.a='2'", "install.b='2'", "list.format='json'"]
    assert INSTALLER["pip_settings"]("\n".join(listing)) == {"a": "1", "b": "2", "c": "x\ny"}


def test_the_installers_have_the_versions_that_the_tests_run_with():
    pins = (ROOT / "requirements-dev.txt").read_text().splitlines()
    assert INSTALLER["UV"] in pins and INSTALLER["PIP"] in pins


@pytest.mark.parametrize("part", ["servers", "model", "bytecode"])
def test_nothing_is_downloaded_ahead_that_the_settings_turn_off(part, tmp_path):
    env = {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT),
        "MONGO_URI": "mongodb://127.0.0.1:1/",
        "REDIS_URL": "redis://127.0.0.1:1",
        "EMBEDDING_MODEL": "none",
    }
    command = [sys.executable, "-P", ROOT / "bin" / "prefetch.py", part]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
