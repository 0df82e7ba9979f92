"""Optional packages. A checkout installs them on first use, as it does the others."""

import importlib
import os
import subprocess
import sys
from importlib.util import find_spec


def has_extra(extra: str, module: str) -> bool:
    if find_spec(module) is None and (bootstrap := os.environ.get("CRAWLERPROJ_BOOTSTRAP")):
        subprocess.run([sys.executable, bootstrap, f"requirements-{extra}.txt"], check=False)
        importlib.invalidate_caches()
    return find_spec(module) is not None


def how_to_install(extra: str) -> str:
    return f"In a clone of crawlerproj, run: pip install '.[{extra}]'"
