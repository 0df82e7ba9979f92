"""Budgets, the plan that they follow, and the link graph behind it."""

import json

from tests.support.site import html, moved, tree


def test_budgets_follow_centrality_and_what_is_left_passes_on(cli, serve):
    famous, obscure = serve(tree(300)), serve(tree(300))
    fans = [serve({"/": html("Fan", famous.origin + "/222")}) for _ in range(4)]
    options = (
        *(site.url for site in (famous, obscure, *fans)),
        "--strategy",
        "all",
        "--budget",
        "120",
    )

    first = cli.crawl(*options)
    assert (first.counts, first.summary["stop_reason"]) == ({"new": 120}, "budget")
    assert len(famous.requests()) == len(obscure.requests()) == 58
    jobs = {job["site"]: job for job in cli.run("plan", cli.name, "--json").json}
    assert sum(job["budget"] for job in jobs.values()) == 120
    assert jobs[famous.host]["budget"] > 10 * jobs[obscure.host]["budget"] > 0
    assert jobs[famous.host]["urls"][0] == famous.origin + "/222"

    famous.log.clear()
    second = cli.crawl(*options)
    assert len(famous.requests()) > 100 and sum(second.counts.values()) == 120
    assert "removed" not in second.counts and cli.page(obscure.origin + "/40").body
    (why,) = cli.run("why", cli.name, obscure.origin + "/8", "--json").json
    assert why["reason"] == "budget"


def test_one_site_cannot_take_the_open_web_but_gets_what_others_leave(cli, serve):
    small = [serve(tree(4, branches=1)) for _ in range(3)]
    huge = serve(tree(400, branches=399))
    hub = serve({"/": html("Hub", huge.url, *(site.url for site in small))})
    report = cli.crawl(hub.url, "--any-site", "--max-pages", "100")
    assert [len(site.requests()) for site in (*small, huge)] == [4, 4, 4, 87]
    assert report.summary["stop_reason"] == "max_pages"
    whole = cli.crawl(hub.url, "--any-site", "--max-pages", "500")
    assert (sum(whole.counts.values()), whole.summary["stop_reason"]) == (413, None)


def test_the_graph_folds_redirects_in(cli, serve):
    site = serve(
        {
            "/": html("In", "/old"),
            "/old": moved("/a", 301),
            "/a": html("A", "/b"),
            "/b": html("</script>", "/old", "/end", "/missing", "http://127.0.0.1:1/"),
            "/end": html("Out"),
        }
    )
    cli.crawl(site.url)
    elements = json.loads(cli.run("graph", cli.name).stdout)["elements"]
    nodes = {
        node["data"]["id"].removeprefix(site.origin): node["data"] for node in elements["nodes"]
    }
    assert {
        path: (node["bowtie"], round(node["centrality"], 2)) for path, node in nodes.items()
    } == {
        "/": ("in", 0),
        "/a": ("core", 2),
        "/b": ("core", 1.5),
        "/end": ("out", 1.83),
    }
    assert len(json.loads(cli.run("graph", cli.name, "--sites").stdout)["elements"]["edges"]) == 1
    assert cli.run("graph", cli.name, "-o", "graph.html").code == 0
    assert (cli.folder / "graph.html").read_text().lower().startswith("<!doctype html")


def test_each_budgeted_execution_finds_new_pages_whatever_its_start_urls(cli, serve):
    many, new = serve(tree(300)), serve(tree(300))
    old = serve({"/": moved(new.url, 301)})
    starts = [many.url, *(f"{many.origin}/{n}" for n in range(1, 70)), old.url]
    cli.crawl(*starts, "--strategy", "all", "--budget", "60")
    assert (len(many.requests()), len(new.requests())) == (30, 29)
    options = (new.url, "--strategy", "all", "--budget", "60")
    assert [cli.crawl(*options).counts["new"] >= 9 for _ in range(4)] == [True] * 4
