"""How this program was started, and where a child process finds its code."""

import os
import sys
from importlib.resources import files
from pathlib import Path


def import_places() -> list[str]:
    # The package's own folder is added because an editable install is not on `sys.path`. A clone
    # may be on it only as the current folder, which a child process does not otherwise search.
    own = str(Path(str(files("crawlerproj"))).parent)
    return [str(Path(place).absolute()) for place in (*sys.path, own) if place]


def python_path() -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join(import_places())}


def program() -> str:
    """Return the name that the user runs this program by, for commands shown in messages."""
    return os.environ.get("CRAWLERPROJ_PROGRAM", "crawlerproj")
