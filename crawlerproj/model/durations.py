"""Lengths of time as people write them."""

import re

_DURATION = re.compile(r"(\d{1,6}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)")
_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_in(text: str) -> int | None:
    found = _DURATION.fullmatch(" ".join(text.lower().split()))
    return int(found[1]) * _UNIT_S[found[2][0]] if found else None
