import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract import flattening, inline_runs
from crawlerproj.core.extract.flattening import flattened
from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.parse_cost import _CostEstimator, is_safe_to_parse

URL = "http://a.test/"


def numbered(form, count):
    return b"".join(form % number for number in range(count))


EXTREME = {
    "deep": b"<div>" * 20_000,
    "deep, with end tags that close nothing": b"<span><div></span><!--</div>--></x>" * 8000,
    "deep, with end tags in false comments": b"<div><!</div><div><?</div>" * 10_000,
    "text that grows behind a false script": b"<!--<script>-->"
    + b"x" * 200_000
    + b"<td a=1>more text" * 2000,
    "deep through forms": b"<form><div></form>" * 10_000,
    "many elements": b"<br>" * 400_001,
    "formatting copied into each paragraph": numbered(b"<p><font id=%d>x", 2000),
    "a heavy link copied": b"<p><a " + numbered(b"a%d ", 900) + b">" + b"<p>x" * 2000,
    "many attributes": b"<br " + numbered(b'a%d=">" ', 10_000) + b">",
    "text that grows around ignored tags": b"x" * 200_000 + b"<td a=1>more text" * 2000,
    "text that grows outside cells": b"<table>" + b"x" * 200_000 + b"<tr a=1>more text" * 2000,
    "tidy, but far down": b"<div>" * 5000 + b"<span>x</span>" * 30_000,
    "tidy, but heavy": b"<p>" + b'<em id="" style="" class="" title="">x</em>x' * 110_000,
    "formatting copied into tidy items": b"<ul><li>"
    + numbered(b"<font id=%d>", 300)
    + b"<li><span>x</span></li>" * 8000,
    "many names": numbered(b"</t%d>", 21_000),
}
ORDINARY = {
    "big": b"<table>" + b'<tr><td class="a"><a href="/"><b>x</b></a><td><svg><g/></svg>' * 3000,
    "sloppy list": b"<ul>" + b"<li><font size=2>x<p>y" * 8000,
    "sloppy table": b"<table>" + numbered(b"<tr><td><div><font id=%d>x", 6000),
    "long scripts": b"<script>" + b"a<b;" * 4000 + b"x" * 900_000 + b"</script>" + b"<input>" * 900,
    "options": b"<select>" + b"<option>x" * 1000,
    "markup in a script": b"<script>" + b"<div>" * 20_000 + b"</script>",
}


@pytest.mark.parametrize("name", EXTREME)
def test_an_extreme_page_is_flattened(name):
    tree = parse(b"<title>T</title><h1>first</h1>" + EXTREME[name] + b" <a href=/z>last</a>")
    assert tree.css_first("h1") is None and tree.css("body > a")[-1].attrs["href"] == "/z"
    words = tree.body.text().split()
    assert (words[:2], words[-1]) == (["T", "first"], "last")


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_page_is_parsed_as_it_is(name):
    assert parse(ORDINARY[name]).html == LexborHTMLParser(ORDINARY[name]).html


def test_flattening_keeps_the_facts_of_a_page():
    page = b"""<html lang=de><title>A <b></title><base href=/b/><link rel=canonical href=c>
    <meta name=robots content='noindex'><noscript><meta http-equiv=refresh content=0;n></noscript>
    <script>"<a href=no>"</script><!-- <a href=no> --><p title="<a href=no>">1 < 2
    <A class=x HREF = "a?b&amp;c>">a</a><map><area href=area></map><iframe src=f></iframe>"""
    facts = read_html(flattened(page), URL, None)
    assert facts == read_html(page, URL, None) and len(facts.links) == 3
    assert read_html(flattened(b"<frameset><frame src=f>"), URL, None).links == [URL + "f"]


def test_text_outlasts_the_limit_on_links(monkeypatch):
    monkeypatch.setattr(flattening, "_MOST_STEPS", 1)
    assert flattened(b"<a href=1>a<a href=2>b") == b"<body><a href=1></a>a b"


@pytest.mark.parametrize(
    "start", [b"<svg><style/></svg>", b"<title><script></title>", b"<textarea><!--</textarea>"]
)
def test_what_only_looks_like_a_script_or_a_comment_hides_no_copied_text(start):
    assert not is_safe_to_parse(start + (b"x" * 100 + b"<tr a=1>") * 5000)


SCRAPS = [b"<a ", b"<b ", b"<meta "]
SCRAPS += b"""< > / " = href= <!-- --> <p> </p> </b> <table> <td> </table> <svg> <title> <li>
<script> </script> <noscript> </noscript> <form> </form> <select> <template>""".split()


@given(st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=3), max_size=30).map(b"".join))
def test_no_bytes_break_the_parser(page):
    assert parse(page).root.tag == "html"
    assert is_safe_to_parse(page * 3 + b"<!--" + b"<" * 21_000)  # This forces a cost estimate.
    assert not parse(flattened(page)).css("body > * > * > *, p, table")


TIDY = [b"<span>x</span>", b'<a href="/"><code><span class="a">x</span></code></a>', b"x", b"x >"]
TIDY += [b'<li id="a"><em>x</em> </li>', b"<ul>", b"<a>", b"<em>", b"<div>", b"</div>", b"<tr>"]


@given(st.lists(st.sampled_from(TIDY) | st.sampled_from(SCRAPS), max_size=40).map(b"".join))
def test_inline_runs_cost_no_less_than_their_tags_and_leave_the_same_open(page):
    in_runs, tag_by_tag = _CostEstimator(), _CostEstimator()
    in_runs.fits(b"<div>" + page)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inline_runs, "NAMES", ())
        tag_by_tag.fits(b"<div>" + page)
    assert (in_runs.open, in_runs.dangling_bytes) == (tag_by_tag.open, tag_by_tag.dangling_bytes)
    assert in_runs.bytes >= tag_by_tag.bytes
