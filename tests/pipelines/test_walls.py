"""Notices that a site sends with status 200 in place of its pages."""

import uuid

import pytest

from tests.support.shop import TOPICS, about, doc, exported, found, shop, why
from tests.support.site import Says, html, moved

LOGIN = '<form><input name="user"><input type="password" name="pw"><button>Go</button></form>'
NOINDEX = '<meta name="robots" content="noindex">'
# No list of words has Finnish, so only the site's own behaviour gives these away.
CLOSED = "<title>Huoltokatko</title><h1>Palaamme pian</h1><p>Palvelu on suljettu hetken ajan.</p>"
MISSING = doc("Hups", "<p>Etsimääsi sivua ei löytynyt, kokeile hakua tai palaa etusivulle.</p>")


def challenge(_):
    return f"<title>Just a moment...</title>{NOINDEX}<p>Ray {uuid.uuid4().hex}</p>"


@pytest.mark.parametrize(
    ("notice", "reason"),
    [
        (challenge, "bot_challenge"),
        ('<script src="/captcha-delivery.com/c.js"></script><p>.</p>', "bot_challenge"),
        (doc("Down for maintenance", "<p>Try later.</p>"), "maintenance"),
        (doc("Before you continue", "<p>We track.</p><button>Agree</button>"), "consent_wall"),
        (doc("Members", LOGIN), "login_wall"),
        (CLOSED, "outage"),
        (Says("no healthy upstream", type="text/plain"), "outage"),
    ],
)
def test_a_wall_fails_the_url_and_keeps_its_stored_page(cli, serve, notice, reason):
    site = serve(shop(3))
    before = cli.crawl(site.url).rows["/tents"].hash
    site.routes["/tents"] = notice
    report = cli.crawl(site.url)
    assert (report.rows["/tents"].outcome, report.verdicts["/tents"]) == ("failed", reason)
    assert report.summary["warnings"] == {"blocked": 1}
    assert cli.page(site.origin + "/tents").content.hash == before
    assert site.counts["/tents"] == 2
    site.routes = shop(3)
    assert cli.crawl(site.url).counts == {"unchanged": 4}


def test_pages_that_turn_into_one_text_are_an_outage_until_the_owner_vouches(cli, serve):
    site = serve(shop(4))
    cli.crawl(site.url)
    site.routes |= {"/tents": CLOSED, "/kayaks": CLOSED}
    for _ in range(3):
        report = cli.crawl(site.url)
        assert [report.verdicts[path] for path in ("/tents", "/kayaks")] == ["outage"] * 2
    assert b"weekend" in cli.run("cat", cli.name, site.origin + "/tents").stdout
    done = cli.run("run", cli.name)
    assert b"Warning: 2 URLs gave a notice" in done.stdout
    assert "--always-fetch" in done.stderr
    assert cli.run("broken", cli.name, "--json").json == []
    assert cli.crawl(site.url, "--always-fetch", "/tents").verdicts["/tents"] == "changed"


def test_a_page_that_is_rewritten_in_few_words_is_a_change(cli, serve):
    site = serve(shop(3))
    cli.crawl(site.url)
    site.routes["/tents"] = doc("Sold out", "<p>New stock comes in May.</p>")
    report = cli.crawl(site.url)
    assert (report.counts, report.summary["warnings"]) == ({"changed": 1, "unchanged": 3}, {})


def test_one_text_in_the_sites_layout_is_an_edit_once_it_has_lasted(cli, serve):
    site = serve(shop(7))
    cli.crawl(site.url)
    site.routes |= {f"/{t}": doc(t.title(), "<p>Vain jäsenille.</p>") for t in TOPICS[:3]}
    assert [cli.crawl(site.url).verdicts["/tents"] for _ in range(3)] == [
        "outage",
        "outage",
        "changed",
    ]


def test_a_soft_404_that_shows_its_url_is_hidden_too(cli, serve):
    def missing(asked):
        return doc("Hoppla", f"<p>Für {asked.path} haben wir leider nichts.</p>")

    site = serve(shop(2, "/old-offer", "/staff/2019") | {"*": missing, "/sitemap.xml": missing})
    assert cli.crawl(site.url).summary["warnings"] == {"soft_404": 2}


