"""The link graph agrees with NetworkX, and its exports carry crawled text as text."""

import html
import io
import json
import random

import networkx as nx
import numpy as np
import pytest

from crawlerproj.core.model.errors import BadInput
from crawlerproj.net.browser.browser_contract import NoBrowser
from crawlerproj.net.browser.chromium import _FLAGS, find_chromium
from crawlerproj.processing.graph import graph_builder
from crawlerproj.processing.graph.analysis import analyse
from crawlerproj.processing.graph.graph_builder import Node, build_graph
from crawlerproj.processing.graph.graph_export import export_graph

MARKUP = "</script><!--<img src=x> ]]> &amp; \"' $style {0} é😀"


def graph_of(links, redirects=None, **options):
    pages = (Node(url, f"Title {url}", list(targets)) for url, targets in links.items())
    return build_graph(pages, redirects or {}, **options)


def from_networkx(model):
    return graph_of({str(node): map(str, model[node]) for node in model})


def edges_of(graph):
    return [(graph.ids[a], graph.ids[b]) for a, b in zip(graph.sources, graph.targets, strict=True)]


def parts_of(links):
    graph = graph_of(links)
    return dict(zip(graph.ids, analyse(graph).bowtie, strict=True))


def random_model(seed):
    chance = random.Random(seed)
    size = chance.choice([2, 9, 64, 65, 150])
    model = nx.gnm_random_graph(size, int(size * chance.choice([0.5, 1.3, 2, 8])), seed, True)
    if seed % 4 == 0:
        nx.add_path(model, range(size - 1, size + 120))
    return nx.relabel_nodes(model, str)


@pytest.mark.parametrize("seed", range(24))
def test_the_analysis_agrees_with_networkx(seed):
    model = random_model(seed)
    graph = from_networkx(model)
    found = analyse(graph)
    assert found.exact
    centrality = nx.harmonic_centrality(model)
    assert found.centrality == pytest.approx([centrality[node] for node in graph.ids])
    ranked = sorted(model, key=lambda node: (-round(centrality[node], 8), node))
    assert [graph.ids[n] for n in found.ranked()] == ranked
    components = sorted(nx.strongly_connected_components(model), key=lambda c: (-len(c), min(c)))
    number = {node: n for n, nodes in enumerate(components) for node in nodes}
    assert found.component.tolist() == [number[node] for node in graph.ids]
    parts = dict.fromkeys(model, "other")
    if len(core := components[0]) > 1:
        parts |= dict.fromkeys(nx.ancestors(model, min(core)), "in")
        parts |= dict.fromkeys(nx.descendants(model, min(core)), "out")
        parts |= dict.fromkeys(core, "core")
    assert found.bowtie == [parts[node] for node in graph.ids]


def test_the_core_is_the_first_of_equals_and_needs_a_cycle():
    two_cycles = {"d": "c", "c": "db", "b": "a", "a": "b"}
    assert parts_of(two_cycles) == {"a": "core", "b": "core", "c": "in", "d": "in"}
    assert set(parts_of({"a": "abc", "b": "c", "c": ""}).values()) == {"other"}
    assert parts_of({"a": ""}) == {"a": "other"}
    assert parts_of({}) == {}


def test_a_sample_is_close_and_repeats_whatever_the_order_of_pages():
    model = nx.gnm_random_graph(1500, 9000, 1, directed=True)
    links = {str(node): [str(other) for other in model[node]] for node in model}
    links |= {"lonely": ["leaf"], "leaf": []}
    graph = graph_of(links)
    exact, sampled = analyse(graph), analyse(graph, most_steps=500_000)
    assert exact.exact and not sampled.exact
    errors = abs(sampled.centrality - exact.centrality) / np.maximum(exact.centrality, 1)
    assert 0 < np.median(errors) < 0.02 and errors.max() < 0.1
    again = analyse(graph_of(dict(reversed(links.items()))), most_steps=500_000)
    assert again.centrality.tolist() == sampled.centrality.tolist()


def test_counting_the_near_nodes_improves_the_sample_of_a_deep_graph(monkeypatch):
    graph = graph_of({f"{n:04}": [f"{n + 1:04}", f"{n - 1:04}"] for n in range(3000)})
    one_side = np.cumsum([0, *(1 / np.arange(1, 3000))])

    def worst_error():
        found = analyse(graph, most_steps=20_000_000)
        return abs(found.centrality / (one_side + one_side[::-1]) - 1).max()

    counted = worst_error()
    monkeypatch.setattr("crawlerproj.processing.graph.centrality._MOST_RADIUS", 1)
    assert 0 < counted < worst_error() / 2


def test_redirects_are_folded_and_loops_and_repeats_go():
    redirects = {"2": "b", "1": "2", "3": "1", "x": "y", "y": "x", "z": "x", "4": "a", "5": "n"}
    redirects |= {"c": "6", "6": "c"}  # Stored all the same, as after a cookie check.
    links = {"a": "a4b13zx", "b": "566", "c": "m"}
    graph = graph_of(links, redirects)
    assert (graph.ids, edges_of(graph)) == (list("abc"), [("a", "b"), ("b", "c")])
    graph = graph_of(links, redirects, with_linked=True)
    assert edges_of(graph) == [("a", "b"), ("b", "c"), ("b", "n"), ("c", "m")]
    assert graph.stored.tolist() == [True, True, True, False, False]
    assert graph.titles == ["Title a", "Title b", "Title c", None, None]


