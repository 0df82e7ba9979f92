from tests.support.site import html, moved

SWITCHED_OFF = (
    'DOWNLOADER_MIDDLEWARES={"crawlerproj.middlewares.tracking.TrackingMiddleware": null}'
)


def echo(asked):
    return html(asked.path)


def test_a_click_id_is_not_requested_unless_the_site_insists(cli, serve):
    links = ["/a?srsltid=x", "/a?_hsenc=y&_hsmi=1", "/b?pk=4&mtm_source=z", "/c"]
    site = serve({"/": html("Home", *links), "/c": moved("/c?epik=1"), "*": echo})
    cli.crawl(site.url)
    assert site.fetched == ["/", "/a", "/b?pk=4", "/c", "/c?epik=1"]
    why = cli.run("why", cli.name, site.origin + links[0]).stdout.decode()
    assert f"tracking parameter, so {site.origin}/a stands for it" in why


def test_a_page_that_is_stored_with_a_click_id_keeps_its_url(cli, serve):
    site = serve({"/": html("Home", "/a?srsltid=x"), "*": echo})
    cli.crawl(site.url, "-s", SWITCHED_OFF)
    assert cli.crawl(site.url).verdicts == {"/": "unchanged", "/a?srsltid=x": "unchanged"}
