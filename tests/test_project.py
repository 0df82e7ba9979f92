"""What users are given matches the code: the package, the pins and the reference."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.cli import ROOT
from tests.support.reference import REFERENCE, with_fresh_tables
from tests.support.site import tree


def files_of(package):
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in files if path.is_file()}


def test_the_wheel_has_every_file_and_crawls_from_outside_the_checkout(cli, serve, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "crawlerproj", source / "crawlerproj")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    assert files_of(installed / "crawlerproj") == files_of(ROOT / "crawlerproj")
    cli.env["PYTHONPATH"] = str(installed)
    assert cli.crawl(serve(tree(3)).url).counts == {"new": 3}


def test_every_dependency_is_pinned_within_its_range():
    pins = {}
    for name in ("requirements.txt", "requirements-dev.txt"):
        for line in (ROOT / name).read_text().splitlines():
            if not line.startswith("#"):
                pin = Requirement(line)
                (pins[canonicalize_name(pin.name)],) = pin.specifier
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]
    ):
        pin = pins[canonicalize_name(wanted.name)]
        assert pin.operator == "==" and pin.version in wanted.specifier


def test_the_reference_tables_match_the_models():
    text = REFERENCE.read_text()
    assert text == with_fresh_tables(text), "run: .venv/bin/python -m tests.support.reference"
