"""Where a redirect leads, and when a chain of redirects is a loop."""

from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.redirect_chains import location_url, loops_among, next_hop

A, B = "http://a.test/a", "http://a.test/b"


def follow(*locations, cookie):
    task = Task(A)
    for location in locations:
        if (task := next_hop(task, location, cookie_set=cookie)) is None:
            return None
    return task


def test_a_chain_may_return_once_if_a_cookie_was_set():
    assert follow(B, A, cookie=False) is None
    assert follow(B, A, cookie=True).second_visit
    assert follow(A, A, cookie=True) is None


def test_a_chain_ends_after_twenty_hops():
    hops = [f"{B}{n}" for n in range(21)]
    assert follow(*hops[:20], cookie=False).depth == 0
    assert follow(*hops, cookie=False) is None


def test_a_site_that_insists_on_a_tracking_parameter_is_no_loop():
    assert follow(A + "?utm_source=x", cookie=False).url == A + "?utm_source=x"
    assert follow(B + "?utm_source=x", cookie=False).url == B


def test_raw_bytes_in_a_location_are_escaped_as_they_are():
    assert location_url(b"/caf\xe9 x?\xc3\xa9", A) == "http://a.test/caf%E9%20x?%C3%A9"


def test_only_urls_on_a_cycle_loop():
    assert loops_among({"in": "a", "a": "b", "b": "a", "x": "y", "self": "self"}) == {
        "a",
        "b",
        "self",
    }
