from tests.support.site import Says, html, moved

ONE_BY_ONE = ("--connections", "1")


def cookies_of(asked):
    return set(asked.headers.get("cookie", "").split("; ")) - {""}


def setting(cookie, body):
    return Says(body, headers={"Set-Cookie": f"{cookie}; Path=/"})


def test_a_link_does_not_choose_for_the_pages_after_it(cli, serve):
    site = serve(
        {
            "/": setting("sid=1", html("Home", "/language?to=de", "/fr/", "/go?as=print", "/next")),
            "/language?to=de": moved("/", **{"Set-Cookie": "sid=2; Path=/"}),
            "/fr/": setting("pll_language=fr", html("Accueil")),
            "/go?as=print": moved("/", **{"Set-Cookie": "skin=print; Path=/"}),
            "/next": setting("seen=1", html("Next", "/last")),
            "/last": html("Last"),
        }
    )
    cli.crawl(site.url, *ONE_BY_ONE)
    assert cookies_of(site.requests("/language?to=de")[0]) == set()
    assert cookies_of(site.requests("/last")[0]) == {"sid=1", "seen=1"}


def test_a_start_url_chooses_the_language(cli, serve):
    site = serve({"/?lang=de": setting("lang=de", html("Start", "/a")), "/a": html("A")})
    cli.crawl(site.url + "?lang=de")
    assert cookies_of(site.requests("/a")[0]) == {"lang=de"}


def test_a_page_that_insists_on_a_language_cookie_gets_it(cli, serve):
    def inside(asked):
        return html("Inside") if "lang=en" in cookies_of(asked) else moved("/setlang/en")

    gate = moved("/inside?lang=en", **{"Set-Cookie": "lang=en; Path=/"})
    home = html("Home", "/inside?lang=en")
    site = serve({"/": home, "/inside?lang=en": inside, "/setlang/en": gate})
    assert cli.crawl(site.url).verdicts["/inside?lang=en"] == "new"
