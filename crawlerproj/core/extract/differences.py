"""Compares two views of a page."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from enum import Enum, auto
from itertools import pairwise
from typing import TYPE_CHECKING

from crawlerproj.core.extract.clocks import is_a_clock, is_todays_date

if TYPE_CHECKING:
    from crawlerproj.core.extract.page_view import PageView

# Scripts without spaces count by the character.
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|[^\W\d\u3040-\u9fff\u0e00-\u0e7f]+")
_MOST_NOTICE_CHARACTERS = 1500
_MOST_SHARED_PAIRS = 0.2
_FEWEST_PAIRS = 20

_Excuse = Callable[[str, datetime, str, datetime], bool]


class Difference(Enum):
    NONE = auto()
    OTHER_CARDS = auto()  # Only a small list of links differs, as a random pick would.
    CONTENT = auto()


def difference(
    before: PageView, before_at: datetime, after: PageView, after_at: datetime
) -> Difference:
    def agree(old: list[str], new: list[str], excuse: _Excuse) -> bool:
        return len(old) == len(new) and all(
            a == b or excuse(a, before_at, b, after_at) for a, b in zip(old, new, strict=True)
        )

    same_lines = agree(before.lines, after.lines, is_a_clock) and agree(
        before.around, after.around, is_todays_date
    )
    if not same_lines or (before.title, before.values) != (after.title, after.values):
        return Difference.CONTENT
    if before.cards == after.cards:
        return Difference.NONE
    return Difference.OTHER_CARDS if _is_a_new_pick(before, after) else Difference.CONTENT


def is_replaced(before: PageView, after: PageView) -> bool:
    """Tell whether a short notice stands where other content was."""
    if len(after.text) > _MOST_NOTICE_CHARACTERS:
        return False
    old, new = _word_pairs(before.text), _word_pairs(after.text)
    lost_much = before.title != after.title or 2 * len(new) < len(old)
    return lost_much and len(old & new) <= _MOST_SHARED_PAIRS * max(len(old), len(new))


def is_substantial(view: PageView) -> bool:
    """Tell whether a page has so much text that an edit would hardly replace all of it."""
    return len(_word_pairs(view.text)) >= _FEWEST_PAIRS


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(words_in(text)))


def _is_a_new_pick(before: PageView, after: PageView) -> bool:
    """Tell a random pick from an edit: of one card, or by new cards that push the old ones down."""
    old, new = before.cards, after.cards
    if len(old) != len(new) or sum(a != b for a, b in zip(old, new, strict=True)) < 2:
        return False
    return not any(new[shift:] == old[:-shift] for shift in range(1, min(len(new) - 1, 20)))
