"""Pace, retries, robots.txt, redirects and the address rule."""

from datetime import UTC, datetime
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.address_rule import may_connect, private_hosts
from crawlerproj.core.policy.pace import Pace, retry_after_s
from crawlerproj.core.policy.redirect_chains import location_url, loops_among, next_hop
from crawlerproj.core.policy.retry_rules import failure_for, may_join_suspects, retry_wait_s
from crawlerproj.core.policy.robots_rules import (
    MOST_ROBOTS_BYTES,
    Directives,
    RobotsRules,
    directives_in,
)


@given(st.integers(1, 100), st.floats(0, 1, exclude_max=True))
def test_waits_double_within_a_quarter_up_to_fifteen_minutes(failures, jitter):
    nominal = 2 ** (failures - 1)
    assert (
        min(0.75 * nominal, 900)
        <= retry_wait_s(failures, jitter=jitter)
        <= min(1.25 * nominal, 900)
    )


def test_only_what_may_pass_is_transient():
    statuses = (400, 401, 403, 404, 408, 410, 429, 500, 501, 502, 503, 504, 522, 999)
    passing = [status for status in statuses if failure_for(status).error == "transient"]
    assert passing == [408, 429, 500, 502, 503, 504, 522]


def refuse_until(pace, start, end):
    now, pauses = start, []
    while now < end:
        pace.refused(503, None, sent_at=now, now=now)
        pauses.append(pace.paused_until - now)
        now = pace.paused_until
    return pauses


def test_pauses_double_and_successes_wear_the_penalty_off_slowly():
    pace = Pace()
    assert refuse_until(pace, 100, 110) == [1, 2, 4, 8]
    pace.answered(sent_at=200, now=200)
    assert 3 < pace.penalty < 4 and pace.gap_s(0) > 0
    for _ in range(40):
        pace.answered(sent_at=200, now=200)
    assert pace.gap_s(0) == 0


def test_a_slow_site_is_paused_for_longer():
    pace = Pace(response_time_s=3)
    assert refuse_until(pace, 100, 101) == [6]


def test_requests_that_were_open_together_count_as_one_refusal():
    pace = Pace()
    pace.refused(429, 30, sent_at=10, now=11)
    pace.refused(429, 1, sent_at=10.5, now=11.1)
    pace.answered(sent_at=10.6, now=11.2)
    assert (pace.penalty, pace.next_start(0)) == (1, 41)


def test_tasks_fail_when_the_site_demands_over_an_hour_or_never_relents():
    pace = Pace()
    pace.refused(429, 7200, sent_at=1, now=1)
    assert pace.exhausts(retries=12, started_at=0, now=2)
    assert not pace.exhausts(retries=12, started_at=0, now=3700)

    pace = Pace()
    refuse_until(pace, 100, 150)
    assert not pace.exhausts(retries=4, started_at=0, now=pace.refused_at)
    refuse_until(pace, pace.paused_until, pace.paused_until + 1)
    assert pace.exhausts(retries=4, started_at=0, now=pace.refused_at)
    assert not pace.exhausts(retries=12, started_at=0, now=pace.refused_at)
    assert not pace.exhausts(retries=4, started_at=pace.refused_at, now=pace.refused_at)


def test_one_page_that_is_refused_again_and_again_does_not_condemn_its_site():
    pace = Pace()
    for now in range(100, 1000, 10):
        pace.refused(503, None, sent_at=now, now=now, again=now > 100)
    assert (pace.penalty, pace.paused_until) == (1, 991)
    assert not pace.exhausts(retries=4, started_at=0, now=990)


