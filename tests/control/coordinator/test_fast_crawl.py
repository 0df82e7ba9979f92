import time
from datetime import UTC, datetime, timedelta

import pytest

from crawlerproj.control.coordinator.retention import apply_retention
from tests.support.servers import wait_until
from tests.support.site import Says, gaps, html


@pytest.mark.long
def test_fast_passes_follow_change_hints_and_new_links_and_remove_nothing(lone_cli, serve):
    cli, stories, modified = lone_cli, [], ["2020-01-01"]
    site = serve(
        {
            "/": html("Home", "/news", "/a/"),
            "/a/": html("A", "b"),
            "/a/b": html("B", "still"),
            "/a/still": html("Still", "hinted"),
            "/a/hinted": html("Hinted"),
            "/news": lambda asked: html(f"News {asked.nth}", "/a/still", *stories),
            "/story": lambda asked: Says(status=404) if asked.nth == 1 else html("Story"),
            "/sitemap.xml": lambda _: (
                f"<urlset><url><loc>/a/hinted</loc><lastmod>{modified[0]}</lastmod></url></urlset>"
            ),
        }
    )
    cli.name = "c"
    cli.submit("c", site.url, "--fast-crawl", "1s")
    cli.start("worker", "--no-process")
    wait_until(lambda: site.counts["/news"] >= 4, "four visits to the changing page")
    # The interval counts from a visit's response, so load can only lengthen a gap. The slack is
    # for the clocks: a worker's may differ from Redis's by 0.1 s.
    assert min(gaps(site.requests("/news"))) >= 0.9
    assert site.counts["/a/still"] <= 2

    def seconds_until_due():
        page = cli.page(site.origin + "/a/hinted")
        return page.history["due_at"] - time.time() if page else 0

    wait_until(lambda: seconds_until_due() > 45, "only the sitemap can bring an early visit")
    visits = site.counts["/a/hinted"]
    modified[0] = datetime.now(UTC).isoformat()
    wait_until(lambda: site.counts["/a/hinted"] > visits, "the page that the sitemap dates", 40)

    stories.append("/story")
    wait_until(lambda: site.counts["/story"] == 2, "the new story, which was linked too early")
    assert site.counts["/robots.txt"] == 2

    site.routes["/news"], asked = Says(status=404), site.counts["/news"]
    wait_until(lambda: site.counts["/news"] > asked, "a visit to the vanished page")
    assert [s["kind"] for s in cli.run("executions", "c", "--json").json] == ["full"]
    passes = cli.run("executions", "c", "--fast", "--json").json[1:]
    assert {(s["kind"], s["counts"]["removed"]) for s in passes} == {("fast", 0)}

    full = cli.report(cli.start("run", "c", "--json", "--no-process"))
    assert (full.summary["number"], full.verdicts["/news"], full.counts["removed"]) == (
        2,
        "http_404",
        1,
    )

    crawler = cli.backends.records.crawlers.get("default", "c")
    while apply_retention(cli.backends, datetime.now(UTC) + timedelta(days=2), crawler):
        pass
    left = cli.backends.records.executions.of_crawler(crawler, with_fast=True)
    assert not {s["execution"] for s in passes} & {execution.id for execution in left}
