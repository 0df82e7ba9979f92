"""Changes, noise, removal and its guard, and the reasons that a user can ask for."""

import uuid

import pytest

from crawlerproj.control.operations.explaining import explain
from tests.support.site import Says, html, moved, robots, tree


@pytest.mark.parametrize("date", [None, "Thu, 01 Jan 2026 00:00:00 GMT"])
def test_noise_is_no_change_and_diff_shows_a_real_one(cli, serve, date):
    def priced(price):
        page = "<h1>Shop</h1><!-- {} --><p>Only <b>{}</b> euros</p>"
        return lambda _: Says(page.format(uuid.uuid4(), price), headers={"Last-Modified": date})

    site = serve({"/": priced(10)})
    first = cli.crawl(site.url).rows["/"]
    second = cli.crawl(site.url)
    assert (second.verdicts, second.rows["/"].hash) == ({"/": "unchanged"}, first.hash)
    site.routes["/"] = priced(12)
    assert cli.crawl(site.url).counts == {"changed": 1}
    lines = cli.run("diff", cli.name, site.url).stdout.decode().splitlines()
    assert lines[3:] == [" Shop", "-Only 10 euros", "+Only 12 euros"]
    assert cli.crawl(site.url, "--compare", "bytes").counts == {"changed": 1}


def test_only_what_is_gone_or_forbidden_is_removed(cli, serve):
    paths = ["/gone", "/410", "/secret", "/noindex", "/old", "/moved", "/paused", "/hub", "/403"]
    site = serve({"*": lambda asked: html(asked.path), "/": html("Home", *paths, "/orphan")})
    site.routes["/hub"] = html("Hub", "/behind")
    cli.crawl(site.url)
    site.routes |= {
        "/robots.txt": robots("User-agent: *\nDisallow: /secret"),
        "/": html("Home", *paths[1:]),
        "/gone": Says(status=404),
        "/410": Says(status=410),
        "/403": Says(status=403),
        "/noindex": Says("Hidden", headers={"X-Robots-Tag": "noindex"}),
        "/moved": moved("/target", 301),
        "/paused": moved("/", 302),
        "/hub": Says(status=500),
    }
    report = cli.crawl(site.url, "--retries", "0", "--exclude", "/old")
    assert {path: row.reason for path, row in report.rows.items() if row.outcome == "removed"} == {
        "/gone": "http_404",
        "/410": "http_410",
        "/secret": "robots",
        "/noindex": "noindex",
        "/old": "excluded",
    }
    assert report.counts["removed"] == 5 and site.counts["/robots.txt"] == 2
    stored = {path for path in report.rows if cli.page(site.origin + path).body}
    assert stored == {"/", "/hub", "/behind", "/orphan", "/403", "/paused", "/target"}

    site.routes["/410"] = html("Back")
    again = cli.crawl(site.url, "--retries", "0", "--exclude", "/old")
    assert (again.verdicts["/410"], "removed" in again.counts) == ("new", False)


def test_the_guard_holds_until_three_executions_agree_or_the_user_confirms(cli, serve):
    first, second = serve(tree(12)), serve(tree(12))
    cli.crawl(first.url, second.url)
    first.routes.clear()
    held = cli.crawl(first.url, second.url)
    assert held.counts == {"failed": 12, "unchanged": 12}
    assert held.summary["warnings"] == {"removal_held": 12}
    assert cli.crawl(first.url, second.url).counts == held.counts
    second.routes.clear()
    assert cli.crawl(first.url, second.url).counts == {"removed": 12, "failed": 12}
    assert cli.page(first.url).body is None and cli.page(second.url).body

    (confirmed,) = cli.run("confirm", cli.name, "--json").json
    assert (confirmed["counts"]["removed"], confirmed["warnings"]) == (24, {})
    assert cli.page(second.url).body is None


