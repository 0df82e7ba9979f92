"""Patterns of URLs that give no pages are sampled, and then left alone."""

from urllib.parse import parse_qsl, urlencode

from tests.support.shop import TOPICS, about, canonical, doc, exported, feed, shop, why
from tests.support.site import html, moved, unlabelled

NOINDEX = '<meta name="robots" content="noindex">'
FILTERS = {name: [f"{name}{n}" for n in range(4)] for name in ("hue", "size", "make", "sort")}


def listing(asked):
    """A list with filters and no canonical. The last product shows only under one of them."""
    chosen = dict(parse_qsl(asked.path.partition("?")[2]))
    shown = TOPICS[len(chosen) : 6] + ["nets"] * (chosen.get("make") == "make3")
    links = [
        "/list?" + urlencode(sorted((chosen | {name: value}).items()))
        for name, values in FILTERS.items()
        for value in values
    ]
    cards = "".join(f'<li><a href="/{topic}">{topic}</a>' for topic in shown)
    return doc("All goods", f"<ul>{cards}</ul>", after=f"<nav>{unlabelled(*links)}</nav>")


def wiki(count):
    routes = {"/": html("Wiki", *(f"/wiki/{n}" for n in range(count)))}
    for n in range(count):
        tools = [f"/w?title={n}&action=history", f"/wiki/Links/{n}", f"/lang?to=de&back={n}"]
        routes[f"/wiki/{n}"] = doc(f"Entry {n}", about(f"entry {n}") + unlabelled(*tools))
        routes |= dict.fromkeys(tools[:2], doc(f"Tool {n}", about(f"tool {n}"), NOINDEX))
        routes[tools[2]] = moved(f"/wiki/{n}")
    return routes


def with_a_query(site):
    count = sum("?" in path for path in site.fetched)
    site.log.clear()
    return count


def test_filters_are_cut_and_every_product_behind_them_is_found(cli, serve):
    cli.processes = True
    site = serve(shop(12) | {"/": html("Home", "/list"), "*": listing})
    first = cli.crawl(site.url)
    assert first.verdicts["/nets"] == "new"
    assert with_a_query(site) < 150  # There are 624.
    assert any("/list?hue=*&size=*" in trap["pattern"] for trap in first.summary["traps"])
    explained = why(cli, site, "/list?hue=hue3&make=make3&size=size3&sort=sort3")
    assert (explained["reason"], "always_fetch" in explained["detail"]) == ("trap", True)
    entries = feed(cli, site)
    for _ in range(2):
        cli.crawl(site.url)
        spent = with_a_query(site)
    assert spent < 60
    assert feed(cli, site) == entries
    assert "/nets" in exported(cli, site)


def test_a_wikis_tools_are_left_alone_in_the_next_run_until_they_become_pages(cli, serve):
    site = serve(wiki(40))
    cli.crawl(site.url, "--connections", "1")
    site.log.clear()
    second = cli.crawl(site.url, "--connections", "1")
    assert second.counts["unchanged"] == 41
    assert len(site.fetched) < 41 + 20
    assert len(second.summary["traps"]) == 3
    site.routes = {
        path: page.replace(NOINDEX, "") if isinstance(page, str) else page
        for path, page in site.routes.items()
    }
    assert cli.crawl(site.url, "--connections", "1").counts["new"] == 80


def test_the_owner_and_a_sitemap_overrule_a_cut(cli, serve):
    site = serve(wiki(40))
    cli.crawl(site.url)
    listed = "/w?title=new&action=history"
    entry = (site.origin + listed).replace("&", "&amp;")
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{entry}</loc></url></urlset>"
    site.routes[listed] = doc("Listed", "", NOINDEX)
    site.log.clear()
    cli.crawl(site.url, "--always-fetch", "/wiki/Links/*")
    assert listed in site.fetched
    assert sum("/Links/" in path for path in site.fetched) == 40


def test_pages_that_a_parameter_picks_are_never_cut(cli, serve):
    items = {
        f"/item?n={n}": doc("Shop", f"<p>Price: {n}</p>", canonical("/item")) for n in range(60)
    }
    pages = {
        f"/all?page={n}": doc("All", unlabelled(path, f"/all?page={n + 1}"), NOINDEX)
        for n, path in enumerate([*items, "/last"])
    }
    routes = {"/": html("Home", *items, "/all?page=0"), "/last": doc("Last", "")}
    site = serve(routes | items | pages)
    for _ in range(2):
        report = cli.crawl(site.url)
        assert report.summary["traps"] == []
        assert report.verdicts["/last"] in ("new", "unchanged")


def test_filters_in_the_path_are_cut_but_not_the_products_beside_them(cli, serve):
    def by_path(asked):
        chosen = {word[:-1]: word for word in asked.path.split("/")[2:]}
        links = [
            "/".join(["/list", *sorted((chosen | {name: value}).values())])
            for name, values in FILTERS.items()
            for value in values
        ]
        links += ["/list/hue1/make1/nets"] * (chosen == {"hue": "hue1", "make": "make1"})
        return doc(" ".join(["Goods", *chosen.values()]), unlabelled(*links))

    product = {"/list/hue1/make1/nets": doc("Nets", about("nets"))}
    site = serve({"/": html("Home", "/list"), "*": by_path} | product)
    report = cli.crawl(site.url)
    assert report.verdicts["/list/hue1/make1/nets"] == "new"
    assert len(site.fetched) < 160  # There are 627.
    assert "/list/*/*/* combines filters" in why(cli, site, "/list/hue3/make3/size3")["detail"]


def test_dull_first_samples_and_short_pages_lose_nothing(cli, serve):
    menu = unlabelled("/?page=staff", "/?page=news&year=2026", "/?lang=en")
    real = {f"/?page=staff&person=p{n}": doc("Staff", f"Room {n}", after=menu) for n in range(30)}
    real |= {f"/news?nr={n}": doc("News", about(f"news {n}")) for n in range(10, 20)}
    dull = {f"/news?nr={n}": doc("News", about(f"news {n}"), NOINDEX) for n in range(10)}
    for n in range(20):
        dull[f"/{n}"] = dull[f"/{n}?lang=de"] = doc(f"Part {n}", about(f"part {n}"))
    real["/20"], real["/20?lang=de"] = doc("Part", about("parts")), doc("Teil", about("Teile"))
    site = serve({"/": html("Home", *dull, *real)} | dull | real)
    verdicts = cli.crawl(site.url, "--connections", "1").verdicts
    assert {verdicts.get(path) for path in real} == {"new"}
