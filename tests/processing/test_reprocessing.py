"""Stored pages are read again when the selectors or the text extraction change."""

import json

from crawlerproj.processing.backlog import crawlers_to_process
from tests.support.knowledge import save

PAGE = "<nav><p class=phone>Ring Quimby</p>Menu</nav><p>Otters swim.<p class=ad>Buy herring."


def test_new_selectors_reach_every_reader_and_not_the_feed(cli, client, serve):
    site = serve({"/": PAGE})
    save(cli, site.url)
    cli.run("run", cli.name)
    feed = list(client.changes(cli.name))

    save(cli, site.url, 'keep_selectors = [".phone", ".ad"]\ndrop_selectors = ".ad"')
    assert cli.run("process", cli.name, "--json").json[0]["pages"] == 1

    exported = json.loads(cli.run("export", cli.name, "--markdown").stdout)
    printed = [cli.run("cat", cli.name, site.url, how).stdout for how in ("--text", "--markdown")]
    for text in exported["text"], exported["markdown"], *map(bytes.decode, printed):
        assert text.strip() == "Ring Quimby\n\nOtters swim."
    assert [len(client.search(cli.name, word)) for word in ("quimby", "herring")] == [1, 0]
    assert list(client.changes(cli.name)) == feed


def test_the_texts_of_an_earlier_release_are_made_again_once(cli, client, serve):
    site, records = serve({"/": PAGE}), cli.backends.records
    crawler = save(cli, site.url)
    cli.run("run", cli.name)
    feed = list(client.changes(cli.name))
    records.processing.take(crawler.id, "earlier", 0)
    records.processing.release(crawler.id, "earlier", text_version=None)

    assert crawler.id in crawlers_to_process(records)
    assert [cli.run("process", cli.name, "--json").json[0]["pages"] for _ in "12"] == [1, 0]
    assert crawler.id not in crawlers_to_process(records)
    assert list(client.changes(cli.name)) == feed
