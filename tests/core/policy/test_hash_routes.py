import pytest

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.missing_views import verdict_on_view
from crawlerproj.core.extract.page_view import view_of
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.core.policy.scope import Refusal, Scope

APP = "http://a.test/app"


@pytest.mark.parametrize(
    ("href", "route"),
    [
        ("#/a/b", "#/a/b"),
        ("/x?y#!a ", "#!a"),
        ("#!/a?n=1&utm_source=x#top", "#!/a?n=1"),
        ("#/%7ea/../ü b", "#/%C3%BC%20b"),
        ("#/?page=2", "#/?page=2"),
        *((href, "") for href in ("#a/b", "#/", "#!", "#!/", "#/?", "#/?gclid=1", "/a")),
    ],
)
def test_a_route_has_one_spelling(href, route):
    assert route_in(href) == route
    assert route_in(route) == route


def read(body, route="", **options):
    return read_html(body.encode(), APP + route, "text/html", **options)


def test_a_parameter_that_names_a_heading_is_an_anchor():
    body = '<h2 id="use"><a href="#/a?id=use">Use</a></h2><a href="#/b?id=top&n=2"></a>'
    assert read(body, "#/a").links == [APP]
    assert read(body, "#/a", with_routes=True).links == [APP, f"{APP}#/a", f"{APP}#/b?n=2"]
    items = '<h1 id="oak"><a href="#/item?id=oak">Oak</a></h1><a href="#/item?id=elm"></a>'
    assert f"{APP}#/item?id=elm" in read(items, "#/item?id=oak", with_routes=True).links


def test_a_route_is_not_a_copy_of_its_document():
    assert read('<link rel=canonical href="/app">', "#/a").canonical_url is None
    assert read('<link rel=canonical href="#/b">', "#/a").canonical_url == f"{APP}#/b"


def test_a_sidebar_of_routes_is_no_part_of_the_page():
    def view(route):
        menu = f'<aside><ul><li><a href="#/a">A</a><li><a href="#/{route}">{route}</a></ul></aside>'
        return view_of(read(f"<main>{menu}<p>{'Oil the sprocket. ' * 9}</p></main>").tree)

    assert view("old") == view("new")


def test_the_scope_judges_both_the_document_and_the_route():
    def refusal(target, **options):
        return Scope(Options(strategy="sub", **options), [APP]).refusal(APP + target, 1)

    assert refusal("#/a") is None
    assert refusal("-old#/a") is Refusal.OUT_OF_SCOPE
    assert refusal("#/a", render="never") is Refusal.EXCLUDED
    assert refusal("#/a", exclude=["*#/a"]) is Refusal.EXCLUDED
    assert refusal("/x#/a", exclude=["/app/x"]) is Refusal.EXCLUDED
    login = {"render": "auto", "auth": {"type": "bearer", "token_env": "TOKEN"}}
    assert refusal("#/orders/12", **login) is None
    assert refusal("?v=1#/orders/12/delete", **login) is Refusal.ACTION
    assert refusal("#!logout", **login) is Refusal.EXCLUDED
    marked = read('<a href="#/a" data-confirm=x>A</a>', with_routes=True, with_actions=True)
    assert f"{APP}#/a" not in marked.links
    dropping = Scope(Options(drop_params=["x"]), [APP])
    assert dropping.identity(f"{APP}?x=1#/a?x=2&y=3") == f"{APP}#/a?y=3"


@pytest.mark.parametrize(
    ("shown", "statuses", "reason"),
    [
        ("<h1>404 - Not found</h1>", {"/guide/care.md": 404, "/menu.md": 200}, "http_404"),
        ('<div id="app"></div><script src=a.js></script>', {"/api?p=care": 410}, "http_410"),
        ("<h1>Not found</h1>", {"/de/care.md": 404, "/care.md": 403}, "http_403"),
        ("<h1>Care</h1><p>Oil it.</p>", {"/comments/care": 404}, None),
        ("<h1>Error 404 explained</h1>", {"/de/care.md": 404, "/care.md": 200}, None),
        ("<h1>Error 404 explained</h1>", {"/menu.md": 404}, None),
    ],
)
def test_a_view_fails_only_if_its_own_data_did_and_it_shows_nothing(shown, statuses, reason):
    answers = {f"http://a.test{path}": status for path, status in statuses.items()}
    verdict = verdict_on_view(f"{APP}#/guide/care", shown.encode(), answers)
    assert (verdict and verdict.reason) == reason
