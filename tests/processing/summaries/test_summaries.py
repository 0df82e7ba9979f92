"""With a summary, every reader answers as it does from the records."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from crawlerproj.control.operations import entity_table, knowledge, picking
from crawlerproj.control.operations.broken_links import broken_links
from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.control.operations.explaining import explain
from crawlerproj.control.operations.live_figures import page_counts, timeline
from crawlerproj.core.model.execution import State
from crawlerproj.processing import summaries
from crawlerproj.processing.graph.crawler_graph import graph_export
from crawlerproj.processing.summaries import entity_summary, link_index, page_summary
from crawlerproj.processing.summaries.summarizer import summarize
from crawlerproj.stores.records import summaries as stored
from crawlerproj.stores.records.entities import Entities
from crawlerproj.stores.records.inbound_links import Links
from tests.support.cli import Cli
from tests.support.knowledge import save
from tests.support.servers import wait_until
from tests.support.site import Says, Site, html

ELSEWHERE = "http://elsewhere.example/"
FILTERS = [
    {},
    {"q": "CAFE 1"},
    {"q": ","},
    {"q": "3.50 eur"},
    {"field": "color", "filled": True},
    {"field": "color", "filled": False},
    {"field": "offers.price", "contains": "2", "q": "café"},
    {"field": "offers", "contains": "2"},
    {"field": "none", "filled": False},
]


def product(number, more=""):
    offer = {"@type": "Offer", "price": number + 0.5, "priceCurrency": "EUR"}
    things = [
        {"@type": "Product", "name": f"Café {9 - number}", "offers": offer}
        | ({"color": "red, blue"} if number % 2 else {}),
        {"@type": "Organization", "@id": "/#shop", "name": "Shop"},
    ]
    data = json.dumps({"@context": "https://schema.org", "@graph": things})
    links = ("/", "/gone", f"/old/{number % 2}", f"/deep/1?ref={number}", ELSEWHERE)
    return (
        f'{html(f"Item {number}", *links)}<script type="application/ld+json">{data}</script>{more}'
    )


def routes():
    products = {f"/p/{n}": product(n) for n in range(6)}
    return products | {
        "/": html("Home", *products, "/shy", "/copy", "/copy2", "/old/0"),
        "/shy": '<meta name="robots" content="nofollow">' + html("Shy", "/unseen", "/deep/3"),
        "/copy": html("Copy") + "<p>" + "The same words stand on both pages. " * 30,
        "/copy2": html("Copy") + "<p>" + "The same words stand on both pages. " * 30,
        "/old/0": Says(status=301, headers={"Location": "/lost"}),
        "/old/1": Says(status=301, headers={"Location": "/p/1"}),
        "/deep/1": html("Deep", "/deep/2"),
        "/deep/2": html("Deeper", "/deep/3"),
    }


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(summaries, "LARGE", 5)
    monkeypatch.setattr(page_summary, "_EXAMPLES", 1)
    monkeypatch.setattr(link_index, "_FEW", 1)
    monkeypatch.setattr(link_index, "_BUCKETS", 4)
    monkeypatch.setattr(entity_summary, "_WIDESPREAD", 2)
    monkeypatch.setattr(entity_summary, "_TEXTS_FROM", 2)
    monkeypatch.setattr(stored, "_PIECE_BYTES", 20_000)


class Shop:
    def __init__(self, cli, site):
        self.cli, self.site, self.backends = cli, site, cli.backends
        self.records = cli.backends.records
        self.crawler = save(cli, site.url, 'max_depth = 3\ndrop_params = ["ref"]')
        self.run()

    def run(self):
        assert self.cli.run("run", self.cli.name).code == 0

    @property
    def latest(self):
        return self.records.executions.latest(self.crawler)

    def summarize(self):
        self.records.summaries.claims.end_cooldown(self.crawler.id)
        summarize(self.backends, self.crawler.id)

    def answers(self):
        backends, crawler, latest = self.backends, self.crawler, self.latest
        paths = [*routes(), "/gone", "/lost", "/unseen", "/deep/3", "/unknown", "/fresh"]
        found = {url: explain(backends, latest, url).as_json() for url in [*paths, ELSEWHERE]}
        found["broken"] = [link.as_json() for link in broken_links(backends, latest)]
        found["counts"] = page_counts(backends, crawler), timeline(backends, latest)
        found["html"] = list(picking.html_pages(backends, crawler, ["/p/*"], "item"))
        groups = [
            picking.sister_groups(backends, crawler, u) for u in (None, f"{self.site.url}p/1")
        ]
        found["groups"] = json.dumps(groups)
        found["types"] = list(knowledge.entity_types(backends, crawler).items())
        for type in (None, "Product", "Organization", "none"):
            for keys in FILTERS if type == "Product" else [{}]:
                wanted = EntityFilter(type, exact_type=bool(type), **keys)
                rows, after = [], ()
                while some := entity_table.rows(backends, crawler, wanted, after=after, most=4):
                    rows, after = rows + [row.as_json() for row in some], some[-1].key
                found[f"{type} {keys}"] = entity_table.outline(backends, crawler, wanted), rows
        shop = found["Organization {}"][1][0]["id"]
        return found | {"shop": knowledge.entity_with_sources(backends, crawler, shop)}

    def checked_answers(self, *, scans=False):
        """Compare them with those from the records. Unless it `scans`, it must use the summary."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(stored.Summaries, "find", lambda *_: None)
            expected = self.answers()
        with pytest.MonkeyPatch.context() as patch:
            if not scans:
                patch.delattr(Links, "_find")
                patch.delattr(Entities, "types")
            assert self.answers() == expected
        return expected


