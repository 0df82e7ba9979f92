"""The pure rules for logins, traps and removal."""

from datetime import UTC, datetime
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.extract.forms import login_form
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import TaskRow
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.logins import OwnOrigins, is_login_page, is_logout
from crawlerproj.core.policy.removal import Missed, guard
from crawlerproj.core.policy.traps import trap_ahead
from crawlerproj.core.policy.urls import normalize
from crawlerproj.stores.frontier.messages import pack_task, unpack_task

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


def test_a_segment_may_repeat_three_times_and_a_start_url_any_number():
    assert trap_ahead(Task(SITE + "/a/b/a/b/a/b?a/a", 1)) is None
    assert trap_ahead(Task(SITE + "/a/b/a/b/a/b/a", 1)).reason == "trap"
    assert trap_ahead(Task(SITE + "/0/0/0/0", 0)) is None
    assert trap_ahead(Task(SITE + "/?id=1&id=2&id=3&id=4&next=%2Fa%3Fb%3D1", 1)) is None
    for query in ("s=a&s=d&s=a&s=a&s=a", "n=/a%3Fn%3D/b%253Fn%253D/a%25253Fn%25253D/"):
        assert trap_ahead(Task(f"{SITE}/?{query}", 1)).reason == "trap"
    assert normalize(SITE + "/(S(lit3py55t21z5v55vlm25s55))/a.aspx") == SITE + "/a.aspx"


@given(st.sampled_from(Kind), st.lists(st.sampled_from(["dns", "http_503"]), max_size=30))
def test_a_task_survives_the_frontier(kind, reasons):
    task = Task(SITE + "/a", 2, SITE + "/", attempts=len(reasons), kind=kind, trap_state="3.ab.cd")
    for at, reason in enumerate(reasons):
        task.note_failure(reason, at)
    back = unpack_task(f"2 {task.attempts}{task.failures} 0 {pack_task(task)}")
    assert back == task and [reason for _, reason in back.earlier_attempts()] == reasons[-20:]


def gone(count, held_in=()):
    now = datetime.now(UTC)
    row = TaskRow(SITE + "/", Outcome.FAILED, "http_404", *[None] * 3, 1, 1, *[None] * 5, now)
    return [Missed(row, 0, held_in=held_in)] * count


@given(st.integers(0, 40), st.integers(0, 40))
def test_the_guard_holds_ten_or_more_that_are_over_half(going, staying):
    removed, held = guard(gone(going), {"a.test": going + staying}, 5)
    assert len(held) == (going if going >= 10 and going > staying else 0) == going - len(removed)


@pytest.mark.parametrize(("held_in", "goes"), [((4,), False), ((2, 4), False), ((3, 4, 5), True)])
def test_only_executions_in_a_row_agree(held_in, goes):
    assert bool(guard(gone(10, held_in), {"a.test": 10}, 5)[0]) == goes
