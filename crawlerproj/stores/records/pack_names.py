"""Makes and reads the keys of packs, which say whose pack each one is."""

import re
from typing import NamedTuple

from crawlerproj.core.model.crawler import Crawler

# The optional ends are those of a file that a crash left half written.
_KEY = re.compile(
    r"[\w.-]+/[\w.-]+-([0-9a-f]{12})/\.?(\d{6,})-[0-9a-f]{16}(?:-([0-9a-f]{8}))?"
    r"\.warc\.gz(?:\.partial)?",
    re.ASCII,
)


class PackOwner(NamedTuple):
    crawler: str
    serial: int
    database: str | None  # Earlier releases did not name it.


def pack_key(crawler: Crawler, serial: int, token: str, database: str) -> str:
    return f"{crawler.pack_prefix}{serial:06}-{token}-{database}.warc.gz"


def owner_of(key: str) -> PackOwner | None:
    """Return None for an object that is not named like a pack."""
    found = _KEY.fullmatch(key)
    return PackOwner(found[1], int(found[2]), found[3]) if found else None
