"""One page that a store or a receiver will never take holds up no other."""

import json

from tests.support.knowledge import save
from tests.support.site import Says, html, tree


def test_a_page_of_very_long_links_and_images_fits_into_its_record(cli, serve):
    base = f'<base href="/{"b" * 8000}/">'
    images = "".join(f'<img src="{n}.png" alt="{"😀" * 500}">' for n in range(1000))
    anchors = "".join(f'<a href="{n}">.</a>' for n in range(1000))
    site = serve({"/": html("Home", "/a", head=base) + images + anchors, "/a": html("A")})
    report = cli.crawl(site.url, "--images", "--exclude", "/bbb*")
    assert report.verdicts == {"/": "new", "/a": "new"}
    assert 0 < len(cli.page(site.url).content.images) < 250


def test_pages_texts_and_entities_that_mongodb_refuses_fail_alone(lone_cli, serve):
    cli, site = lone_cli, serve(tree(6))
    site.routes["/4"] = "<title>Page 4</title><h2>Is it open?</h2><p>Yes, every day.</p>"
    database = cli.backends.records._database
    database.command("collMod", "pages", validator={"content.title": {"$ne": "Page 2"}})
    database.command("collMod", "texts", validator={"title": {"$ne": "Page 3"}})
    database.command("collMod", "entities", validator={"type": {"$ne": "faq"}})
    cli.processes = True
    report = cli.crawl(site.url)
    assert report.verdicts == dict.fromkeys(site.routes, "new") | {"/2": "unstorable"}
    problems = cli.run("problems", cli.name, "--json").json
    assert [(each["url"], each["reason"]) for each in problems] == [
        (site.url + "3", "unstorable"),
        (site.url + "4", "unstorable"),
    ]
    hits = cli.run("search", cli.name, "page", "--json").json
    assert sorted(hit["url"] for hit in hits) == [site.url, site.url + "1", site.url + "5"]
    assert len(cli.run("changes", cli.name, "--json").json) == 5


def crawl_with_a_webhook(cli, serve, status_for):
    site, taken = serve(tree(6)), []

    def receive(asked):
        message = json.loads(asked.body)
        urls = [change["url"].removeprefix(site.origin) for change in message.get("changes", [])]
        if (status := status_for(urls)) == 200:
            taken.extend(urls or [message["event"]])
        return Says(status=status)

    hook = serve({"/hook": receive})
    save(cli, site.url, f'webhook = {{ url = "{hook.origin}/hook", secret_env = "HOOK" }}')
    cli.env["HOOK"], cli.processes = "s3cret", True
    cli.crawl(site.url)
    feed = [entry["url"] for entry in cli.run("changes", cli.name, "--json").json]
    problems = cli.run("problems", cli.name, "--json").json
    return (
        [url.removeprefix(site.origin) for url in feed],
        list(dict.fromkeys(taken)),
        [(each["url"].removeprefix(site.origin), each["reason"]) for each in problems],
    )


def test_a_webhook_gets_smaller_messages_and_skips_the_entry_that_it_never_takes(cli, serve):
    feed, taken, problems = crawl_with_a_webhook(
        cli, serve, lambda urls: 413 if len(urls) > 2 else 422 if "/3" in urls else 200
    )
    assert taken == [*(url for url in feed if url != "/3"), "execution_ended"]
    assert problems == [("/3", "undelivered")]


def test_a_webhook_that_refuses_everything_loses_nothing(cli, serve):
    feed, taken, problems = crawl_with_a_webhook(cli, serve, lambda urls: 400)
    crawler = cli.backends.records.crawlers.get("default", cli.name)
    assert (len(feed), taken, problems) == (6, [], [])
    assert len(cli.backends.records.changes.undelivered(crawler.id, 100)) == 7
