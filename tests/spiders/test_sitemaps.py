import gzip

from crawlerproj.control.operations.explaining import explain
from tests.support.site import Says, html, moved, robots, too_early


def listing(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return Says(f"<{root}>{entries}</{root}>", type="application/xml")


def test_sitemaps_add_pages_within_scope_robots_and_pace(cli, serve):
    cdn = serve({})
    site = serve({"*": lambda asked: html(asked.path)})
    children = ("/a.gz", "/gone", "/index", "/private/map", "/old", "/busy", cdn.origin + "/feed")
    site.routes |= {
        "/robots.txt": robots("User-agent: *\nDisallow: /private\nSitemap: /index"),
        "/index": listing(*children, root="sitemapindex", entry="sitemap"),
        "/a.gz": Says(
            gzip.compress(listing("/docs/a", "/blog").body.encode()), type="application/gzip"
        ),
        "/gone": Says(status=404),
        "/old": moved("/new"),
        "/new": Says(f"{site.origin}/docs/b\n", type="text/plain"),
        "/busy": lambda asked: Says(status=500) if asked.nth == 1 else listing("/docs/c"),
    }
    cdn.routes["/feed"] = f"<rss><channel><item><link>{site.origin}/docs/d</link></item></rss>"

    report = cli.crawl(site.origin + "/docs/", "--rate", "20")

    assert report.verdicts == dict.fromkeys(["/docs/", *(f"/docs/{c}" for c in "abcd")], "new")
    assert (report.rows["/docs/a"].depth, report.rows["/docs/a"].found_on) == (
        1,
        site.origin + "/a.gz",
    )
    assert [site.counts[path] for path in ("/index", "/private/map", "/sitemap.xml")] == [1, 0, 0]
    assert not too_early(site.log[1:], 1 / 20, since=site.log[0].until)
    (execution,) = cli.executions(cli.name)
    said = [explain(cli.backends, execution, site.origin + p).detail for p in ("/a.gz", "/gone")]
    assert "sitemap of 2 URLs" in said[0] and "http_404" in said[1]
    reasons = [explain(cli.backends, execution, site.url + p).reason for p in ("blog", "docs/z")]
    assert reasons == ["out_of_scope", "not_linked"]


def test_the_one_guess_follows_the_start_url_and_no_redirect_home(cli, serve):
    new = serve({"/": html("Home"), "/sitemap.xml": listing("/a"), "/a": html("A")})
    old = serve({"/": moved(new.url, 301)})
    homing = serve({"/": html("Home", "/feed"), "/sitemap.xml": moved("/"), "/post": html("Post")})
    homing.routes["/feed"] = Says(
        "<feed><entry><link href='/post'/></entry></feed>", type="text/xml"
    )
    assert cli.crawl(old.url, homing.url).counts == {"new": 5, "redirected": 1}
    assert (old.counts["/sitemap.xml"], homing.counts["/"]) == (0, 1)


def test_specific_pages_read_no_sitemap(cli, serve):
    site = serve({"/": html("Home"), "/sitemap.xml": listing("/a")})
    cli.crawl(site.url, "--strategy", "specific")
    assert list(site.counts) == ["/robots.txt", "/"]


def test_a_full_sitemap_stops_at_max_pages_and_says_so(cli, serve):
    site = serve({"*": html("Page"), "/sitemap.xml": listing(*(f"/{n}" for n in range(50_000)))})
    report = cli.crawl(site.url, "--max-pages", "20", "--exclude", "/7")
    assert (report.counts, report.summary["stop_reason"]) == ({"new": 20}, "max_pages")
    (execution,) = cli.executions(cli.name)
    reasons = [explain(cli.backends, execution, site.url + n).reason for n in ("7", "49999")]
    assert reasons == ["excluded", "max_pages"]
