from tests.support.site import Says, html


def test_link_headers_are_followed_also_when_the_bytes_stay_the_same(cli, serve):
    home = html("Home", "/terms.txt", head='<base href="/elsewhere/">')
    translated = {"Link": '</de/terms.txt>; rel="alternate"; hreflang="de"'}
    terms = Says("Terms", type="text/plain", headers=translated)
    site = serve({"/": home, "/terms.txt": terms, "*": lambda asked: html(asked.path)})
    assert set(cli.crawl(site.url).rows) == {"/", "/terms.txt", "/de/terms.txt"}
    site.routes["/"] = Says(home, headers={"Link": "<page2>; rel=next"})
    assert cli.crawl(site.url).verdicts["/page2"] == "new"


def test_a_link_that_a_cdn_put_in_is_not_requested(cli, serve):
    site = serve({"/": html("Home", "/cdn-cgi/l/email-protection#5a3233", "/gone")})
    assert cli.crawl(site.url).verdicts == {"/": "new", "/gone": "http_404"}
    why = cli.run("why", cli.name, f"{site.url}cdn-cgi/l/email-protection")
    assert b"a CDN has put in" in why.stdout
