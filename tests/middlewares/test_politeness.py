"""Judged by the sites' own logs. Only lower bounds on time are asserted."""

import time

import pytest

from tests.support.servers import wait_until
from tests.support.site import Says, gaps, html, most_open, moved, robots, too_early, tree


def test_robots_txt_is_read_first_and_holds_behind_redirects(cli, serve):
    elsewhere = serve({"/r.txt": robots("User-agent: crawlerproj\nDisallow: /no\nAllow: /no/yes")})
    site = serve(
        {
            "/robots.txt": moved(elsewhere.origin + "/r.txt"),
            "/": html("Home", "/no/a", "/no/yes", "/via"),
            "/via": moved("/no/b"),
            "*": html("Page"),
        }
    )
    report = cli.crawl(site.url, "-s", "CONTACT_URL=https://example.com/bot")
    assert (site.log[0].path, site.fetched) == ("/robots.txt", ["/", "/no/yes", "/via"])
    assert (report.verdicts["/no/a"], report.verdicts["/no/b"]) == ("robots", "robots")
    agents = {request.headers["user-agent"] for request in site.log}
    assert agents == {"crawlerproj/0.1.0 (+https://example.com/bot)"}


def test_no_start_url_slips_past_a_slow_robots_txt(cli, serve):
    site = serve({"/robots.txt": Says("User-agent: *\nDisallow: /", after_s=0.5)})
    report = cli.crawl(*(f"{site.origin}/{n}" for n in range(20)), "--connections", "20")
    assert ([request.path for request in site.log], report.counts) == (
        ["/robots.txt"],
        {"skipped": 20},
    )
    assert (report.code, report.summary["state"]) == (1, "failed")


def test_the_body_of_a_404_is_not_read_as_rules(cli, serve):
    site = serve(tree(2) | {"/robots.txt": Says("User-agent: *\nDisallow: /", 404)})
    assert cli.crawl(site.url).counts == {"new": 2}


@pytest.mark.parametrize(
    "says", [Says(status=500), Says(status=429), Says(raw=[]), Says(after_s=5)]
)
def test_an_unreadable_robots_txt_allows_nothing_and_is_probed_once_for_all(cli, serve, says):
    site = serve({"/robots.txt": says, "*": html("Page")})
    report = cli.crawl(site.origin + "/a", site.origin + "/b", "--retries", "1", "--timeout", "1")
    assert [request.path for request in site.log] == ["/robots.txt"] * 2
    assert report.verdicts == {"/a": "robots_unavailable", "/b": "robots_unavailable"}


def test_robots_txt_is_per_origin(cli, serve):
    site = serve(tree(3))
    strict = serve({"/robots.txt": robots("User-agent: *\nDisallow: /")}, host=site.host)
    down = serve({"/robots.txt": Says(status=500)}, host=site.host)
    report = cli.crawl(down.origin + "/down", strict.origin + "/strict", site.url, "--retries", "2")
    assert (report.verdicts["/down"], report.verdicts["/strict"]) == (
        "robots_unavailable",
        "robots",
    )
    assert (len(down.log), site.fetched) == (3, sorted(site.routes))


def test_an_origin_whose_robots_txt_is_down_holds_up_no_other_origin_of_its_site(cli, serve):
    site = serve(tree(3))
    down = serve({"/robots.txt": Says(status=500), "/down": html("Back")}, host=site.host)
    crawl = cli.start_crawl(down.origin + "/down", site.url, "--retries", "12")
    wait_until(lambda: down.log and site.fetched == sorted(site.routes), "the other origin's pages")
    assert down.fetched == []
    del down.routes["/robots.txt"]
    assert cli.report(crawl).counts == {"new": 4}


def test_noindex_and_nofollow_apply_from_tags_and_headers(cli, serve):
    site = serve(
        {
            "/": html("Home", "/noindex", "/nofollow"),
            "/noindex": html("Hidden", "/reached", head='<meta name="ROBOTS" content="noindex">'),
            "/nofollow": Says(html("Shown", "/unreached"), headers={"X-Robots-Tag": "nofollow"}),
            "*": html("Page"),
        }
    )
    verdicts = cli.crawl(site.url).verdicts
    assert verdicts == {"/": "new", "/noindex": "noindex", "/nofollow": "new", "/reached": "new"}
    assert cli.run("cat", cli.name, site.origin + "/noindex").code == 1


