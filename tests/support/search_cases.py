"""What every search index must do. A test class inherits these and supplies `reopen`."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.search import Heading, SearchRequest
from crawlerproj.stores.search import IndexedEntity, IndexedPage

POSTGRES_DOCS = Path("/usr/share/doc/postgresql-doc-15/html")


def page(url, title="", text="", *entities, **more):
    return IndexedPage(url, 0, title=title, text=text, entities=list(entities), **more)


def faq(question, answer):
    return IndexedEntity(question, "faq", question, answer)


class Log:
    """A new crawler's log, which keeps the latest version of each page."""

    def __init__(self, *pages, batch=500):
        self.crawler = uuid.uuid4().hex[:12]
        self.batch = batch
        self.pages = {}
        self.seq = 0
        self.asked = []
        self.add(*pages)

    def add(self, *pages):
        for version in pages:
            self.seq += 1
            self.pages.pop(version.url, None)
            self.pages[version.url] = replace(version, seq=self.seq)
        return self

    def __call__(self, position):
        self.asked.append(position)
        pages = [version for version in self.pages.values() if version.seq > position]
        return (pages[at : at + self.batch] for at in range(0, len(pages), self.batch))

    def into(self, index):
        index.catch_up(self.crawler, self)
        return self

    def hits(self, index, query, limit=10, **options):
        return index.search(self.crawler, SearchRequest(query, limit, **options))

    def urls(self, index, query, **options):
        return [hit.url for hit in self.hits(index, query, **options)]


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


FAQS = [
    faq("How long does delivery take?", "Three working days."),
    faq("Do you ship abroad?", "Worldwide, by zeppelin."),
    faq("When are you open?", "Every weekday."),
    faq("Where are you open?", "In Leeds."),
    faq("Can I pay cash?", "Only in store."),
    faq("What is your privacy policy?", "We keep nothing."),
    faq("Who are you?", "A shop."),
    faq("如何申请退货", "请联系客服。"),
]
SHOP = [
    page("/faq", "Help", " ".join(f"{f.title} {f.text}" for f in FAQS), *FAQS),
    page("/delivery", "Delivery", "How long does delivery take? Delivery takes as long as it must"),
    page("/shipping", "Shipping rates and carriers", "We ship parcels. Shipping is cheap."),
    page("/returns", "Return policy", "We refund otters within a week."),
    page("/privacy", "Privacy policy", "The small print."),
    page("/otters", "Otters", "They swim in the river.", description="Playful mammals"),
    page("/menu", "Menu", "Crème brûlée at the CAFE\u0301 in Łódź, Straße 5. Acme™ hy\u00adphen"),
    page("/code", "Code", "See pg_stat_activity in 9.4.2, or use C++ <b>&</b> C#."),
    page("/decoy", "Decoy", "The activity of pg is a stat. C is 2.4.9."),
    page("/zh", "中文", "我们在北京大学养了一只猫。"),
    page("/ja", "日本語", "東京タワーへの配送は無料です。ｶﾞｲﾄﾞ"),
    page("/fox", "A", "quick brown fox jumps"),
    page("/shuffled", "B", "fox quick jumps brown"),
    page("/long", "Long", "Filler\nwords here. " * 900 + "A narwhal dives. " + "More. " * 900),
    page("/bare", "Only a heading"),
]


