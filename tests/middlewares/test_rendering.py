import shutil

import pytest

from crawlerproj.core.model.options import Options
from tests.support.site import Says, html, most_open, robots, too_early

SHELL = '<title>Loading</title><div id="app"></div><script src="/app.js"></script>'
APP = """
if (location.pathname == "/old") location.replace("/plain");
else Promise.all(["/data", "/private/data", "OTHER/open", "OTHER/closed"].map(
    url => fetch(url).then(reply => reply.text(), () => "refused")
)).then(texts => {
    document.title = texts.join(" ");
    app.innerHTML = '<p>Built</p><img src="/a.png"><a href="/plain">P</a><a href="/old">O</a>';
});
"""


def app_site(serve):
    cors = {"Access-Control-Allow-Origin": "*"}
    other = serve(
        {"/robots.txt": robots("User-agent: *\nDisallow: /closed"), "*": Says("far", headers=cors)}
    )
    site = serve(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /private"),
            "/": Says(SHELL, headers={"ETag": '"1"'}),
            "/old": SHELL,
            "/plain": html("Plain"),
            "/app.js": Says(APP.replace("OTHER", other.origin), type="text/javascript"),
            "/data": "near",
        }
    )
    return site, other


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_shells_are_rendered_within_robots_and_the_pace(cli, serve):
    site, other = app_site(serve)
    options = (site.url, "--render", "auto", "--rate", "4", "--connections", "1", "--retries", "0")
    report = cli.crawl(*options)
    assert report.verdicts == {"/": "new", "/plain": "new", "/old": "redirected"}
    assert report.rows["/"].title == "near refused far refused"
    assert (site.fetched, other.fetched) == (["/", "/app.js", "/data", "/old", "/plain"], ["/open"])
    assert most_open(site.log) == 1
    # With one connection, every later request is sent after an earlier one was answered.
    for n, earlier in enumerate(site.log, 1):
        assert not too_early(site.log[n:], 0.25, since=earlier.until)

    site.routes["/app.js"] = Says(status=500)
    assert cli.crawl(*options).verdicts["/"] == "http_500"
    assert "if-none-match" not in site.requests("/")[-1].headers
    assert b"Built" in cli.run("cat", cli.name, site.url).stdout


def test_rendering_is_suggested_and_a_missing_browser_is_named(cli, serve):
    site, _ = app_site(serve)
    done = cli.run("crawl", site.url, "--name", cli.name, "-s", "BROWSER_PATH=/nowhere")
    assert (done.code, "--render auto" in done.stdout.decode()) == (0, True)
    assert b"apt install chromium" in cli.run("why", cli.name, site.url).stdout
    done = cli.run("crawl", site.url, "--render", "always", "-s", "BROWSER_PATH=/nowhere")
    assert (done.code, "apt install chromium" in done.stderr) == (1, True)
    assert site.fetched == ["/"]


ROUTER = """<div id="app"></div><script>
if (location.hash == "#/old") history.replaceState(null, "", "#/a");
fetch(`/${location.hash.slice(2) || "home"}.txt`).then(async reply => {
    app.innerHTML = reply.ok ? await reply.text() : "<h1>Not found</h1>";
});
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_hash_routes_are_pages_by_default(cli, serve):
    home = 'Home <a href="#/a">A</a> <a href="#!b">B</a> <a href="#/old">O</a> <a href="#c">C</a>'
    site = serve({"/": ROUTER, "/home.txt": home, "/a.txt": "Gimbal", "/b.txt": "Sprocket"})
    verdicts = cli.crawl(site.url).verdicts
    assert verdicts == {"/": "new", "/#/a": "new", "/#!b": "new", "/#/old": "redirected"}
    assert set(site.fetched) == {"/", "/home.txt", "/a.txt", "/b.txt"}
    assert b"Gimbal" in cli.run("cat", cli.name, f"{site.url}#/a").stdout

    # A worker without a browser must not put the shell in place of the stored views.
    cli.run("crawl", site.url, "--name", cli.name, "--retries", "0", "-s", "BROWSER_PATH=/nowhere")
    del site.routes["/b.txt"]
    site.routes["/a.txt"] = "Flywheel"
    outcomes = {path: row.outcome for path, row in cli.crawl(site.url).rows.items()}
    assert [outcomes[path] for path in ("/", "/#/a", "/#!b")] == ["unchanged", "changed", "removed"]


def test_a_firewalls_check_is_not_run_by_default(cli, serve):
    site = serve({"/": '<div id="app"></div><script src="/challenge-platform/check.js"></script>'})
    done = cli.run("crawl", site.url, "--name", cli.name, "--retries", "0", "--json")
    assert b"blocked" in done.stdout
    assert site.fetched == ["/"]


def test_scripts_do_not_run_with_a_login_unless_asked_for():
    auth = {"type": "bearer", "token_env": "TOKEN"}
    assert not Options(auth=auth).may_render
    assert Options(auth=auth, render="auto").may_render
