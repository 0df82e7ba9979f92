"""Where credentials may go, how a login form is filled, and how an `auth` table is checked."""

from urllib.parse import parse_qsl

import pytest

from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.extract.forms import login_form
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.policy.logins import OwnOrigins, is_login_page, is_logout

SITE = "https://a.test"


def test_credentials_never_go_to_a_weaker_or_another_origin():
    own = OwnOrigins(["https://a.test/x", "http://www.b.test/"])
    assert all(url in own for url in ["https://www.a.test/", "https://b.test/", "http://b.test/"])
    others = ["http://a.test/", "https://a.test:8443/", "https://x.a.test/", "https://a.test.c/"]
    assert not any(url in own for url in others)


def test_login_and_logout_urls():
    leaving = ["/logout", "/Account/LogOff", "/wp-login.php?action=logout&n=1", "/sign-out/"]
    assert all(is_logout(SITE + path) for path in leaving)
    assert not any(
        is_logout(SITE + path) for path in ["/blog/how-to-logout", "/logouts", "/signoffs"]
    )
    assert is_login_page(SITE + "/Login/?next=/a", SITE + "/login")
    assert not is_login_page(SITE + "/index.php?p=news", SITE + "/index.php?p=login")
    assert [is_login_page(f"{SITE}/?{q}=a", SITE + "/") for q in ("p", "next")] == [False, True]


def test_the_login_form_is_picked_and_filled_like_a_browser_would():
    page = """<base href="/app/"><form><input name=new><input type=password name=a>
        <input type=password name=b></form>
        <form method=POST action="in?x=1"><input type=hidden name=t value="é">
        <input name=Username><input name=company value=acme><input type=PASSWORD name=p>
        <input type=checkbox name=keep checked><input type=checkbox name=spam>
        <select name=lang><option>en<option selected value=de>German</select>
        <input name=off disabled><button name=go value=1>Go</button><button name=no>No</button>"""
    url, body = login_form(page.encode(), SITE + "/login", None).filled("ada", "a&b", {"otp": "7"})
    assert url == SITE + "/app/in?x=1"
    assert parse_qsl(body.decode()) == [
        *[("t", "é"), ("Username", "ada"), ("company", "acme"), ("p", "a&b")],
        *[("keep", "on"), ("lang", "de"), ("go", "1"), ("otp", "7")],
    ]


@pytest.mark.parametrize(
    ("auth", "message"),
    [
        ({"type": "basic", "username": "a", "password": "hunter 2"}, "password_env"),
        ({"type": "basic", "username": "a", "password_env": "hunter 2"}, "not its value"),
        ({"type": "form", "username": "a"}, "needs login_url and password_env"),
        ({"type": "bearer", "token_env": "T", "username": "a"}, "takes no username"),
        ({"type": "headers", "headers": {"Cookie": "hunter 2"}}, "headers_env"),
        ({"type": "headers", "headers": {"User-Agent": "x"}}, "not a header"),
        ({"type": "bearer", "token_evn": "hunter 2"}, "did you mean token_env"),
    ],
)
def test_a_mistake_in_auth_is_named_without_its_value(auth, message):
    with pytest.raises(BadInput, match=message) as caught:
        check_crawler([SITE], {"auth": auth}, brand="b", name="n", with_tables=True)
    assert "hunter" not in str(caught.value)
