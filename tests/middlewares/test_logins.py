import base64
import gzip
import signal
import uuid
from urllib.parse import parse_qsl

import pytest

from crawlerproj.control.operations.operator_files import read_crawlers_file
from tests.support.servers import wait_until
from tests.support.site import Says, html, moved, tree

PASSWORD = "s3crét pass"
FORM = (
    '<title>Sign in</title><form action="/search"><input name="q"></form>'
    '<form method="post"><input type="hidden" name="csrf" value="t&amp;1">'
    '<input type="email" name="mail"><input type="password" name="pw"></form>'
)


def save(cli, site, auth, more=""):
    cli.env["SECRET"] = PASSWORD
    path = cli.folder / "crawler.toml"
    table = f'name = "{cli.name}"\nurls = ["{site.url}"]\nrate = 0\n{more}\n[crawler.auth]\n{auth}'
    path.write_text(f"[[crawler]]\n{table}")
    cli.backends.records.crawlers.save_all(read_crawlers_file(path, "default"))


def run(cli):
    return cli.report(cli.start("run", cli.name, "--json"))


def members_site(serve, pages, *, visits, expired):
    left = {}

    def login(asked):
        if asked.method == "GET" or "pre=1" not in asked.headers.get("cookie", ""):
            return Says(FORM, headers={"Set-Cookie": "pre=1"})
        if dict(parse_qsl(asked.body.decode())) != {"csrf": "t&1", "mail": "ada", "pw": PASSWORD}:
            return "<p>Wrong password.</p>" + FORM
        left[session := f"sid={uuid.uuid4().hex}"] = visits
        return moved("/welcome", 303, **{"Set-Cookie": session})

    def member(asked):
        for session in asked.headers.get("cookie", "").split("; "):
            if left.get(session) and asked.path in pages:
                left[session] -= 1
                return pages[asked.path]
        return expired

    site = serve({"*": member, "/login": login, "/welcome": html("Welcome")})
    auth = f'type = "form"\nlogin_url = "{site.origin}/login"\nusername = "ada"\n'
    return site, auth + 'password_env = "SECRET"'


def posts(site):
    return sum(asked.method == "POST" for asked in site.log)


@pytest.mark.parametrize(
    "expired",
    [moved("/login?next=x"), Says(FORM), '<meta http-equiv=refresh content="0;/login">'],
    ids=["redirect", "inline", "refresh"],
)
def test_a_form_login_renews_itself_and_a_wrong_password_is_tried_once(cli, serve, expired):
    pages = tree(30)
    pages[
        "/"
    ].body += '<a href="/staff">A</a><a href="/users/sign_out">X</a><a href="/bye">Log out</a>'
    site, auth = members_site(serve, pages, visits=7, expired=expired)
    save(cli, site, auth, "connections = 4")
    report = run(cli)
    assert report.verdicts == dict.fromkeys(pages, "new") | {"/staff": "login"}
    assert site.counts["/users/sign_out"] == site.counts["/bye"] == 0 and 5 <= posts(site) <= 8

    site.log.clear()
    cli.env["SECRET"] = "wrong"
    report = run(cli)
    assert (report.code, report.verdicts) == (1, dict.fromkeys(pages, "login"))
    assert (posts(site), site.fetched) == (1, ["/login"] * 2)
    assert cli.page(site.origin + "/7").content.title == "Page 7"


def test_requests_that_are_under_way_when_a_session_ends_share_one_login(cli, serve):
    pages = tree(300)
    site, auth = members_site(serve, pages, visits=10, expired=moved("/login"))
    save(cli, site, auth, "connections = 8")
    assert run(cli).verdicts == dict.fromkeys(pages, "new")
    ended = [asked.headers["cookie"] for asked in site.log if asked.method == "POST"]
    assert len(ended) == len(set(ended)) >= 30