class SearchCases:
    @pytest.fixture
    def index(self, reopen):
        return reopen()

    def test_finds_what_people_type(self, index):
        shop = Log(*SHOP).into(index)
        expected = {
            "otter": ["/otters", "/returns"],
            "refunding OTTERS": ["/returns"],
            "the mammal": ["/otters"],
            "mammals xyzzy": ["/otters"],
            "brown fox": ["/fox", "/shuffled"],
            '+:(refund* AND "otters': ["/returns"],
            "pg_stat_activity": ["/code"],
            "9.4.2": ["/code"],
            "c++": ["/code"],
            "C#": ["/code"],
            "c": ["/decoy"],
            "猫": ["/zh"],
            "北京": ["/zh"],
            "北京大学": ["/zh"],
            "タワー": ["/ja"],
            "ガイド": ["/ja"],
            "配送は無料ですか": ["/ja"],
        }
        expected |= {word: ["/menu"] for word in ("creme", "café", "lodz", "strasse", "acme")}
        expected |= {"hyphen": ["/menu"]}
        nothing = [
            "",
            " ",
            "xyzzy",
            "what is the xyzzy?",
            "京北",
            "*",
            "\\",
            "\0\ud800",
            "x" * 9999,
        ]
        expected |= {query: [] for query in nothing}
        for query, urls in expected.items():
            assert (found := shop.urls(index, query)) == urls, (query, found)
        assert shop.urls(index, " ".join(["mammals", *map(str, range(100, 999))])) == ["/otters"]

    def test_a_question_finds_its_answer_first(self, index):
        shop = Log(*SHOP).into(index)
        expected = {f.title: f.text for f in FAQS} | {
            "how long will my delivery take": "Three working days.",
            "How many days does delivery take?": "Three working days.",
            "how long delivery": "Three working days.",
            "is shipping abroad possible?": "Worldwide, by zeppelin.",
            "when do you open": "Every weekday.",
            "pay cash": "Only in store.",
            "怎么退货": "请联系客服。",
        }
        for query, answer in expected.items():
            hits = shop.hits(index, query)
            assert (hits[0].type, hits[0].snippet) == ("faq", answer), (query, hits)
            assert hits[0].entity == hits[0].title
            assert len({hit.url for hit in hits}) == len(hits)
            assert sorted(hits, key=lambda hit: -hit.score) == hits
            assert shop.hits(index, query, offset=1) == hits[1:]
        for query, url in {
            "delivery": "/delivery",
            "shipping": "/shipping",
            "privacy policy": "/privacy",
            "What is the return policy?": "/returns",
        }.items():
            assert shop.urls(index, query)[0] == url, query

    def test_finds_other_spellings(self, index):
        signs = "Wi-Fi, e-mail. Don\u2019t pay $1,299.00 in the U.S.A. We'll see 1.5 or 3-4."
        wifi = faq("Is there Wi-Fi on board?", "Yes.")
        log = Log(
            page("/signs", "", "Filler. " * 400 + signs),
            page("/plain", "", "WiFi, email, 1299 USA"),
            page("/vowels", "", "مَدْرَسَة שָׁלוֹם"),
            page("/bare", "", "مدرسة שלום"),
        ).into(index)
        for queries, expected in {
            "wifi wi-fi": {"/signs": ["Wi-Fi"], "/plain": ["WiFi"]},
            "email e-mail": {"/signs": ["e-mail"], "/plain": ["email"]},
            "usa U.S.A.": {"/signs": ["U.S.A"], "/plain": ["USA"]},
            "1299 1,299": {"/signs": ["1,299.00"], "/plain": ["1299"]},
            "1299.00 $1,299.00": {"/signs": ["1,299.00"]},
            "dont": {"/signs": ["Don\u2019t"]},
            "مدرسة مَدْرَسَة": {"/vowels": ["مَدْرَسَة"], "/bare": ["مدرسة"]},
            "שלום שָׁלוֹם": {"/vowels": ["שָׁלוֹם"], "/bare": ["שלום"]},
            "well 15 34": {},
        }.items():
            for query in queries.split():
                assert {h.url: marked(h) for h in log.hits(index, query)} == expected, query
        log.add(page("/faq", "", "", wifi)).into(index)
        assert log.hits(index, "is there wifi?")[0].entity == wifi.id

    def test_mends_typos_and_completes_words(self, index):
        shop = Log(*SHOP).into(index)
        for query, url in {
            "narwahl": "/long",
            "carrers": "/shipping",
            "zepellin": "/faq",
            "refnd otters": "/returns",
            "narw": "/long",
            "playful mam": "/otters",
            "pg_stat_act": "/code",
        }.items():
            assert shop.urls(index, query)[:1] == [url], query
        assert marked(shop.hits(index, "narwahl")[0]) == ["narwhal"]
        assert shop.urls(index, "9.4.3") == shop.urls(index, "narw ") == []
        cars = Log(page("/a", "", "car"), page("/b", "", "carpet")).into(index)
        assert (cars.urls(index, "car"), cars.urls(index, "car", typing=True)) == (
            ["/a"],
            ["/a", "/b"],
        )

    def test_quotes_synonyms_and_pins(self, index):
        shop = Log(*SHOP).into(index)
        assert shop.urls(index, '"quick brown"') == shop.urls(index, '"brown fox" x') == ["/fox"]
        assert shop.urls(index, '"brown quick"') == []
        synonyms = [["money back", "refund"], ["unicorn of the sea", "narwhal"]]
        assert shop.urls(index, "Money back", synonyms=synonyms) == ["/returns"]
        assert shop.urls(index, "unicorns of the sea", synonyms=synonyms) == ["/long"]
        pins = [("otter", "/menu"), ("otter", "/gone"), ("gift card", "/privacy")]
        hits = shop.hits(index, "the Otters", pins=pins)
        assert [(hit.url, hit.pinned) for hit in hits[:2]] == [("/menu", True), ("/otters", False)]
        assert shop.urls(index, "gift cards", pins=pins) == ["/privacy"]
        assert shop.urls(index, "otters swim", pins=pins) == ["/otters"]

    def test_compounds_and_languages_without_a_stemmer(self, index):
        log = Log(
            page("/konto", "Wie kann ich mein Konto löschen?", "In den Optionen.", language="de"),
            page("/porto", "Versandkostenübersicht", "Vier Euro je Paket.", language="de"),
            page("/zwrot", "Zwroty", "Jak złożyć reklamację zamówienia?", language="pl"),
        ).into(index)
        queries = ("Kontolöschung", "Kosten für den Versand", "reklamacja", "Elefantenrüssel")
        found = [log.urls(index, query) for query in queries]
        assert found == [["/konto"], ["/porto"], ["/zwrot"], []]

    def test_languages_and_filters(self, index):
        site = "https://a.test"
        log = Log(
            page(f"{site}/de/a", "", "Die Häuser mit Router", language="de-AT"),
            page(f"{site}/fr/a", "", "Les commandes expédiées. Router", language="fr"),
            page(f"{site}/ru", "", "Новые книги", language="ru"),
            page(
                f"{site}/es",
                "",
                "Las devoluciones de los pedidos que se hacen en la tienda",
                language="en",
            ),
            page(f"{site}/design/a", "", "Router"),
        ).into(index)

        def found(query, **options):
            return sorted(url.removeprefix(site) for url in log.urls(index, query, **options))

        for query, path in {
            "das Haus": "/de/a",
            "expédier": "/fr/a",
            "expediees": "/fr/a",
            "новая книга": "/ru",
            "devolución": "/es",
        }.items():
            assert found(query) == [path], query
        assert found("router", language="DE") == found("router", under="/de") == ["/de/a"]
        assert found("router", under=f"{site}/fr/") == ["/fr/a"]
        assert found("router", under="https://b.test/fr") == found("router", language="it") == []
        allows = lambda url: "/de/" not in url  # noqa: E731
        assert found("router", allows=allows) == ["/design/a", "/fr/a"]
        assert len(found("router", allows=allows, offset=1)) == 1

    def test_a_hit_leads_to_its_section_and_a_faq_is_an_answer(self, index):
        text = "Guide\n\nHello.\n\nPorts\n\nIt listens on 5432.\n\nIs it free?\n\nYes, always."
        places = {"Guide": (1, ""), "Ports": (2, "ports"), "Is it free?": (2, "free")}
        headings = [Heading(text.index(h), text.index(h) + len(h), *at) for h, at in places.items()]
        free = faq("Is it free?", "Yes, always.")
        log = Log(page("/g", "Guide | Acme", text, free, headings=headings)).into(index)
        (port,), (top,), (answer,) = (log.hits(index, q) for q in ("listen", "guide", "is it free"))
        assert (port.link, port.headings, port.answer) == ("/g#ports", ("Guide", "Ports"), None)
        assert (port.snippet, top.link) == ("It listens on 5432.", "/g")
        assert (answer.link, answer.answer) == ("/g#free", "Yes, always.")

    def test_the_sites_own_entities_are_found_only_by_type(self, index):
        owner = [IndexedEntity(type, type, "Acme", "") for type in ("Organization", "WebSite")]
        log = Log(page("/about", "", "Acme", *owner), page("/otters", "Otters", "", *owner))
        assert [(h.url, h.type) for h in log.into(index).hits(index, "acme")] == [
            ("/about", "page")
        ]
        assert {h.entity for h in log.hits(index, "acme", type="WebSite")} == {"WebSite"}

    def test_snippets(self, index):
        shop = Log(*SHOP).into(index)
        (long,) = shop.hits(index, "diving narwhals")
        assert marked(long) == ["narwhal", "dives"]
        assert 200 < len(long.snippet) <= 242 and "\n" not in long.snippet
        assert (long.title, long.type, long.entity) == ("Long", "page", None)
        assert marked(shop.hits(index, "brulee cafe")[0]) == ["brûlée", "CAFE\u0301"]
        assert marked(shop.hits(index, "北京大学")[0]) == ["北京大学"]
        assert "<mark>C++</mark> &lt;b&gt;&amp;" in shop.hits(index, "C++")[0].snippet_html
        assert shop.hits(index, "menu")[0].snippet.startswith("Crème")
        assert shop.hits(index, "heading")[0].snippet == "Only a heading"

    def test_follows_changes_and_removals(self, index, reopen):
        log = Log(page("/a", "", "otter", faq("Why?", "walrus")), page("/b", "", "", FAQS[1]))
        log.into(index)
        assert (log.urls(index, "walrus"), log.urls(index, "zeppelin")) == (["/a"], ["/b"])
        log.add(page("/a", "", "narwhal"), page("/b", removed=True)).into(reopen())
        found = [log.urls(index, word) for word in ("otter", "walrus", "zeppelin", "narwhal")]
        assert found == [[], [], [], ["/a"]]
        assert log.into(index).asked == [0, 2, 4]

    def test_crawlers_are_apart_and_dropped_alone(self, index):
        ours = Log(page("/", "Ours", "otter", FAQS[0])).into(index)
        theirs = Log(page("/", "Theirs", "otter walrus")).into(index)
        assert [hit.title for hit in ours.hits(index, "otter walrus")] == ["Ours"]
        assert theirs.urls(index, FAQS[0].title) == Log().urls(index, "otter") == []
        for _ in range(2):
            index.drop(ours.crawler)
        assert (ours.urls(index, "otter"), index.position(ours.crawler)) == ([], 0)
        assert theirs.urls(index, "otter") == ours.into(index).urls(index, "otter") == ["/"]
        with pytest.raises(BadInput, match="not a crawler's id"):
            index.drop("other")

    def test_pages_through_ties_and_entities(self, index):
        stores = [IndexedEntity(str(n), "store", "Shop", "otter") for n in range(150)]
        log = Log(*(page(f"/{n}", "", "otter") for n in range(60)), page("/s", "", "", *stores))
        log.into(index)
        for type, total in {None: 61, "page": 60, "store": 150, "faq": 0}.items():
            whole = log.hits(index, "otter", limit=500, type=type)
            assert len({(hit.url, hit.entity) for hit in whole}) == len(whole) == total
            steps = range(0, total, 13)
            parts = [log.hits(index, "otter", limit=13, offset=at, type=type) for at in steps]
            assert [hit for part in parts for hit in part] == whole
        assert log.hits(index, "otter", offset=10**9) == log.hits(index, "otter", limit=0) == []

    def test_takes_the_largest_page(self, index):
        url = "/" + "u" * 8191
        stores = [IndexedEntity(str(n), "store", f"Shop {n}", "\ud800") for n in range(2000)]
        text = "x" * 70_000 + " word" * 185_000 + " narwhal"
        log = Log(page(url, "\ud800", text, *stores)).into(index)
        assert [(h.url, marked(h)) for h in log.hits(index, "narwhal")] == [(url, ["narwhal"])]
        assert [hit.entity for hit in log.hits(index, "shop 1999")] == ["1999"]

    def test_resumes_after_the_log_fails(self, index):
        log = Log(*(page(f"/{n}", "", "otter") for n in range(4)), batch=2)

        def failing(position):
            yield next(log(position))
            assert len(log.urls(index, "otter")) == 2  # A search waits for no writer.
            raise OSError("the log is gone")

        with pytest.raises(OSError, match="the log is gone"):
            index.catch_up(log.crawler, failing)
        assert len(log.into(index).urls(index, "otter")) == 4
        assert log.asked == [0, 2]

    def test_a_slow_writer_undoes_nothing(self, index, reopen):
        log = Log(page("/a", "", "otter", FAQS[1]), page("/b", "", "otter", FAQS[1]))

        def overtaken(position):
            batches = list(log(position))
            if position == 0:
                log.add(page("/a", "", "narwhal"), page("/b", removed=True)).into(reopen())
            yield from batches

        index.catch_up(log.crawler, overtaken)
        assert (log.urls(index, "otter zeppelin"), log.urls(index, "narwhal")) == ([], ["/a"])
        assert index.position(log.crawler) == 4

    def test_threads_write_and_search_at_once(self, index):
        log = Log(*(page(f"/{n}", "", "otter") for n in range(9)), batch=3)
        with ThreadPoolExecutor(4) as pool:
            found = pool.map(lambda _: len(log.into(index).urls(index, "otter")), range(4))
            assert list(found) == [9] * 4

    def titles_in_top_three(self, index, every):
        if not POSTGRES_DOCS.is_dir():
            pytest.skip("Debian's postgresql-doc-15 is not installed")
        log = Log()
        for path in sorted(POSTGRES_DOCS.glob("*.html")):
            facts = read_html(path.read_bytes(), f"http://docs.test/{path.name}", "text/html")
            log.add(page(path.name, facts.title, facts.text()))
        asked = list(log.into(index).pages.values())[::every]
        return sum(p.url in log.urls(index, p.title, limit=3) for p in asked) / len(asked)
