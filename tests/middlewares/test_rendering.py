import shutil

import pytest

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
    assert "--render auto" in cli.run("crawl", site.url, "--name", cli.name).stdout.decode()
    done = cli.run("crawl", site.url, "--render", "always", "-s", "BROWSER_PATH=/nowhere")
    assert (done.code, "apt install chromium" in done.stderr) == (1, True)
    assert site.fetched == ["/"]