def test_public_pages_do_not_let_a_wrong_password_be_tried_again_and_again(cli, serve):
    links = [f"/{kind}{n}" for n in range(15) for kind in ("open", "closed")]

    def site_with(refusal):
        return serve(
            {
                "/": html("Home", *links),
                "*": lambda a: html("Open") if "open" in a.path else refusal,
            }
        )

    form, basic = site_with(moved("/login")), site_with(Says(status=401))
    form.routes["/login"] = lambda asked: (
        moved("/", **{"Set-Cookie": "flash=no"}) if asked.body else FORM
    )
    secrets = 'username = "ada"\npassword_env = "SECRET"'
    save(cli, form, f'type = "form"\nlogin_url = "{form.origin}/login"\n{secrets}')
    assert (run(cli).counts, posts(form)) == ({"new": 16, "failed": 15}, 2)
    save(cli, basic, f'type = "basic"\n{secrets}', "connections = 1")
    assert run(cli).counts["new"] == 16
    assert sum("closed" in r.path and "authorization" in r.headers for r in basic.log) == 3


def test_a_burst_of_refusals_tests_the_credentials_once(cli, serve):
    allowed = [f"/z{n}" for n in range(40)]
    pages = {"/": html("Home", *allowed[:20], *(f"/staff/{n}" for n in range(30)), *allowed[20:])}
    pages |= {path: html(path) for path in allowed}

    def guarded(asked):
        known = "authorization" in asked.headers and asked.path in pages
        return pages[asked.path] if known else Says(status=401)

    site = serve({"*": guarded})
    save(cli, site, 'type = "basic"\nusername = "ada"\npassword_env = "SECRET"', "connections = 8")
    assert run(cli).counts == {"new": 41, "failed": 30}
    assert sum("authorization" not in asked.headers for asked in site.log) == 1


def test_short_sessions_that_end_in_a_403_lose_no_page(cli, serve):
    site, auth = members_site(serve, tree(40), visits=2, expired=Says(status=403))
    save(cli, site, auth, "connections = 8")
    assert run(cli).counts == {"new": 40}


def test_a_session_passes_to_the_next_worker(cli, serve):
    site, auth = members_site(serve, tree(40, after_s=0.05), visits=99, expired=moved("/login"))
    save(cli, site, auth)
    site.hold_after(30)
    first = cli.start("run", cli.name)
    wait_until(lambda: len(site.log) > 10, "some pages")
    first.process.send_signal(signal.SIGINT)
    wait_until(lambda: "Another Ctrl-C" in first.stderr, "it drains")
    site.release()
    assert first.wait().code == 130
    assert (run(cli).counts, posts(site)) == ({"new": 40}, 1)


def test_credentials_stay_on_their_origin_and_out_of_results(cli, serve):
    pair = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
    other, pages = serve({"/": html("Other")}), tree(20)
    neighbour = serve({"/n": html("Another port")}, host=(site := serve({})).host)
    pages["/"].body += html("", "/out", neighbour.origin + "/n", *(f"/staff/{n}" for n in range(9)))
    pages["/out"] = moved(other.url)

    def guarded(asked):
        known = (asked.headers.get("authorization"), asked.headers.get("x-key"))
        return (
            pages.get(asked.path, Says(status=401))
            if known == (f"Basic {pair}", "k1")
            else Says(status=401)
        )

    site.routes["*"], cli.env["KEY"] = guarded, "k1\n"
    auth = (
        'type = "basic"\nusername = "ada"\npassword_env = "SECRET"\nheaders_env = { X-Key = "KEY" }'
    )
    save(cli, site, auth, "any_site = true")
    report = run(cli)
    assert report.counts == {"new": 22, "redirected": 1, "failed": 9}
    assert not any({"authorization", "x-key"} & set(r.headers) for r in other.log + neighbour.log)
    stored = b"".join(gzip.decompress(pack.read_bytes()) for pack in cli.packs()).decode()
    assert pair not in stored + report.stderr + str(report.rows)

    site.log.clear()
    cli.env["SECRET"] = "wrong"
    report = cli.crawl(site.url, "--any-site")  # The command line keeps the saved login.
    assert (report.verdicts["/7"], len(site.requests())) == ("login", 3)

    del cli.env["SECRET"]
    done = cli.run("run", cli.name)
    assert (done.code, "SECRET is not set" in done.stderr) == (2, True)


