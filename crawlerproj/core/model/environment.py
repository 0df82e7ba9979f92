"""How this program was started, and where a child process finds its code."""

import os
import sys
from importlib.resources import files
from pathlib import Path


def import_places() -> list[str]:
    # Our own is named too: an editable install is not on `sys.path`, and a clone may be there
    # only as the current folder, which a child must not import from otherwise.
    own = str(Path(str(files("crawlerproj"))).parent)
    return [str(Path(place).absolute()) for place in (*sys.path, own) if place]


def python_path() -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join(import_places())}


def program() -> str:
    """How the user calls us, for commands that they are meant to copy."""
    return os.environ.get("CRAWLERPROJ_PROGRAM", "crawlerproj")
