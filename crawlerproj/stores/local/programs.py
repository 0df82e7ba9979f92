"""Finds a server program on PATH, or installs it once from conda-forge."""

import logging
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from crawlerproj.core.model.errors import Unavailable, without_secrets
from crawlerproj.stores.local import conda
from crawlerproj.stores.locks import locked

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Program:
    title: str
    executable: str
    package: str
    versions: str
    oldest_major: int
    setting: str  # The setting with which users name a server of their own instead.


def find_or_install(program: Program, channel: str = "conda-forge") -> Path:
    if (found := shutil.which(program.executable)) and _is_recent(found, program):
        return Path(found).absolute()
    cache = platformdirs.user_cache_path("crawlerproj")
    prefix = cache / "servers" / program.package
    complete = prefix / ".complete"
    try:
        if not complete.exists():
            prefix.parent.mkdir(parents=True, exist_ok=True)
            waiting = f"Waiting for another command to install {program.title}."
            with locked(prefix.with_suffix(".lock"), lambda: logger.info(waiting)):
                if not complete.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
                    _install(program, channel, prefix, cache / "downloads")
                    complete.touch()
    except (OSError, conda.InstallFailed) as error:
        cause = without_secrets(" ".join(str(error).split()))[:300]
        raise Unavailable(
            f"could not install {program.title} from conda-forge into {prefix}: {cause}\n"
            "Check the network (HTTPS_PROXY is honoured) and the disk, and run this again. Or put "
            f"{program.executable} {program.oldest_major} or later on PATH, or set "
            f"{program.setting} to a server that you run."
        ) from error
    return prefix / "bin" / program.executable


def _is_recent(executable: str, program: Program) -> bool:
    try:
        banner = subprocess.run([executable, "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    version = re.search(rb"\bv=?(\d+)\.", banner)
    return version is not None and int(version[1]) >= program.oldest_major


def _install(program: Program, channel: str, prefix: Path, downloads: Path) -> None:
    def announce(version: str, size: int) -> None:
        message = "Downloading %s %s from conda-forge (%.0f MB, once) into %s."
        logger.info(message, program.title, version, size / 1e6, prefix)

    logger.info("%s is not on PATH. Reading conda-forge's package list.", program.title)
    conda.install(program.package, program.versions, channel, prefix, downloads, announce)