def test_only_the_most_linked_urls_are_kept(monkeypatch):
    monkeypatch.setattr(graph_builder, "MOST_LINKED", 3)
    links = {"a": "wvv12", "b": "", "c": "xyz", "d": "zya"}
    assert graph_of(links, {"1": "v", "2": "v"}, with_linked=True).ids == list("abcdwyz")
    assert graph_of({"a": "a"}, with_linked=True).ids == ["a"]
    assert graph_of({}, with_linked=True).by_site().ids == []


def test_sites_count_their_pages_and_the_links_between_them():
    links = {
        "http://a.test/": ["https://a.test:8443/x", "http://b.test/", "http://c.test/"],
        "https://a.test:8443/x": ["http://b.test/", "http://b.test/unread"],
        "http://b.test/": [],
    }
    sites = graph_of(links, with_linked=True).by_site()
    assert (sites.ids, sites.pages.tolist()) == (["a.test", "b.test", "c.test"], [2, 1, 0])
    assert edges_of(sites) == [("a.test", "b.test"), ("a.test", "c.test")]
    assert sites.links.tolist() == [3, 1]
    assert analyse(sites).centrality.tolist() == [0, 1, 1]


def exported(graph, format, **options):
    return b"".join(export_graph(graph, analyse(graph), format, name=MARKUP, **options))


def awkward_graph():
    a, b, c = "http://a.test/?q=<\"&'{}>", "http://b.test/", "http://b.test/c"
    pages = [Node(a, MARKUP, [b]), Node(b, "\0\x0b\ud800\uffff", [a]), Node(c, None, [a])]
    return build_graph(pages, {})


@pytest.mark.parametrize("by_site", [False, True])
def test_json_and_graphml_hold_the_same_graph_whatever_the_titles(by_site):
    graph = awkward_graph().by_site() if by_site else awkward_graph()
    data = json.loads(exported(graph, "json"))
    nodes = {node["data"].pop("id"): node["data"] for node in data["elements"]["nodes"]}
    edges = [edge["data"] for edge in data["elements"]["edges"]]
    model = nx.read_graphml(io.BytesIO(exported(graph, "graphml")))
    assert [(edge["source"], edge["target"]) for edge in edges] == edges_of(graph)
    assert sorted(model.edges) == edges_of(graph)
    assert model.graph["name"] == data["data"]["name"] == MARKUP
    assert model.graph["exact"] is data["data"]["exact"] is True
    if by_site:
        assert [edge["links"] for edge in edges] == [1, 2]
        assert model["b.test"]["a.test"]["links"] == model.nodes["b.test"]["pages"] == 2
    else:
        first = {"title": MARKUP, "centrality": 2, "bowtie": "core", "component": 0, "stored": True}
        assert nodes[graph.ids[0]] == model.nodes[graph.ids[0]] == first
        assert model.nodes[graph.ids[1]]["title"] == "\ufffd" * 4


def test_an_export_can_be_the_most_central_part():
    data = json.loads(exported(graph_of({"a": "c", "b": "c", "c": "b"}), "json", most_nodes=2))
    assert [node["data"]["id"] for node in data["elements"]["nodes"]] == ["c", "b"]
    assert len(data["elements"]["edges"]) == 2
    counts = {"total_nodes": 3, "shown_nodes": 2, "total_edges": 3, "shown_edges": 2}
    assert counts.items() <= data["data"].items()
    assert json.loads(exported(graph_of({}), "json"))["elements"] == {"nodes": [], "edges": []}
    with pytest.raises(BadInput, match="not 'dot'"):
        exported(graph_of({}), "dot")
    with pytest.raises(BadInput, match="at least 1"):
        exported(graph_of({}), "json", most_nodes=0)


@pytest.mark.long
def test_the_page_works_offline_in_a_sandboxed_frame(monkeypatch):
    playwright = pytest.importorskip("playwright.sync_api")
    try:
        chromium = find_chromium(None)
    except NoBrowser as error:
        pytest.skip(str(error))
    source = html.escape(exported(awkward_graph(), "html", most_nodes=2).decode())
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=_FLAGS).new_page()
        trouble = []
        for event in ("pageerror", "console", "request"):
            page.on(event, lambda what: trouble.append(what))
        page.set_content(
            f'<iframe sandbox=allow-scripts width=900 height=600 srcdoc="{source}"></iframe>'
        )
        frame = page.frames[1]
        assert frame.text_content("#summary") == "Showing the 2 most central of 3 pages and 3 links"
        frame.click("#circular")
        frame.fill("#search", "IMG a.test")
        assert frame.locator(".row .text").all_text_contents() == [MARKUP]
        frame.click("#graph", position=frame.evaluate("drawn[0].renderedPosition()"))
        assert frame.text_content("h2") == frame.text_content("h1") == MARKUP
        assert frame.locator("img").count() == 0

        monkeypatch.setattr("crawlerproj.processing.graph.graph_export.MOST_DRAWN", 2)
        a, b, lone = "http://a.test/", "http://b.test/", "http://xn--e1afmkfd.test/%D0%B4"
        graph = graph_of({a: [b], b: [a], lone: [a]})
        graph.titles[graph.ids.index(lone)] = None
        page.goto("about:blank")
        page.set_content(exported(graph, "html").decode())
        page.fill("#search", "/д")
        page.click(".row")
        assert page.text_content("h2") == "пример.test/д"
        assert "only the 2 most central" in page.text_content("dl")
        page.emulate_media(color_scheme="dark")
        playwright.expect(page.locator("body")).to_have_css("background-color", "rgb(21, 31, 35)")
        assert trouble == []