def test_crawl_delay_is_kept_also_from_one_lease_to_the_next(cli, serve):
    site = serve(tree(3) | {"/robots.txt": robots("User-agent: *\nCrawl-delay: 2.5")})
    started = time.monotonic()
    assert cli.crawl(site.url).counts == {"new": 3}
    assert len(site.log) == 5 and not too_early(site.log, 2.5, since=started)


def test_rate_and_connections_are_kept(cli, serve):
    quick, slow = serve(tree(21)), serve(tree(9, after_s=0.5))
    cli.crawl(quick.url, slow.url, "--rate", "10")
    assert len(quick.log) == 23 and not too_early(quick.log[1:], 0.1, since=quick.log[0].until)
    assert most_open(slow.log) == 2


def test_two_crawls_of_one_site_share_its_pace(cli, serve):
    site = serve(tree(15, after_s=0.02))
    options = ("--rate", "10", "--connections", "1")
    crawls = [cli.start_crawl(site.url, *options, "--brand", brand) for brand in ("a", "b")]
    assert [cli.report(crawl).counts for crawl in crawls] == [{"new": 15}] * 2
    assert most_open(site.log) == 1 and not too_early(site.log[1:], 0.1, since=site.log[0].until)


@pytest.mark.parametrize(("headers", "pause_s"), [({"Retry-After": "3"}, 3), ({}, 1)])
def test_a_429_pauses_the_whole_site(cli, serve, headers, pause_s):
    site = serve(tree(9))
    site.routes["/3"] = lambda asked: (
        Says(status=429, headers=headers) if asked.nth == 1 else html("3")
    )
    report = cli.crawl(site.url, "--connections", "1")
    refused = site.log.index(site.requests("/3")[0])
    assert gaps(site.log)[refused] >= pause_s - 0.01
    assert (report.counts, report.rows["/3"].attempts) == ({"new": 9}, 2)


def test_a_site_that_demands_over_an_hour_fails_its_tasks_and_is_left_alone(cli, serve):
    closed = serve(
        {"/": html("Home", "/a", "/b"), "*": Says(status=503, headers={"Retry-After": "7200"})}
    )
    lazy = serve({"/robots.txt": robots("User-agent: *\nCrawl-delay: 86400")})
    report = cli.crawl(closed.url, lazy.origin + "/lazy", "--connections", "1")
    assert report.verdicts == {
        "/": "new",
        "/a": "http_503",
        "/b": "http_503",
        "/lazy": "crawl_delay",
    }
    assert cli.crawl(closed.url).verdicts == {"/": "http_503"}
    assert (closed.fetched, lazy.fetched) == (["/", "/a"], [])


def test_pages_that_always_answer_503_cost_only_themselves(cli, serve):
    links = [
        *(f"/a{n}" for n in range(5)),
        "/bad1",
        "/bad2",
        "/bad3",
        *(f"/z{n}" for n in range(5)),
    ]
    bad = dict.fromkeys(links[5:8], Says(status=503))
    site = serve({"/": html("Home", *links), "*": html("Fine"), **bad})
    report = cli.crawl(site.url, "--retries", "2", "--connections", "1")
    assert report.counts == {"new": 11, "failed": 3}
    assert [(report.rows[path].status, report.rows[path].attempts) for path in bad] == [
        (503, 3)
    ] * 3


def test_a_request_that_a_kept_connection_dropped_is_repeated_within_the_pace(cli, serve):
    site = serve({"/": lambda asked: Says(raw=[]) if asked.nth == 1 else html("Home")})
    # robots.txt takes a whole interval, so the first attempt follows its response at once.
    site.routes["/robots.txt"] = Says(status=404, after_s=1)
    row = cli.crawl(site.url, "--rate", "1", "--retries", "0", "--no-sitemaps").rows["/"]
    assert (row.outcome, row.attempts, site.fetched) == ("new", 1, ["/", "/"])
    assert not too_early(site.requests(), 1, since=site.log[0].until)