@pytest.mark.parametrize(
    ("header", "date", "seconds"),
    [
        (" 120 ", None, 120),
        ("1.5", None, 1.5),
        ("Thu, 01 Jan 2026 00:01:00 GMT", None, 60),
        ("Thu, 01 Jan 2026 05:00:10 GMT", "Thu, 01 Jan 2026 05:00:00 GMT", 10),
        ("Wed, 31 Dec 2025 00:00:00 GMT", None, None),
        ("soon", None, None),
        ("-5", None, None),
        ("²", None, None),
        (None, None, None),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, date, seconds):
    assert retry_after_s(header, date_header=date, now=datetime(2026, 1, 1, tzinfo=UTC)) == seconds


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        (b"", True),
        (b"\xef\xbb\xbfUser-agent: *\rDisallow: /a", False),
        ("User-agent: *\nDisallow: /a".encode("utf-16"), False),
        (b"User-agent: *\nDisallow: /\nAllow: /a/b$", True),
        (b"User-agent: *\nDisallow: /*/b", False),
        (b"User-agent: *\nDisallow: /\n\nUser-agent: CrawlerProj\nDisallow:", True),
        (b"User-agent: crawlerproj/1.0\nDisallow: /", False),
        (b"User-agent: crawler\nAllow: /\n\nUser-agent: *\nDisallow: /", False),
        (b"User-agent: crawlerproj-other\nDisallow: /", True),
        (b"User-agent: other\nUser-agent: crawlerproj\nDisallow: /a # note", False),
        (b"User-agent: * all\nDisallow: /", False),
        (b"User-agent: *bot\nDisallow: /", True),
        (b"Disallow: /\nUser-agent: *\nDisallow: /x", True),
        (b"User-agent: *\nDisallow: /\nUser-agent: crawlerproj", True),
        (b"User-agent: *\nDisallow: /a\nUser-agent: b\nAllow: /\nUser-agent: *\nAllow: /", False),
        (b"User-agent: *\nSitemap: /s\nContent-Signal: a=b\nUser-agent: b\nDisallow: /", False),
        (b"User-agent: *\nCrawl-delay: 1\nUser-agent: other\nDisallow: /", True),
    ],
)
def test_robots_groups_and_rules(text, allowed):
    assert RobotsRules(text).allows("http://a.test/a/b") is allowed


@pytest.mark.parametrize(
    ("rules", "forbidden", "allowed"),
    [
        (b"Disallow: /a\nAllow: /a/b\nDisallow: /a/b", ["/a", "/ab"], ["/A", "/a/b", "/b/a"]),
        (b"Disallow: /", ["/", "//a", "/robots.txt.old"], ["/robots.txt"]),
        (b"Disallow: /\nAllow: /a/index.html", ["/a/b"], ["/a/", "/a/index.html"]),
        (b"Disallow: *.gif$", ["/a.gif", "/a.gif.gif"], ["/a.gif?x", "/a.gifs"]),
        (b"Disallow: /ab*b$\nDisallow: /c*$", ["/abb", "/c", "/cd"], ["/ab", "/abbc"]),
        (b"Disallow: /a$\nDisallow: /b$c", ["/a", "/b$c"], ["/a$b", "/b"]),
        (b"Disallow: /a-%2A\nDisallow: /b-%24", ["/a-*", "/b-$c"], ["/a-b", "/b-"]),
        (b"Disallow: /%62%7e:\nDisallow: /a%2fb", ["/b~:", "/b~%3A", "/a%2Fb"], ["/a/b"]),
        ("Disallow: /ツ a".encode(), ["/%E3%83%84%20a", "/%e3%83%84%20a"], ["/%E3%83%84"]),
        (b"Disallow: /\nAllow: /%D6%D0\nAllow: /\xe9", ["/%CE%C4", "/%E8"], ["/%D6%D0", "/%E9"]),
        (b"Disallow: /*?\nAllow: /de/", ["/a?", "/a?b"], ["/Why%3F", "/de/?a"]),
        (b"Allow: /*?p=\nDisallow: /admin/", ["/admin/?p=1"], ["/?p=1"]),
        (b"dissalow /a\nDISALLOW\t:/b\nDisallowed: /c", ["/a", "/b"], ["/c"]),
        ("Disallow: /a # or\u2028Disallow: /b".encode(), ["/a"], ["/b"]),
        (b"Disallow: /" + b"*a" * 50 + b"b", ["/" + "a" * 50 + "b"], ["/" + "a" * 2000]),
    ],
)
def test_the_longest_matching_rule_decides(rules, forbidden, allowed):
    robots = RobotsRules(b"User-agent: *\n" + rules)
    assert [t for t in forbidden + allowed if robots.allows(f"http://a.test{t}")] == allowed


