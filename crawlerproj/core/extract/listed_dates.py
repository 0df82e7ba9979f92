"""The dates that sitemaps and feeds give."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def unix_time(written: str) -> float | None:
    """Parse an ISO 8601 or RFC 822 date. The zone defaults to UTC, and the time to midnight."""
    if re.fullmatch(r"\d{4}(-\d\d)?", written):  # A sitemap may give only the year or month.
        written = f"{written}-01-01"[:10]
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(written[:64].upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
