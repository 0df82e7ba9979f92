"""Strategies, limits and redirects."""

from tests.support.servers import wait_until
from tests.support.site import html, moved, tree


def shop(serve):
    other = serve({"*": html("Other")})
    routes = {
        "/": html("Home", "/docs/", "/docs-old", other.url),
        "/docs": moved("/docs/"),
        "/docs/": html("Docs", "a", "a#top", "/%64ocs/a?utm_source=x", "/", "/docs-old"),
        "/docs/a": html("A"),
        "/docs-old": html("Old"),
    }
    return serve(routes), other


def test_specific_pages_follows_redirects_but_no_link(cli, serve):
    site, _ = shop(serve)
    cli.crawl(site.url, "--strategy", "specific", site.origin + "/docs")
    assert site.fetched == ["/", "/docs", "/docs/"]


def test_sub_pages_stays_under_its_url(cli, serve):
    site, _ = shop(serve)
    report = cli.crawl(site.origin + "/docs")
    assert report.verdicts == {"/docs": "redirected", "/docs/": "new", "/docs/a": "new"}
    assert site.fetched == ["/docs", "/docs/", "/docs/a"]
    assert [(row.depth, row.found_on) for row in report.rows.values()] == [
        (0, None),
        (0, site.origin + "/docs"),
        (1, site.origin + "/docs/"),
    ]


def test_all_pages_stays_on_its_site_and_needs_no_scheme(cli, serve):
    site, other = shop(serve)
    cli.crawl(f"{site.host}:{site.port}/docs/", "--strategy", "all", "--exclude", "*-old")
    assert (site.fetched, other.log) == (["/", "/docs/", "/docs/a"], [])


def test_max_pages_is_exact_and_keeps_the_shallowest(cli, serve):
    site = serve(tree(200))
    report = cli.crawl(site.url, "--max-pages", "20", "--connections", "1")
    assert [request.path for request in site.requests()] == list(site.routes)[:20]
    assert (report.summary["stop_reason"], report.code) == ("max_pages", 0)


def test_a_limit_that_is_just_reached_cuts_nothing_short(cli, serve):
    assert cli.crawl(serve(tree(9)).url, "--max-pages", "9").summary["stop_reason"] is None


def test_depth_is_the_shortest_way_whichever_answers_first(cli, serve):
    def slow(_):
        wait_until(lambda: cli.page(site.origin + "/both"), "the longer way is recorded")
        return html("Slow", "/both")

    site = serve(
        {
            "/": html("Home", "/slow", "/quick"),
            "/slow": slow,
            "/quick": html("Quick", "/detour"),
            "/detour": html("Detour", "/both"),
            "/both": html("Both", "/last"),
            "/last": html("Last", "/too-deep"),
        }
    )
    report = cli.crawl(site.url, "--max-depth", "3", "-s", "FLUSH_SECONDS=0.1")
    assert site.fetched == sorted(site.routes)
    assert (report.rows["/both"].depth, report.rows["/last"].depth) == (2, 3)


def test_the_scope_follows_a_start_url_that_moved_but_no_other_redirect(cli, serve):
    away = serve({"*": html("Away")})
    new = serve(
        {
            "/new/": html("New", "a", "away", "/outside"),
            "/new/a": html("A"),
            "/new/away": moved(away.url),
        }
    )
    report = cli.crawl(serve({"/old": moved(new.origin + "/new/")}).origin + "/old")
    assert (new.fetched, away.log) == (["/new/", "/new/a", "/new/away"], [])
    assert report.rows["/new/away"].redirects_to == away.url


def test_every_kind_of_redirect_ends(cli, serve):
    def behind_a_wall(asked):
        return html("Inside") if "ok=1" in asked.headers.get("cookie", "") else moved("/wall")

    site = serve(
        {
            "/": html("Home", "/refresh", "/inside", "/ping", "/tic", "/tac", "/nowhere", "/0"),
            "/refresh": html("Wait", head='<meta http-equiv="refresh" content="0;url=/target">'),
            "/target": html("Target"),
            "/inside": behind_a_wall,
            "/wall": moved("/inside", **{"Set-Cookie": "ok=1; Path=/"}),
            "/ping": moved("/pong"),
            "/pong": moved("/ping"),
            "/tic": moved("/tac"),
            "/tac": moved("/tic"),
            "/nowhere": moved("ftp://127.0.0.1/"),
            "*": lambda asked: moved(f"/{int(asked.path[1:]) + 1}"),
        }
    )
    assert cli.crawl(site.url).verdicts == {
        **dict.fromkeys(["/", "/target", "/inside"], "new"),
        **dict.fromkeys(
            ["/refresh", "/wall", "/ping", *(f"/{n}" for n in range(20))], "redirected"
        ),
        **dict.fromkeys(["/pong", "/tic", "/tac", "/20"], "redirect_loop"),
        "/nowhere": "http_302",
    }


def test_a_scope_that_moves_late_takes_in_links_that_were_dropped_before(cli, serve):
    def late(_):
        wait_until(lambda: cli.page(site.origin + "/a/"), "the link to /c/only is dropped")
        return moved("/c/")

    site = serve({"/a/": html("A", "/c/only"), "/b": late, "*": html("Page")})
    cli.crawl(site.origin + "/a/", site.origin + "/b", "-s", "FLUSH_SECONDS=0.1")
    assert site.fetched == ["/a/", "/b", "/c/", "/c/only"]