def test_pages_behind_one_shared_cookie_page_all_get_through(cli, serve):
    def walled(asked):
        return html(asked.path) if "ok=1" in asked.headers.get("cookie", "") else moved("/gate")

    def gate(_):
        wait_until(lambda: {"/a", "/b", "/c"} <= set(site.fetched), "all come without the cookie")
        return Says(status=302, headers={"Location": "/a", "Set-Cookie": "ok=1"})

    site = serve({"/": html("Home", "/gate", "/a", "/b", "/c"), "/gate": gate, "*": walled})
    report = cli.crawl(site.url, "--connections", "4")
    assert report.verdicts == dict.fromkeys(["/", "/a", "/b", "/c"], "new") | {
        "/gate": "redirected"
    }


BUTTONS = (
    '<a href="/help/delete-your-account">Help</a><a href="/post?id=4&_wpnonce=5f2a9c01bd">A</a>'
    '<a href="/orders/12/cancel">B</a><a href="/x/1" data-method="delete">C</a>'
    '<a href="/x/2" onclick="return confirm()">D</a><a href="/admin/">E</a><a href="/go">F</a>'
)
BEARER = 'type = "bearer"\ntoken_env = "SECRET"\n'


def site_with_buttons(serve):
    def home(asked):
        unchanged = asked.headers.get("if-none-match") == '"1"'
        return Says(status=304) if unchanged else Says(BUTTONS, headers={"ETag": '"1"'})

    return serve({"/": home, "/go": moved("/orders/13/cancel"), "*": lambda a: html(a.path)})


def test_a_logged_in_crawl_requests_no_link_that_acts_unless_it_is_allowed(cli, serve):
    site = site_with_buttons(serve)
    save(cli, site, BEARER)
    run(cli)
    assert site.fetched == ["/", "/go", "/help/delete-your-account"]
    for path, rule in {
        "/post?id=4&_wpnonce=5f2a9c01bd": "one-time token _wpnonce",
        "/orders/13/cancel": "cancel of its path",
        "/x/1": "data-method",
        "/x/2": "confirmation",
        "/admin/": "administration area /admin",
    }.items():
        (why,) = cli.run("why", cli.name, site.origin + path, "--json").json
        assert (why["reason"], why["link_count"]) == ("action", 1)
        assert rule in why["detail"] and "allow_links" in why["detail"]

    site.log.clear()
    save(cli, site, BEARER + 'allow_links = ["/x/1", "/admin/*"]')
    assert run(cli).rows["/"].status == 304
    assert site.fetched == ["/", "/admin/", "/go", "/help/delete-your-account", "/x/1"]


def test_links_and_pages_that_were_stored_without_a_login_are_not_requested_with_one(cli, serve):
    site = site_with_buttons(serve)
    assert cli.crawl(site.url).counts == {"new": 8, "redirected": 1}
    site.log.clear()
    save(cli, site, BEARER)
    assert run(cli).verdicts["/x/2"] == "action"
    assert site.fetched == ["/", "/go", "/help/delete-your-account"]


def test_neither_an_image_nor_its_redirect_presses_a_button(cli, serve):
    sources = ["/posts/4/delete", "/logout", "/avatar", "/x/1", "/icons/delete.png"]
    home = BUTTONS + "".join(f'<img src="{source}">' for source in sources)
    site = serve({"/": home, "/avatar": moved("/posts/5/delete"), "*": lambda a: html(a.path)})
    save(cli, site, BEARER, 'images = true\nstrategy = "specific"')
    run(cli)
    assert site.fetched == ["/", "/avatar", "/icons/delete.png"]


def test_a_crawl_without_credentials_fills_no_cart_unless_it_is_told_to(cli, serve):
    home = html("Shop", "/cart", "/?add-to-cart=4", "/wishlist/add/4", "/offer")
    site = serve({"/": home, "/offer": moved("/cart/add?id=5"), "*": lambda a: html(a.path)})
    cli.crawl(site.url)
    assert site.fetched == ["/", "/cart", "/offer"]
    (why,) = cli.run("why", cli.name, site.origin + "/wishlist/add/4", "--json").json
    assert why["reason"] == "action" and "always_fetch" in why["detail"]

    site.log.clear()
    cli.crawl(site.url, "--always-fetch", "/wishlist/*")
    assert site.fetched == ["/", "/cart", "/offer", "/wishlist/add/4"]
