"""Each component can be switched off alone, also by the name that it had in an earlier release."""

import json

import pytest
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

from crawlerproj import settings
from tests.support.site import Says, html, moved, robots, tree

ALL_ON = {
    "/": "new",
    "/secret": "robots",
    "/old": "redirected",
    "/new": "new",
    "/missing": "http_404",
    "/flaky": "new",
    "/a/a/a/a/x": "trap",
    "/listed": "new",
}
# None stands for a URL that is no task at all.
WITHOUT = {
    "RedirectMiddleware": {"/old": "http_302", "/new": None},
    "RetryMiddleware": {"/flaky": "http_500"},
    "SitemapDiscoveryMiddleware": {"/listed": None},
    "RobotsMiddleware": {"/secret": "new"},
}
COMPONENTS = [
    *(("DOWNLOADER_MIDDLEWARES", path) for path in settings.DOWNLOADER_MIDDLEWARES_BASE),
    ("ITEM_PIPELINES", "crawlerproj.pipelines.hash.HashPipeline"),
]


def switching_off(setting, path):
    return "-s", f"{setting}={json.dumps({path: None})}"


@pytest.mark.parametrize(("setting", "path"), COMPONENTS)
def test_switching_one_component_off_changes_only_its_own_concern(cli, serve, setting, path):
    site = serve(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /secret\nSitemap: /map.txt"),
            "/": html("Home", "/secret", "/old", "/missing", "/flaky", "/a/a/a/a/x"),
            "/old": moved("/new"),
            "/flaky": lambda asked: Says(status=500) if asked.nth == 1 else html("Flaky"),
            **{page: html(page) for page in ("/secret", "/new", "/listed")},
        }
    )
    site.routes["/map.txt"] = Says(site.origin + "/listed", type="text/plain")
    report = cli.crawl(site.url, *switching_off(setting, path))
    expected = ALL_ON | WITHOUT.get(path.rpartition(".")[2], {})
    assert report.verdicts == {url: verdict for url, verdict in expected.items() if verdict}
    assert report.rows["/"].attempts == 1


def test_only_the_dedupe_pipeline_finds_a_page_unchanged(cli, serve):
    def tagged(asked):
        unchanged = "if-none-match" in asked.headers
        return Says(status=304) if unchanged else Says(html("Tagged"), headers={"ETag": '"1"'})

    site = serve({"/": html("Home", "/tagged"), "/tagged": tagged})
    cli.crawl(site.url)
    without = switching_off("ITEM_PIPELINES", "crawlerproj.pipelines.dedupe.DedupePipeline")
    assert cli.crawl(site.url, *without).counts == {"changed": 2}
    assert cli.crawl(site.url).counts == {"unchanged": 2}
    assert cli.run("cat", cli.name, site.url + "tagged").stdout == html("Tagged").encode()


def test_the_store_pipeline_cannot_be_switched_off(cli, serve):
    site = serve(tree(1))
    without = switching_off("ITEM_PIPELINES", "crawlerproj.pipelines.store.StorePipeline")
    done = cli.start_crawl(site.url, *without).wait()
    assert (done.code, site.log) == (2, []) and "without which no task ever ends" in done.stderr


@pytest.mark.parametrize(
    ("old", "gone"),
    [
        ("crawlerproj.extensions.metrics.Metrics", {"Metrics"}),
        ("crawlerproj.extensions.stats.CoreStats", {"CoreStats"}),
        ("crawlerproj.extensions.shortcuts.Shortcuts", set()),
    ],
)
def test_an_extension_is_switched_off_by_its_old_path(old, gone):
    given = Settings({"EXTENSIONS_BASE": settings.EXTENSIONS_BASE, "EXTENSIONS": {old: None}})
    off = settings.EXTENSIONS_BASE.keys() - given.get_component_priority_dict_with_base(
        "EXTENSIONS"
    )
    assert {load_object(path).__name__ for path in off} == gone


@pytest.mark.parametrize(
    "downloader",
    ["crawlerproj.downloader.direct.DirectDownloader", "scrapy.core.downloader.Downloader"],
)
def test_a_crawl_runs_with_the_old_paths_and_with_add_ons_of_its_own(cli, serve, downloader):
    given = {
        "COMMANDS_MODULE": "crawlerproj.commands",
        "DOWNLOADER": downloader,
        "DOWNLOAD_HANDLERS": '{"http": "crawlerproj.downloader.handler.HttpHandler"}',
        "EXTENSIONS": '{"crawlerproj.extensions.shortcuts.Shortcuts": 1}',
        "STATS_CLASS": "crawlerproj.extensions.stats.StatsCollector",
        "LOG_FORMATTER": "crawlerproj.logformatter.QuietLogFormatter",
    }
    lines = [
        f"{name} = {value if value[0] == '{' else repr(value)}" for name, value in given.items()
    ]
    source = "\n".join(["from crawlerproj.settings import *", "ADDONS = {}", *lines])
    (cli.folder / "my_settings.py").write_text(source)
    cli.env["PYTHONPATH"] += f":{cli.folder}"
    cli.env["SCRAPY_SETTINGS_MODULE"] = "my_settings"
    done = cli.start_scrapy(
        *("crawl", "sub_pages", "-a", f"url={serve(tree(3)).url}"),
        *("-a", f"crawler_name={cli.name}", "-a", "rate=0", "-a", "process=0"),
    ).wait()
    assert done.code == 0 and "3 URLs: 3 new" in done.stderr
