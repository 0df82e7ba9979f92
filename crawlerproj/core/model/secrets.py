"""Reads secrets from the environment variables that a crawler names."""

import re
from collections.abc import Mapping

from crawlerproj.core.model.errors import BadInput

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")


class SecretMissing(BadInput):
    pass


def checked_variable(name: str) -> str:
    if not _VARIABLE.fullmatch(name):
        raise ValueError("must be the name of an environment variable, not its value")
    return name


def secret(variable: str, environment: Mapping[str, str]) -> str:
    # A value that was read from a file often ends in a line break.
    if value := environment.get(variable, "").rstrip("\r\n"):
        return value
    raise SecretMissing(f"the environment variable {variable} is not set")
