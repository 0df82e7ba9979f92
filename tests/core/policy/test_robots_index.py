import random
import re

import pytest

from crawlerproj.core.policy import robots_index
from crawlerproj.core.policy.robots_index import PatternIndex
from crawlerproj.core.policy.robots_patterns import Pattern
from crawlerproj.core.policy.robots_rules import RobotsRules


@pytest.mark.parametrize("seed", range(12))
def test_the_index_finds_what_regular_expressions_find(seed):
    pick = random.Random(seed)
    letters = "abcdefgh"[: pick.randint(2, 8)] + "/"
    written = [
        pick.choice(["/", "/*", "*"])
        + "".join(pick.choices(letters + "*", k=pick.randint(0, 7)))
        + pick.choice(["", "", "$"])
        for _ in range(pick.choice([30, 1500]))
    ]
    expressions = {Pattern(w).text: re.compile(w.replace("*", ".*")) for w in written}
    index = PatternIndex(expressions)
    for _ in range(40):
        target = "/" + "".join(pick.choices(letters, k=pick.randint(0, 10)))
        expected = {text for text, expression in expressions.items() if expression.match(target)}
        assert set(index.matching(target)) == expected


@pytest.mark.parametrize("shape", ["/*/x{}*?", "*{}.pdf$", "/shop/{}/", "/*p*{}z"])
def test_a_url_is_tested_against_few_of_many_rules(monkeypatch, shape):
    rules = RobotsRules(
        b"User-agent: *\n" + "".join(f"Disallow: {shape.format(n)}\n" for n in range(9000)).encode()
    )
    tested, matches = [], robots_index.matches
    monkeypatch.setattr(robots_index, "matches", lambda *a: tested.append(a) or matches(*a))
    assert rules.allows("http://a.test/shop/x123/page-45.html")
    assert not rules.allows("http://a.test/shop/77/x123/p8z?9.pdf")
    assert len(tested) < 400


@pytest.mark.parametrize("mark", [b"\xef", b"\xef\xbb", b"\xef\xbb\xbf", b"\xef\xbb\xbf" * 2])
def test_a_byte_order_mark_may_be_cut_off(mark):
    assert not RobotsRules(mark + b"User-agent: *\nDisallow: /").allows("http://a.test/")
