"""Reading robots.txt, robots meta tags and X-Robots-Tag."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crawlerproj.core.policy.robots_rules import (
    MOST_ROBOTS_BYTES,
    Directives,
    RobotsRules,
    directives_in,
    product_tokens,
)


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
@example(b"User-agent: *\nCrawl-delay: ", b"inf")
@example(b"User-agent: *\nCrawl-delay: ", b"-1")
def test_no_bytes_break_the_robots_reader(start, rest):
    rules = RobotsRules(start + rest)
    assert 0 <= rules.crawl_delay_s < math.inf
    assert rules.allows("http://a.test/robots.txt")
    assert rules.allows("http://a.test/a") or b"Disallow" in start


@given(st.binary())
def test_no_bytes_in_a_later_line_undo_a_rule(junk):
    rules = RobotsRules(b"User-agent: *\nDisallow: /a\n" + junk)
    assert not rules.allows("http://a.test/a")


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


@pytest.mark.parametrize(
    ("agent", "tokens"),
    [
        ("acme (+https://acme.test/bot/; bot@acme.test)", {"acme"}),
        ("Mozilla/5.0 (compatible; Acme-Bot; +http://acme.test/a)", {"mozilla", "acme-bot"}),
        ("", set()),
    ],
)
def test_the_product_tokens_of_a_user_agent(agent, tokens):
    assert product_tokens(agent) == tokens


def test_another_agents_group_adds_to_ours_and_lifts_no_ban():
    text = b"User-agent: crawlerproj\nDisallow: /a\nUser-agent: acme\nAllow: /a/b\nCrawl-delay: 3"
    rules = RobotsRules(text, {"acme"})
    assert (rules.allows("http://a.test/a/b"), rules.crawl_delay_s) == (False, 3)
