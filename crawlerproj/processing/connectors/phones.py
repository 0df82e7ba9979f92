"""Finds phone numbers in text and in tel: links, and writes them in E.164."""

import re
from urllib.parse import unquote

_LONGEST = 1000
_FAX = re.compile(r"\b(?:(?:tele)?fax|f)\W*$", re.IGNORECASE)
_PHONE_AND_FAX = re.compile(r"(?:tel\w*|phone)\W*(?:and\W+)?fax\W*$", re.IGNORECASE)


def phone_numbers(text: str, region: str | None, *, several: bool) -> list[str]:
    """Return the numbers in the text, or raise ValueError. A fax number beside others is none."""
    from phonenumbers import Leniency, PhoneNumberMatcher, format_number
    from phonenumbers import PhoneNumberFormat as Format

    if len(text) > _LONGEST:
        raise ValueError("is too long for a phone number")
    text = unquote(text)
    matches = list(PhoneNumberMatcher(text, region and region.upper(), Leniency.VALID))
    if not matches:
        if region is None and "+" not in text and re.search(r"\d", text):
            raise ValueError('has no country code: set a region, such as "GB"')
        raise ValueError("is no phone number" + (f" of {region.upper()}" if region else ""))
    spoken = [match for match in matches if not _is_fax(text[: match.start][-30:])] or matches
    numbers = list(dict.fromkeys(format_number(match.number, Format.E164) for match in spoken))
    if len(numbers) > 1 and not several:
        raise ValueError("holds several phone numbers: pick one, or keep all")
    return numbers


def check_region(region: str) -> None:
    from phonenumbers import SUPPORTED_REGIONS

    if region.upper() not in SUPPORTED_REGIONS:
        raise ValueError("must be a country's two letters, such as GB, US or DE")


def _is_fax(before: str) -> bool:
    return bool(_FAX.search(before)) and not _PHONE_AND_FAX.search(before)
