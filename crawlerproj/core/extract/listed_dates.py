"""The dates that sitemaps and feeds give."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def unix_time(written: str) -> float | None:
    """Reads ISO 8601, and RFC 822 as in RSS. Without a zone it is UTC, without a time midnight."""
    if re.fullmatch(r"\d{4}(-\d\d)?", written):  # A sitemap may give only the year or month.
        written = f"{written}-01-01"[:10]
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(written[:64].upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
