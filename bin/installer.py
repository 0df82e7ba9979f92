"""Installs packages into a venv with uv, from where pip's configuration says, or else with pip."""

import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

UV = "uv==0.14.0"
PIP = "pip==26.3.1"

# uv does not read pip's configuration. Each setting has uv's variable and its list separator.
_IN_UV = {
    "index-url": ("UV_DEFAULT_INDEX", None),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "constraint": ("UV_CONSTRAINT", " "),
    "cert": ("SSL_CERT_FILE", None),
    "client-cert": ("SSL_CLIENT_CERT", None),
    "timeout": ("UV_HTTP_TIMEOUT", None),
    "default-timeout": ("UV_HTTP_TIMEOUT", None),
    "retries": ("UV_HTTP_RETRIES", None),
}
# These change neither what is installed into a venv nor where it comes from.
_ONLY_FOR_PIP = {
    *("break-system-packages", "cache-dir", "config-file", "disable-pip-version-check", "no-color"),
    *("no-input", "progress-bar", "quiet", "require-virtualenv", "root-user-action", "verbose"),
}
# Like pip, uv is to trust the system's certificates and to look in every index.
_LIKE_PIP = {"UV_SYSTEM_CERTS": "1", "UV_INDEX_STRATEGY": "unsafe-first-match"}
_ADVICE = "pip failed. Check the network, pip's configuration and the disk, and run this again."


class Failed(Exception):
    """Holds the end of a command's output, and then the advice."""


class Installer:
    def __init__(self, venv: Path) -> None:
        """Make the venv if it is missing, and put uv into it."""
        self._python, self._uv = venv / "bin" / "python", venv / "bin" / "uv"
        if not self._python.exists():
            make = (sys.executable, "-m", "venv", "--clear", "--without-pip", venv)
            _run(*make, advice=f"could not make {venv}.")
        self._uv_variables = self._set_up_uv()

    def install(self, *arguments: object) -> None:
        if self._uv_variables is not None:
            command = (self._uv, "pip", "install", "--quiet", "--python", self._python, *arguments)
            pip = () if self._has_pip() else (PIP,)
            try:
                _run(*command, *pip, advice=_instead("uv failed"), env=self._uv_variables)
                return
            except Failed as failure:
                print(failure, file=sys.stderr)
                self._uv_variables = None
        _run(*self._own_pip(), "install", "--quiet", *arguments, advice=_ADVICE)

    def _has_pip(self) -> bool:
        return self._python.with_name("pip").exists()

    def _own_pip(self) -> tuple[object, ...]:
        if not self._has_pip():
            advice = "could not put pip into .venv. On Debian and Ubuntu: apt install python3-venv"
            _run(self._python, "-m", "ensurepip", "--default-pip", advice=advice)
        return (self._python, "-m", "pip")

    def _set_up_uv(self) -> dict[str, str] | None:
        """Return the variables to run uv with, or None if pip has to do the work."""
        # Putting pip into the venv would take seconds, so the system's pip is borrowed.
        borrowed = (sys.executable, "-m", "pip", "--python", self._python)
        pip = borrowed if find_spec("pip") and not self._has_pip() else self._own_pip()
        with ThreadPoolExecutor() as pool:
            listing = pool.submit(_run, *pip, "config", "list", advice=_ADVICE)
            try:
                wanted = ("--quiet", "--no-compile", "--only-binary", "uv", UV)
                _run(*pip, "install", *wanted, advice=_instead("uv could not be installed"))
            except Failed as failure:
                print(failure, file=sys.stderr)
                return None
        settings = pip_settings(listing.result())
        if others := ", ".join(sorted(settings.keys() - _IN_UV.keys() - _ONLY_FOR_PIP)):
            print(f"crawlerproj: {_instead(f'pip is set up with {others}')}", file=sys.stderr)
            return None
        variables = dict(_LIKE_PIP)
        for name in sorted(settings.keys() & _IN_UV.keys()):
            variable, separator = _IN_UV[name]
            value = settings[name]
            variables[variable] = separator.join(value.split()) if separator else value
        return variables


def pip_settings(listing: str) -> dict[str, str]:
    """Return what `pip install` obeys of the output of `pip config list`."""
    settings = {}
    for section in ("global.", "install.", ":env:."):  # A later one wins.
        for line in listing.splitlines():
            name, _, value = line.removeprefix(section).partition("=")
            if line.startswith(section) and (value := ast.literal_eval(value)):
                settings[name] = value
    return settings


def _instead(cause: str) -> str:
    return f"{cause}, so pip installs the packages, which takes longer than uv."


def _run(*command: object, advice: str, env: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, errors="replace", env={**os.environ, **(env or {})}
    )
    if done.returncode:
        tail = (done.stdout + done.stderr).splitlines()[-15:]
        raise Failed("\n".join([*tail, f"crawlerproj: {advice}"]))
    return done.stdout
