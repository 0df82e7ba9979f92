import random
from dataclasses import replace

import pytest

from crawlerproj.core.policy.duplicates import Candidate, agrees_with_canonical, is_copy

TEXT = "\n".join(
    f"Part {word} of the hull is made of oak, and it is oiled twice." for word in "abcde"
)


def page(path, text=TEXT, title="Kayak", data="", is_list=False):
    return Candidate("http://a.test" + path, title, text, text, data, None, is_list, False)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (page("/sale/kayak", "Summer sale\n" + TEXT), True),
        (page("/kayak?print=1", "Printed 3 May\n" + TEXT, "Kayak (print)"), True),
        (page("/kayak?sort=new", "\n".join(reversed(TEXT.split("\n")))), True),
        (page("/kayak-ash", TEXT.replace("oak", "ash", 1)), False),
        (page("/kayak-dry", TEXT + "\nWaterproof version"), False),
        (page("/back", "\n".join(reversed(TEXT.split("\n")))), False),
        (page("/print/canoe", TEXT + "\n€ 65", "Canoe"), False),
        (page("/sale/1", "Home / Sale / Kayak\n" + TEXT + "\nHits: 102"), True),
        (page("/kayak-xl", TEXT, "Kayak XL"), False),
        (page("/kayak?size=2", TEXT + "\n€ 420"), False),
        (page("/kayak?offer=2", data="another price"), False),
    ],
)
def test_a_copy_says_nothing_of_its_own(other, expected):
    assert is_copy(other, page("/kayak")) is expected


def test_a_canonical_is_checked_against_the_text():
    original = page("/kayak")
    assert agrees_with_canonical(page("/kayak?c=red", TEXT + "\nColour red"), original)
    assert not agrees_with_canonical(page("/kayak?page=2", "The deck is canvas."), original)
    assert not agrees_with_canonical(page("/tea?s=l", TEXT + " 19"), page("/tea", TEXT + " 5"))
    shop = page("/shop", is_list=True)
    assert agrees_with_canonical(page("/shop/red/xl", TEXT[:55]), shop)
    front = page("/", TEXT + "\nMore posts", "Blog", is_list=True)
    assert not agrees_with_canonical(original, front)


def test_a_replaced_word_never_makes_a_copy():
    rng = random.Random(1)
    for _ in range(200):
        words = TEXT.split(" ")
        words[rng.randrange(len(words))] = rng.choice(["teak", "17", "€"])
        assert not is_copy(page("/other", " ".join(words)), page("/kayak"))


def test_start_urls_with_names_of_their_own_are_kept():
    listed = replace(page("/canoe"), is_start=True, hash="other bytes")
    assert not is_copy(listed, page("/kayak"))
    assert is_copy(replace(listed, is_start=False), page("/kayak"))
