import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.links import resolve_links
from crawlerproj.core.extract.media_types import declared_type, is_refused, sniffed_type
from crawlerproj.core.policy.urls import normalize

URL = "http://a.test/docs/page?x=1"


def read(body, content_type="text/html"):
    return read_html(body if isinstance(body, bytes) else body.encode(), URL, content_type)


def test_the_facts_of_a_page():
    facts = read(
        '<html lang="de-CH"><head><title> A \n &amp; B </title><base href="/shop/">'
        '<META NAME="Description" content="About it"><link rel="Canonical" href="c?utm_x=1">'
        '<meta name="robots" content="nofollow"><link rel="stylesheet" href="s.css"></head>'
        '<svg><title>Icon</title></svg><a href="a#1"></a><a href="a#2"></a><a name="n"></a>'
        '<a href="http://[bad"></a><iframe src="/frame"></iframe><map><area href="../area"></map>'
    )
    assert (facts.title, facts.description, facts.language) == ("A & B", "About it", "de-CH")
    assert (facts.canonical_url, facts.robots) == ("http://a.test/shop/c", ["nofollow"])
    assert facts.links == [f"http://a.test/{path}" for path in ("shop/a", "frame", "area")]


@pytest.mark.parametrize(
    ("body", "content_type", "title"),
    [
        ("\ufeff<title>é".encode(), "text/html; charset=latin1", "é"),
        ("<title>é".encode("utf-16"), "text/html", "é"),
        ('<meta charset="utf-8"><title>é'.encode("cp1252"), "TEXT/HTML; Charset=ISO-8859-1", "é"),
        ('<meta charset="koi8-r"><title>да'.encode("koi8-r"), "text/html; charset=nonsense", "да"),
        ('<!-- <meta charset="koi8-r"> --><title>é'.encode(), None, "é"),
        ('<meta charset="utf-16"><title>é'.encode(), None, "é"),
        ("<title>€".encode("cp1252"), None, "€"),
        (b"<title>cut</title><meta", None, "cut"),
    ],
)
def test_the_charset_is_found_in_a_browsers_order(body, content_type, title):
    assert read(body, content_type).title == title


def test_a_query_is_sent_in_the_pages_charset_and_a_path_in_utf8():
    facts = read('<a href="/é?q=é">'.encode("cp1252"))
    assert facts.links == ["http://a.test/%C3%A9?q=%E9"]


@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ('<meta content="0; URL=\'/next\'" http-equiv="Refresh">', "http://a.test/next"),
        ('<meta http-equiv="refresh" content="5,next">', "http://a.test/docs/next"),
        ('<noscript><meta http-equiv="refresh" content="0;url=/no-js"></noscript>', None),
        ('<meta http-equiv="refresh" content="10">', None),
        ('<meta http-equiv="refresh" content="5;url=page?x=1">', None),
        ('<meta http-equiv="refresh" content="1800;url=/logged-out">', None),
    ],
)
def test_a_meta_refresh_is_a_redirect_if_it_leads_away_soon(markup, target):
    assert read(markup).refreshes_to == target


@given(
    st.lists(
        st.sampled_from([*"/\\?#:. \t\na", "..", "http:", "https:", "//", "%2e"]), max_size=6
    ).map("".join)
)
def test_the_link_cache_resolves_as_the_full_base_would(href):
    url = normalize(href, URL)
    assert resolve_links([href], URL, "utf-8") == ([url] if url else [])


@given(
    st.sampled_from(["", "http://a.test", "http://a.test:81"]),
    st.lists(st.sampled_from([*"//..aB_~-", "b.html"]), max_size=7).map("".join),
    st.sampled_from(["/", "/x/y?z=/w", "/%7e%zz/y", "/%7e/", "/x;jsessionid=0123456789abcdef/y"]),
)
def test_plain_links_resolve_as_the_url_parser_would_have_it(origin, path, base):
    url = normalize(origin + path, "http://a.test" + base)
    assert resolve_links([origin + path], "http://a.test" + base, "utf-8") == ([url] if url else [])


SCRAPS = [
    b"<meta ",
    b"charset=",
    b"<a href=",
    b"<base href=",
    b'"',
    b">",
    b"<title>",
    b"replacement",
    b"x-user-defined",
    b"utf-16",
    b"http-equiv=refresh content=0;",
]


@given(st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=8), max_size=14).map(b"".join))
def test_no_bytes_break_the_html_reader(body):
    facts = read(body, None)
    assert all(normalize(link) == link for link in facts.links)
    assert (facts.title or "").encode().decode() == (facts.title or "")


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        ("text/html", b"Just words \x0b", "text/html"),
        (None, b" <!DOCTYPE HTML><p>", "text/html"),
        ("text/plain", b"<html> as an example", "text/plain"),
        ("application/octet-stream", b"%PDF-1.4\n\x00", "application/pdf"),
        ("application/pdf", b"<html><p>Please sign in", "text/html"),
        ("text/html", b"\x00\x00\x00\x18ftypmp42" + bytes(range(256)), None),
        ("application/zip", b"PK\x03\x04 notes.txt", None),
        ("application/json", b"{}", "application/json"),
    ],
)
def test_the_first_bytes_decide_the_type(header, body, expected):
    assert sniffed_type(declared_type(header), body) == expected


def test_media_is_refused_on_its_header():
    headers = ["Video/MP4; x=y", "image/png", "application/octet-stream", "text/html", None]
    assert [is_refused(declared_type(h)) for h in headers] == [True, True, False, False, False]