def test_pages_about_errors_and_logins_are_pages(cli, serve):
    pages = {
        "/help/404": doc("What a 404 Not Found means", about("errors") * 8),
        "/news": doc("Scheduled maintenance on Sunday", "<p>The shop opens at noon.</p>"),
        "/rooms/404": html("404"),
        "/hours": doc(
            "Hours", f"<p>Monday to Friday from 9:00 to 17:00, and never on Sunday.</p>{LOGIN}"
        ),
        "/photos": doc("Photos", f'<div class="modal">{LOGIN}</div>'),
        "/fix": html("Printer not found"),
        "/p": html("Page 404"),
        "/club": doc("Club", about("members") * 3 + LOGIN),
    }
    site = serve(shop(1, *pages) | pages)
    assert cli.crawl(site.url).counts == {"new": 10}


def test_a_login_page_is_skipped_and_a_redirect_to_it_warns(cli, serve):
    site = serve(shop(1, "/login") | {"/login": doc("Sign in", LOGIN)})
    report = cli.crawl(site.url)
    assert (report.verdicts["/login"], report.summary["warnings"]) == ("login_wall", {})
    site.routes |= {"/": moved("/login")}
    report = cli.crawl(site.url)
    assert report.summary["warnings"] == {"blocked": 1}


def test_a_soft_404_is_known_by_the_answer_to_a_url_that_cannot_exist(cli, serve):
    cli.processes = True
    site = serve(shop(3, "/old", "/older") | {"*": MISSING, "/sitemap.xml": MISSING})
    assert cli.crawl(site.url).summary["warnings"] == {"soft_404": 2}
    assert sorted(exported(cli, site)) == ["/", "/kayaks", "/paddles", "/tents"]
    assert "cannot exist" in why(cli, site, "/old")["detail"]
    del site.routes["/tents"]
    outcomes = [cli.crawl(site.url).rows["/tents"].outcome for _ in range(3)]
    assert outcomes == ["failed", "failed", "removed"]
    assert sorted(found(cli, site, "mend")) == ["/kayaks", "/paddles"]
    cli.crawl(site.url, "--always-fetch", "/old")
    assert "/old" in exported(cli, site)


def test_a_deleted_page_that_says_so_is_removed(cli, serve):
    site = serve(shop(3))
    cli.crawl(site.url)
    site.routes["/tents"] = doc("Page not found", "<p>Nothing lives at /tents.</p>")
    row = cli.crawl(site.url).rows["/tents"]
    assert (row.outcome, row.reason) == ("removed", "soft_404")


def test_one_dead_link_is_checked_by_a_probe_even_when_the_limit_is_reached(cli, serve):
    def missing(asked):
        return doc("Not found", f"<p>We have no {asked.path} here.</p>")

    site = serve(shop(3) | {"/": html("Shop", "/gone", "/kayaks", "/tents"), "*": missing})
    report = cli.crawl(site.url, "--max-pages", "3")
    assert report.verdicts == {"/": "new", "/gone": "soft_404", "/kayaks": "new"}
    assert len(site.fetched) == 4


def test_a_temporary_redirect_to_an_error_removes_a_page_once_three_executions_agree(cli, serve):
    site = serve(shop(3))
    cli.crawl(site.url)
    site.routes |= {"/tents": moved("/error"), "/error": Says("No", 404)}
    stored = []
    for _ in range(3):
        cli.crawl(site.url)
        stored.append(cli.page(site.origin + "/tents").body is not None)
    assert stored == [True, True, False]


def test_the_page_that_a_whole_site_redirects_to_is_no_content(cli, serve):
    cli.processes = True
    site = serve(shop(4))
    cli.crawl(site.url)
    before = exported(cli, site)
    site.routes = {"*": moved("/huolto"), "/huolto": CLOSED}
    assert cli.crawl(site.url).summary["warnings"] == {"blocked": 1}
    assert exported(cli, site) == before
