"""Traps that are recognised from the URL alone."""

from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.traps import trap_verdict
from crawlerproj.core.policy.urls import normalize

SITE = "https://a.test"


def test_a_segment_may_repeat_three_times_and_a_start_url_any_number():
    assert trap_verdict(Task(SITE + "/a/b/a/b/a/b?a/a", 1)) is None
    assert trap_verdict(Task(SITE + "/a/b/a/b/a/b/a", 1)).reason == "trap"
    assert trap_verdict(Task(SITE + "/0/0/0/0", 0)) is None
    assert trap_verdict(Task(SITE + "/?id=1&id=2&id=3&id=4&next=%2Fa%3Fb%3D1", 1)) is None
    for query in ("s=a&s=d&s=a&s=a&s=a", "n=/a%3Fn%3D/b%253Fn%253D/a%25253Fn%25253D/"):
        assert trap_verdict(Task(f"{SITE}/?{query}", 1)).reason == "trap"
    assert normalize(SITE + "/(S(lit3py55t21z5v55vlm25s55))/a.aspx") == SITE + "/a.aspx"
