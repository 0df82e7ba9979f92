import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import name_for, normalize, site_of, start_url

BASE = "http://a.test/x/y?q"


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("z#part", "http://a.test/x/z"),
        ("HTTP://A.TEST:80/%61/../%7eb/./C/", "http://a.test/~b/C/"),
        ("/AC%2fDC/%252F", "http://a.test/AC%2FDC/%252F"),
        (" /c\n/d ", "http://a.test/c/d"),
        ("\\\\b.test\\p", "http://b.test/p"),
        ("//user:secret@b.test/", "http://b.test/"),
        ("/p?b=2&a=1&flag", "http://a.test/p?b=2&a=1&flag"),
        ("/p?utm_source=x&id=1&gclid=y", "http://a.test/p?id=1"),
        ("/p?utm_source=x", "http://a.test/p"),
        ("/p;jsessionid=0123456789ABCDEF01?PHPSESSID=0123456789abcdef", "http://a.test/p"),
        ("/story?sid=42&sessionid=7", "http://a.test/story?sid=42&sessionid=7"),
        ("http://bücher.test/é", "http://xn--bcher-kva.test/%C3%A9"),
        ("mailto:a@b.test", None),
        ("javascript:void(0)", None),
        ("http://[unfinished", None),
    ],
)
def test_a_link_has_one_identity(href, url):
    assert normalize(href, BASE) == url


PIECES = [
    "%",
    "%2e",
    "%25",
    "%41",
    "4",
    "1",
    ".",
    "/",
    "?",
    "&",
    "#",
    " ",
    "é",
    "utm_a=1",
    ";jsessionid=" + "a" * 16,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=10).map("".join))
def test_normalizing_twice_changes_nothing_and_leaves_no_space(href):
    if url := normalize(href, BASE):
        assert normalize(url) == url
        assert url.isascii() and url.isprintable() and " " not in url


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "https://example.com/"),
        (" Example.com/Docs?a=b:c ", "https://example.com/Docs?a=b:c"),
        ("//example.com/a", "https://example.com/a"),
        ("example.com:443", "https://example.com/"),
        ("example.com:8080/a", "http://example.com:8080/a"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1", "http://127.0.0.1/"),
        ("[::1]:81", "http://[::1]:81/"),
    ],
)
def test_a_start_url_needs_no_scheme(typed, url):
    assert start_url(typed) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("ftp://a.test/", "not ftp"),
        ("file:///etc/hosts", "not file"),
        ("http://", "not a valid URL"),
        ("", "not a valid URL"),
        ("two words", "not a valid URL"),
        ("http://a.test:99999/", "not a valid URL"),
        ("a..test", "not a valid URL"),
        ("./pages.txt", "a path"),
        ("https://ada:s3cret@a.test/", "password"),
        ("ada:s3cret@a.test/", "password"),
        ("ada:s3cret/x@a.test", "password"),
        ("//ada:s3cret@a.test", "password"),
        ("ftp://ada:s3cret too@a.test", "not ftp"),
        ("a.test/" + "x" * 3000, "longer than"),
    ],
)
def test_a_bad_start_url_is_refused_with_its_cause(typed, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        start_url(typed)
    assert "s3cret" not in str(refusal.value)


def test_a_site_is_a_host_name_whatever_the_scheme_or_port():
    assert {site_of(u) for u in ("http://a.test/", "https://a.test:8443/", "http://a.test./")} == {
        "a.test"
    }
    assert site_of("http://[::1]:80/") == site_of("http://[::1]/") == "[::1]"


def test_a_default_name_comes_from_host_and_path():
    assert name_for("https://www.example.com/Help/FAQ/index.html?x=1") == "example.com-help-faq"
    assert len(name_for("https://example.com/" + "long/" * 40)) <= 64


@pytest.mark.parametrize(
    ("strategy", "start", "url", "inside"),
    [
        ("sub", "http://a.test/docs", "http://a.test/docs/a", True),
        ("sub", "http://a.test/docs", "http://a.test/docs?page=2", True),
        ("sub", "http://a.test/docs", "http://a.test/docs-old", False),
        ("sub", "http://a.test/docs/", "http://a.test/", False),
        ("sub", "http://a.test/docs/index.html", "http://a.test/docs/b.html", True),
        ("sub", "http://a.test/docs/", "https://www.a.test/docs/a", True),
        ("sub", "http://a.test/", "http://a.test:81/", False),
        ("all", "http://www.a.test/docs/", "https://a.test:81/x", True),
        ("all", "http://a.test/", "http://blog.a.test/", False),
        ("all", "http://a.test/", "http://a.test.evil.test/", False),
        ("specific", "http://a.test/", "http://a.test/a", False),
    ],
)
def test_each_strategy_has_its_scope(strategy, start, url, inside):
    refusal = Scope(Options(strategy=strategy), [start]).refusal(url, 1)
    assert refusal == (None if inside else "out_of_scope")


def test_globs_match_path_and_query_and_spare_start_urls_only_from_include():
    options = Options(include=["/b*", "/café"], exclude=["*?sort=*", "*[x]"], max_depth=2)
    scope = Scope(options, ["http://a.test/"])
    expected = {
        ("/", 0): None,
        ("/?sort=1", 0): "excluded",
        ("/a", 1): "excluded",
        ("/b/c/d", 1): None,
        ("/b/resort=1", 1): None,
        ("/bx", 1): None,
        ("/b?sort=up", 1): "excluded",
        ("/caf%C3%A9", 2): None,
        ("/b", 3): "max_depth",
    }
    assert {(p, d): scope.refusal("http://a.test" + p, d) for p, d in expected} == expected
