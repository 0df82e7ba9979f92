import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.extract import sitemap_parser, streams
from crawlerproj.core.extract.sitemap_parser import Sitemap, is_feed_or_sitemap, read_sitemap
from crawlerproj.core.policy.urls import normalize

SITE = "http://a.test/"
SAMPLES = Path(__file__).parents[4] / "shared/public-data/sitemaps"


def read(body):
    return read_sitemap(body if isinstance(body, bytes) else body.encode(), SITE + "sitemap.xml")


def urlset(*locs):
    return "<urlset>" + "".join(f"<url><loc>{loc}</loc></url>" for loc in locs) + "</urlset>"


def pages(*paths, problem=None):
    return Sitemap([f"{SITE}{path}" for path in paths], problem=problem)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the shared sample sitemaps are absent")
def test_the_samples_of_crawler_commons():
    expected = json.loads((SAMPLES / "expected_counts.json").read_text())
    found = {name: read((SAMPLES / name).read_bytes()) for name in expected}
    assert {name: len(s.urls + s.sitemaps) for name, s in found.items()} == expected
    assert not any(s.problem for s in found.values())


@pytest.mark.parametrize(
    ("loc", "path"),
    [
        ("\n  http://a.test/long\n   -name \n", "long-name"),
        ("//a.test/a b#part", "a%20b"),
        ("?a=1&copy=2&region;&amp;b=&#x41;&#66;", "sitemap.xml?a=1&copy=2&region;&b=AB"),
        (" <![CDATA[/a?b&amp;c]]><!-- </loc> -->d", "a?b&amp;cd"),
        ("caf&eacute;?utm_source=map", "caf%C3%A9"),
    ],
)
def test_a_loc_as_people_write_it(loc, path):
    assert read(urlset(loc, "", "mailto:a@a.test", loc)) == pages(path)


@pytest.mark.parametrize(
    "body",
    [
        urlset("é").encode("utf-8-sig"),
        urlset("é").encode("utf-16"),
        urlset("é").encode("utf-16-be"),
        urlset("é").encode("cp1252"),
        ('<?xml version="1.0" encoding="macintosh"?>' + urlset("é")).encode("mac-roman"),
        "<br />\n<b>Warning</b>: oops<br />\n<?xml version='1.0'?><!-- <html> -->" + urlset("é"),
        '<S:UrlSet xmlns:S="x"><S:URL><S:Loc >é</S:Loc></S:URL></S:UrlSet>',
        "<urlset><!-- <url><loc>old</loc></url> --><url><i:image><i:loc>i</i:loc></i:image>"
        '<video:loc>v</video:loc><xhtml:link href="de"/><loc>é</loc></url></urlset>',
        gzip.compress(gzip.compress(urlset("é").encode())) + b"\n",
        gzip.compress(b"<urlset><url><lo") + gzip.compress("c>é</loc></url></urlset>".encode()),
        "\ufeff# Pages\r\n\r\n http://a.test/é \rnot a URL",
        "<rss><channel><link>/</link><item><guid>http://a.test/1</guid><atom:link rel='self' "
        "href='s'/><link>é</link></item><item><guid>7</guid></item></channel></rss>",
        "<rss><item><link/><guid>http://a.test/é</guid></item></rss>",
        "<rdf:RDF><channel><link>/</link></channel><item><link>é</link></item></rdf:RDF>",
        "<feed xml:base='/a/b/'><link href='/'/><entry><source><link href='s'/></source>"
        "<link rel='edit' href='e'/><link href='../../é'/></entry></feed>",
    ],
    ids=lambda body: repr(body[-24:]) if body[0] != 0x1F else "gzip",
)
def test_every_kind_is_known_by_its_content(body):
    assert read(body) == pages("%C3%A9")


def test_an_index_lists_sitemaps():
    index = "<sitemapindex><sitemap><loc>1.xml</loc></sitemap></sitemapindex>"
    assert read(index) == Sitemap(sitemaps=[SITE + "1.xml"])
    assert read("<urlset/>") == Sitemap()
    assert is_feed_or_sitemap(index[:20].encode("utf-16"))


@pytest.mark.parametrize(
    "body",
    ["", "Not found", f"<html>\n{SITE}\n{urlset('a')}", f"<p>\n{SITE}\n", "<rdf:RDF></rdf:RDF>"],
)
def test_other_things_are_no_sitemap(body):
    assert read(body) is None and not is_feed_or_sitemap(body.encode())


def test_declared_entities_are_not_expanded():
    assert read('<!DOCTYPE urlset [<!ENTITY big "text">]>' + urlset("&big;")) == pages("&big;")


def test_what_comes_before_damage_is_kept():
    assert read(urlset("a", "bcd")[:-23]) == pages("a", problem="it is cut short")
    packed = gzip.compress(f"{SITE}a\n{SITE}bcd".encode(), 0)
    assert read(packed[:-9]) == pages("a", problem="its gzip data is cut short")
    assert read(packed[:-8] + bytes(8)) == pages("a", problem="its gzip data is damaged")


def test_what_comes_before_a_limit_is_kept(monkeypatch):
    monkeypatch.setattr(sitemap_parser, "MOST_SITEMAP_URLS", 2)
    assert read(urlset(1, 2, 1)) == pages(1, 2)
    assert read(urlset(1, 2, 3)) == pages(1, 2, problem="it lists more than 2 URLs")
    monkeypatch.setattr(sitemap_parser, "MOST_SITEMAP_BYTES", 1000)
    bomb = gzip.compress(urlset(1, " " * 100_000 + "2").encode())
    assert read(bomb) == pages(1, problem="it is larger than 1,000 bytes")


@pytest.mark.parametrize("piece_bytes", [101, 997, 40_001])
def test_the_size_of_the_pieces_makes_no_difference(monkeypatch, piece_bytes):
    monkeypatch.setattr(streams, "_PIECE_BYTES", piece_bytes)
    hidden = urlset("no") * 2000
    body = f"{urlset(*range(1500))}<!--{hidden}--><![CDATA[{hidden}]]>{urlset('z')}"
    assert read(body) == pages(*range(1500), "z")
    assert read("\n".join(pages(*range(1500)).urls)) == pages(*range(1500))


STARTS = [b"", b"<urlset><loc>", b"<rss><item>", b"<feed><entry><link href='", b"\xff\xfe"]
SCRAPS = b"""<loc> </loc> <link> <guid> </item> <![CDATA[ ]]> <!-- --> &#xD800; &#0; & '> http://a/
\x1f\x8b \xed\xa0\x80 <url>""".split()


@given(
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=6), max_size=12).map(b"".join),
    st.none() | st.integers(0, 80),
)
def test_no_bytes_break_the_sitemap_reader(start, rest, gzip_cut):
    body = start + rest
    if gzip_cut is not None:
        body = gzip.compress(body, mtime=0)[:gzip_cut] + rest
    sitemap = read(body)
    assert sitemap is not None or not is_feed_or_sitemap(body)
    assert all(normalize(url) == url for url in (sitemap.urls if sitemap else []))