@pytest.fixture(scope="module")
def shop(home, tmp_path_factory):
    cli, site = Cli(home, tmp_path_factory.mktemp("shop")), Site(routes())
    yield Shop(cli, site)
    site.stop()
    cli.close()


def test_a_summary_gives_the_same_answers(shop):
    shop.summarize()
    answers = shop.checked_answers()
    assert answers["/deep/3"]["reason"] == "max_depth" and answers["/deep/3"]["link_count"] == 2
    assert answers["/unseen"]["reason"] == "nofollow" and answers[ELSEWHERE]["link_count"] == 6
    assert [len(link["linked_from"]) for link in answers["broken"]] == [6, 4]
    assert answers["counts"][0]["duplicates"] == 1
    assert [answers[f"Product {keys}"][0]["count"] for keys in FILTERS[:6]] == [6, 0, 3, 1, 3, 3]
    for by_site in (False, True):
        made = page_summary.graph_view(shop.records, shop.crawler, by_site=by_site)
        assert made == b"".join(graph_export(shop.records, shop.crawler, "html", by_site=by_site))


def test_what_has_changed_since_the_summary_counts(shop):
    shop.summarize()
    records, crawler, origin = shop.records, shop.crawler, shop.site.origin
    fast = records.executions.start_fast(crawler, shop.latest, retries=0, with_sitemaps=False)
    (page,) = records.pages.find([(crawler.id, f"{origin}/p/0")]).values()
    content = replace(page.content, links=[f"{origin}/fresh"], title="Another item")
    row = replace(page.row, at=datetime.now(UTC))
    page = replace(page, serial=fast.serial, content=content, row=row)
    records.pages.write([(crawler.id, page)], likely_new=[False])
    records.rows.write([(fast.id, page)])
    records.executions.end(fast.id, State.FINISHED)
    before = records.entities.on_pages(crawler.id, [row.url])[row.url]
    (old,) = (each for each in before if each.entity.type == "Product")
    renamed = replace(old, entity=replace(old.entity, fields={"name": "A cafe 1"}))
    records.entities.replace(crawler.id, before, [renamed])

    answers = shop.checked_answers()
    assert answers["/fresh"]["linked_from"] == [row.url] and answers[ELSEWHERE]["link_count"] == 5
    assert answers["Product {'q': 'CAFE 1'}"][0]["count"] == 1

    records.entities.mark_reported(crawler.id, records.entities.unreported(crawler.id))
    records.delete_rows(fast.id)
    records.executions.mark_rows_expired(fast.id)
    assert shop.checked_answers(scans=True)["/fresh"]["link_count"] == 1


def test_a_summary_of_an_earlier_execution_is_not_used_and_a_worker_makes_another(shop):
    shop.summarize()
    shop.site.routes["/p/1"] = product(7, '<a href="/unknown">x</a>')
    shop.run()
    assert shop.checked_answers(scans=True)["/unknown"]["reason"] == "http_404"
    shop.records.summaries.claims.end_cooldown(shop.crawler.id)
    assert shop.crawler.id in shop.records.summaries.due()
    processor = shop.cli.start("process")
    wait_until(lambda: page_summary.summary_of(shop.records, shop.latest), "a new summary")
    processor.close()
    assert page_summary.PageSummary.find(shop.records, shop.crawler).count_stored() == 12


def test_many_entities_on_few_pages_bring_no_summary_of_the_pages(shop, monkeypatch):
    monkeypatch.setattr(type(shop.records.pages), "has_at_least", lambda *_: False)
    shop.records.summaries.delete_all(shop.crawler.id)
    assert page_summary.PageSummary.find(shop.records, shop.crawler) is None
    assert shop.crawler.id not in shop.records.summaries.due()
    summaries.request_summaries(shop.records, shop.crawler.id)
    summarize(shop.backends, shop.crawler.id)
    assert entity_summary.EntitySummary.find(shop.records, shop.crawler)
    assert page_summary.summary_of(shop.records, shop.latest) is None


def test_a_summary_that_lacks_a_part_is_not_used_and_all_goes_with_the_crawler(shop):
    database, own = shop.records._database, {"_id": {"$regex": f"^{shop.crawler.id}"}}
    shop.summarize()
    database.summaries.delete_many(own | {"name": "numbered"})
    assert page_summary.PageSummary.find(shop.records, shop.crawler) is None
    shop.records.delete_data(shop.crawler.id)
    assert not (database.summaries.find_one(own) or database.summarizing.find_one(own))
