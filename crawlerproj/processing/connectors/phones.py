"""Finds phone numbers in text and in tel: links, and writes them in E.164."""

import re
from typing import Any
from urllib.parse import unquote

_LONGEST = 1000
_FAX_WORD = r"(?:(?:tele)?fax|facsimile|télécopi\w+)"
_FAX_BEFORE = re.compile(
    rf"\b(?:{_FAX_WORD}(?:\W*(?:number|nummer|no|nr|line|us|on|at|to))*|f(?=[:.)])|(?<![a-z] )f)"
    r"(?!\) ?[,;/|])\W*$",
    re.IGNORECASE,
)
_PHONE_AND_FAX = re.compile(r"(?:t[eé]l\w*|phone|\bt)\W+(?:(?:and|or)\W+)?fax\W*$", re.IGNORECASE)
_LABEL_AFTER = re.compile(rf" ?\((\w+)\.?\)|[ -]+({_FAX_WORD})(?=$|[,;])", re.IGNORECASE)


def phone_numbers(text: str, region: str | None, *, several: bool, fax: bool = False) -> list[str]:
    """Return the numbers in the text, or raise ValueError. Fax numbers count only with `fax`."""
    from phonenumbers import PhoneNumberFormat as Format
    from phonenumbers import format_number

    if len(text) > _LONGEST:
        raise ValueError("is too long for a phone number")
    text = unquote(text)
    if not (matches := _matches(text, region)):
        if region is None and "+" not in text and re.search(r"\d", text):
            raise ValueError('has no country code: set a region, such as "GB"')
        raise ValueError("is no phone number" + (f" of {region.upper()}" if region else ""))
    labels_lead = text[: matches[0].start].rstrip().endswith(")")  # As in "(T) ... (F) ...".
    wanted = [each for each in matches if _is_fax(text, each, labels_lead) == fax]
    if not (wanted or fax):
        raise ValueError('is a fax number, which only a field with "fax" in its name takes')
    found = (format_number(match.number, Format.E164) for match in wanted or matches)
    numbers = list(dict.fromkeys(found))
    if len(numbers) > 1 and not several:
        raise ValueError("holds several phone numbers: pick one, or keep all")
    return numbers


def has_phone_number(text: str, region: str | None) -> bool:
    return len(text) <= _LONGEST and bool(_matches(text, region))


def check_region(region: str) -> None:
    from phonenumbers import SUPPORTED_REGIONS

    if region.upper() not in SUPPORTED_REGIONS:
        raise ValueError("must be a country's two letters, such as GB, US or DE")


def _matches(text: str, region: str | None) -> list[Any]:
    from phonenumbers import Leniency, PhoneNumberMatcher

    return list(PhoneNumberMatcher(text, region and region.upper(), Leniency.VALID))


def _is_fax(text: str, match: Any, labels_lead: bool) -> bool:
    if not labels_lead and (after := _LABEL_AFTER.match(text, match.end)):
        label = (after[1] or after[2]).lower()
        if re.fullmatch(f"f|{_FAX_WORD}", label):
            return True
        if label in ("t", "tel", "telephone", "phone", "voice"):
            return False
    before = text[: match.start][-30:]
    return bool(_FAX_BEFORE.search(before)) and not _PHONE_AND_FAX.search(before)