def test_the_delay_is_our_groups_and_sitemaps_belong_to_no_group():
    rules = RobotsRules(
        b"Sitemap: /1\r\nUser-agent: *\r\nCrawl-delay: 9\r\nUser-agent: crawlerproj\r\n"
        b"Crawl-delay: 0.5\r\nCrawl-delay: nan\r\nDisallow: /\xe9\r\n"
        b"User-agent: other\r\nCrawl-delay: 7\r\nSitemap http://a.test/2\r\nSitemap:"
    )
    assert (rules.crawl_delay_s, rules.sitemaps) == (0.5, ["/1", "http://a.test/2"])
    assert rules.line_against("http://a.test/%E9") == "robots.txt line 7: Disallow: /\ufffd"


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_a_rule_that_the_size_limit_cuts_in_half_is_left_out(line_end):
    start = b"User-agent: *\nDisallow: /a\n#".ljust(MOST_ROBOTS_BYTES - 12, b"#")
    rules = RobotsRules((start + b"\nDisallow: /private").replace(b"\n", line_end))
    assert (rules.allows("http://a.test/a"), rules.allows("http://a.test/b")) == (False, True)


@given(
    st.sampled_from([b"", b"User-agent: *\nCrawl-delay: ", b"User-agent: *\nDisallow: /"]),
    st.binary(),
)
def test_no_bytes_break_the_robots_reader(start, rest):
    rules = RobotsRules(start + rest)
    assert rules.allows("http://a.test/a") in (True, False) and 0 <= rules.crawl_delay_s < float(
        "inf"
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["NOINDEX,NOFOLLOW"], (True, True)),
        (["none"], (True, True)),
        (["index, follow", "noindex"], (True, False)),
        (["otherbot: noindex, nofollow"], (False, False)),
        (["otherbot: noindex", "crawlerproj: nofollow"], (False, True)),
        (["max-image-preview: none"], (False, False)),
        (["max-snippet:-1, noindex"], (True, False)),
        (["unavailable_after: Friday, 25 Jun 2030 15:00:00 PST, nofollow"], (False, True)),
    ],
)
def test_robots_directives(values, expected):
    assert directives_in(values) == Directives(*expected)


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


@pytest.mark.parametrize(
    ("address", "by_default", "if_allowed"),
    [
        *((a, True, True) for a in ("93.184.216.34", "2606:4700::1", "64:ff9b::5db8:d822")),
        *((a, False, True) for a in ("127.0.0.1", "10.0.0.1", "100.64.0.1", "0.0.0.0", "::1")),
        *(
            (a, False, True)
            for a in ("fd12::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::")
        ),
        *((a, False, False) for a in ("169.254.169.254", "fe80::1", "::ffff:169.254.0.1")),
        *((a, False, False) for a in ("fd00:ec2::254", "224.0.0.1")),
    ],
)
def test_the_address_rule(address, by_default, if_allowed):
    verdicts = [may_connect(ip_address(address), private_allowed=a) for a in (False, True)]
    assert verdicts == [by_default, if_allowed]


def test_where_a_crawl_starts_decides_which_hosts_may_be_private():
    public, private = ip_address("93.184.216.34"), ip_address("10.0.0.1")
    assert private_hosts({"in": [private]}) == ("*",)
    assert private_hosts({"out": [public]}) == ()
    assert private_hosts({"unknown": []}) == ()
    assert private_hosts({"both": [public, private]}) == ()
    assert private_hosts({"out": [public], "in": [private]}) == ("in",)


def test_a_slow_crawler_waits_only_for_the_interval_of_the_faster_one_before_it():
    assert Pace(last_start=100, last_interval_s=0.25).next_start(10) == 100.25
    assert Pace(last_start=100, last_interval_s=10).next_start(10) == 110


def test_suspects_go_in_ever_smaller_company():
    assert may_join_suspects(2, [2] * 1000 + [4])
    assert may_join_suspects(3, [3] * 31) and not may_join_suspects(3, [3] * 32)
    assert may_join_suspects(4, [2, 3]) and not may_join_suspects(4, [4])
