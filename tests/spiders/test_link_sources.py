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


def test_a_protected_address_is_text_and_its_new_key_is_no_change(cli, serve):
    def contact(key):
        digits = bytes([key, *(byte ^ key for byte in b"hire@shop.test")]).hex()
        label = f'<span class="__cf_email__" data-cfemail="{digits}">[email&#160;protected]</span>'
        return f'<p>Write to <a href="/cdn-cgi/l/email-protection#{digits}">{label}</a> today.</p>'

    site = serve({"/": contact(0x5A)})
    cli.crawl(site.url)
    for form in ("--text", "--markdown"):
        assert b"hire@shop.test" in cli.run("cat", cli.name, site.url, form).stdout
    site.routes["/"] = contact(0x17)
    assert cli.crawl(site.url).verdicts == {"/": "unchanged"}


def test_pages_that_no_plain_link_names_are_crawled(cli, serve):
    head = '<link rel="alternate" hreflang="de" href="/de/"><link rel="next" href="/page/2">'
    shadow = '<x-a><template shadowrootmode="open"><a href="/care">Care</a></template></x-a>'
    more = '<button data-url="/page/3">Load more</button>'
    pages = {"/": html("Home", head=head) + shadow, "/page/2": html("Second") + more}
    site = serve(pages | {path: html(path) for path in ("/de/", "/care", "/page/3")})
    assert set(cli.crawl(site.url).rows) == {"/", "/de/", "/care", "/page/2", "/page/3"}