def test_a_start_url_that_is_down_keeps_the_pages_that_it_led_to(cli, serve):
    new = serve(tree(3))
    old = serve({"/": moved(new.url, 301)})
    cli.crawl(old.url)
    old.routes["/"] = Says(status=500)
    assert cli.crawl(old.url, "--retries", "0").counts == {"failed": 1}
    old.routes["/"] = html("Welcome to nginx")
    assert cli.crawl(old.url, "--retries", "0").summary["warnings"] == {"removal_held": 3}
    assert cli.page(new.origin + "/2").body


def test_a_parked_domain_and_a_maintenance_page_are_no_move(cli, serve):
    parked, closed = serve(tree(12)), serve(tree(3))
    cli.crawl(parked.url, closed.url)
    parked.routes = {p: moved(f"/sale?from={p}", 301) for p in parked.routes} | {"*": "For sale"}
    closed.routes = {"*": '<meta http-equiv=refresh content="0;/sorry">', "/sorry": "Sorry"}
    assert cli.crawl(parked.url, closed.url).summary["warnings"] == {"removal_held": 15}


def test_every_url_has_a_reason_and_broken_links_their_sources(cli, serve):
    links = ["secret/a", "x.zip", "a", "shy", "/blog", "dead", "via", "flaky"]
    site = serve(
        {
            "/robots.txt": robots(
                "User-agent: other\nDisallow: /docs/secret/a\n\n"
                "User-agent: *\nDisallow: /docs/s$\nDisallow: /*secret/ # drafts"
            ),
            "/docs/": html("Docs", *links),
            "/docs/a": html("A", "deeper", "via"),
            "/docs/shy": html("Shy", "beyond", head='<meta name="robots" content="none">'),
            "/docs/via": moved("/docs/dead"),
            "/docs/flaky": lambda asked: Says(status=502) if asked.nth == 1 else html("Back"),
        }
    )
    docs = site.origin + "/docs/"
    cli.crawl(docs, "--exclude", "*.tar", "--exclude", "*.zip", "--max-depth", "1")
    (execution,) = cli.executions(cli.name)
    for path, reason, rule in [
        ("secret/a", "robots", "robots.txt line 6: Disallow: /*secret/"),
        ("x.zip", "excluded", "glob *.zip"),
        ("deeper", "max_depth", "max_depth is 1"),
        ("beyond", "nofollow", "nofollow"),
        ("../blog", "out_of_scope", f"{site.host}:{site.port}/docs"),
        ("a/", "not_linked", f"{docs}a is stored"),
    ]:
        found = explain(cli.backends, execution, docs + path)
        assert (found.reason, rule in found.detail) == (reason, True), found
    (flaky,) = cli.run("why", cli.name, docs + "flaky", "--json").json
    assert (flaky["outcome"], flaky["found_on"]) == ("new", docs)
    assert [attempt["result"] for attempt in flaky["attempts"]] == ["http_502", "http_200"]
    (broken,) = cli.run("broken", cli.name, "--json").json
    assert (broken["url"], broken["linked_from"]) == (docs + "dead", [docs, docs + "a"])


def test_the_same_bytes_under_other_headers_are_read_again(cli, serve):
    pages = {path: html(path, f"{path}/below") for path in ("/same", "/hidden", "/closed", "/away")}
    site = serve({"/": html("Home", *pages), **pages, "*": html("Below")})
    assert cli.crawl(site.url).counts == {"new": 9}
    site.routes |= {
        "/same": Says(pages["/same"], headers={"ETag": '"new"'}),
        "/hidden": Says(pages["/hidden"], headers={"X-Robots-Tag": "noindex"}),
        "/closed": Says(pages["/closed"], headers={"X-Robots-Tag": "nofollow"}),
        "/away": Says(pages["/away"], headers={"Refresh": "0; url=/"}),
    }
    report = cli.crawl(site.url)
    assert [report.verdicts[path] for path in pages] == [
        *("unchanged", "noindex", "unchanged", "redirected")
    ]
    same, closed = cli.page(site.url + "same"), cli.page(site.url + "closed")
    assert (same.row.title, same.row.status, same.validators.etag) == ("/same", 200, '"new"')
    assert (report.rows["/same/below"].depth, closed.validators.nofollow) == (2, True)
