import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.visible_text import text_lines, visible_text
from crawlerproj.processing.connectors import entities_of
from crawlerproj.processing.text.main_text import main_text
from crawlerproj.processing.text.markdown import main_markdown
from crawlerproj.processing.text.plain_text import plain_text
from crawlerproj.processing.text.storable import MOST_CHARACTERS

URL = "http://a.test/docs/page"
READER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
STORY = "<p>" + "The keeper counted the ships that passed in the night. " * 15 + "</p>"
MENU = '<a href="/">DROP</a> ' * 30
INDEX = '<li><a href="/c">KEEP</a>' * 30

# Every KEEP has to survive, and no DROP.
PAGES = {
    "tags": f"<header>DROP</header><nav>DROP</nav><p>KEEP</p><aside>DROP</aside><footer>{MENU}",
    "roles": "<div role=banner>DROP</div><p>KEEP</p><div role=contentinfo>DROP</div>",
    "names": "<div id=siteHeader>DROP</div><p class=breadcrumbs>DROP</p><p>KEEP</p>"
    f"<ul class=main-menu>{MENU}</ul><div class=sidebar>DROP</div><div id=footer>DROP</div>",
    "unseen": "<title>DROP</title>KEEP<script>DROP</script><style>DROP</style>"
    "<template>DROP</template><svg><text>DROP</text></svg><noscript>DROP JavaScript</noscript>",
    "skip links": "<a class=skip-link href=#m>DROP</a><a href=#m>Skip to DROP</a><p>KEEP",
    "cookie banners": "<p>KEEP</p><div id=cookie-banner>DROP</div>"
    "<div role=dialog>We use cookies DROP</div>",
    "a recipe": f"{STORY}<div class=cookie>KEEP</div><div class=menu>KEEP 4.50</div>",
    "collapsed answers": f"{STORY}<details><summary>KEEP</summary>KEEP</details><p hidden>KEEP</p>"
    "<button>KEEP</button><div aria-hidden=true style='display:none'>KEEP</div>",
    "cards": STORY + "<div class=card><div class=header>KEEP</div><footer>KEEP</footer></div>" * 2,
    "a product": "<main><div class=product-header><h1>KEEP</h1></div><select><option>KEEP</select>"
    "<table><tr class=header><th>KEEP<tr><td>KEEP</table><aside>KEEP</aside></main>",
    "an index": f"<nav>{MENU}</nav><ul>{INDEX}</ul>",
    "contents in main": f"<nav>{MENU}</nav><main><p>KEEP</p><nav>{INDEX}</nav></main>",
    "contents under a heading": f"<nav>DROP</nav><h1>KEEP</h1><nav>{INDEX}</nav>",
    "a form": "<form><nav>DROP</nav><p>KEEP</p></form>",
    "articles": "<article><header>KEEP</header>KEEP<footer>KEEP</footer></article>" * 2,
    "a small main": f"<main>KEEP</main><div>KEEP{STORY}</div>",
    "wrappers": "<body class=nav-open><div class=has-sidebar><p>KEEP</p>"
    "<div class=sidebar>DROP</div></div>Bye",
    "an oddly named wrapper": f"Hi<div class=right-sidebar><nav>DROP</nav>KEEP{STORY}</div>",
    "a header left open": f"Hi<header><nav>DROP</nav><h1>KEEP</h1>KEEP{STORY}",
    "the title in a header": f"<header><h1>KEEP</h1><ul>{MENU}</ul></header>{STORY}",
    "the site's name in a header": "<header><h1>DROP</h1></header><h1>KEEP</h1><p>KEEP",
    "a short main": f"<main>KEEP</main><footer>DROP{STORY}</footer>",
    "only a footer": "<footer>KEEP</footer>",
    "only a drawing": "<svg><text>KEEP</text></svg>",
    "deep": "<div class=menu><b><ul><li><blockquote>" * 400 + "KEEP",
}


def text(page):
    return main_text(parse(page.encode()))


def markdown(page):
    return main_markdown(parse(page.encode()), URL)


@pytest.mark.parametrize("name", PAGES)
def test_content_stays_and_boilerplate_goes(name):
    page = PAGES[name]
    for result in text(page), markdown(page):
        assert (result.count("KEEP"), result.count("DROP")) == (page.count("KEEP"), 0)


def test_text_keeps_the_layout():
    page = (
        "<h1>A</h1><p>b\n <b>c</b>d<br>e</p><ul><li><p>f</p><ul><li>g</ul><li><p>h</ul>"
        "<table><tr><td><p>i<td>j<tr><td>k<td>l</table><pre>  m\n\n    n</pre>o"
    )
    assert text(page) == "A\n\nb cd\ne\n\nf\n\ng\nh\n\ni\tj\nk\tl\n\n  m\n\n    n\n\no"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<h2>A <i>b</i></h2><p><b>Note: </b>c<br>d", "## A *b*\n\n**Note:** c\\\nd"),
        ("<ol start=9><li>a<ul><li>b</ul><li>c</ol>", "9. a\n   - b\n10. c"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        ("<pre><code class=language-py>```\n x</code></pre>", "````py\n```\n x\n````"),
        ("<a href='x(1)#y'>a</a>", "[a](http://a.test/docs/x%281%29#y)"),
        ("<base href=/b/><img src=i.png alt=A>", "![A](http://a.test/b/i.png)"),
        ("Hi!<a href=/x>a</a>!", "Hi\\![a](http://a.test/x)!"),
        ("<a href=/x><h3>a</h3></a>", "### [a](http://a.test/x)"),
        ("<a href=javascript:x>a</a><img src=data:, alt=b>", "a b"),
        ("<p>1. &lt;b&gt; *a* snake_case", "1\\. \\<b\\> \\*a\\* snake_case"),
        (
            "<table><tr><th rowspan=2>a<th>b|c<tr><td>d</table>",
            "| a | b\\|c |\n| --- | --- |\n|  | d |",
        ),
        ("<table><tr><td><h1>a</h1><p>b</table>", "# a\n\nb"),
        ("<table><tr><!-- x --><td>a</table>", "| a |\n| --- |"),
    ],
)
def test_markdown(page, expected):
    assert markdown(page) == expected


@pytest.mark.parametrize(
    ("body", "media_type", "charset", "expected"),
    [
        (b"caf\xe9 <b>\r\n\0x", "text/plain", None, "café <b>\nx"),
        ("да,нет".encode("koi8-r"), "text/csv", "koi8-r", "да,нет"),
        (rb'["caf\u00e9\ud800", "\\u0041"]', "application/json", None, '["café", "\\u0041"]'),
        ("<a b='>'>c &amp; d<!--e--><f>g".encode("utf-16"), "text/xml", None, "c & d\ng"),
        (
            b"<?xml version='1.0'?><rss><title>a</title><d><![CDATA[<p>b</p>]]></d>"
            b"<d>&lt;i&gt;c&lt;/i&gt;</d></rss>",
            "application/rss+xml",
            None,
            "a\nb\nc",
        ),
    ],
)
def test_plain_text(body, media_type, charset, expected):
    assert plain_text(body, media_type, charset) == expected


def test_results_are_capped():
    page = "a" * (MOST_CHARACTERS + 9)
    results = text(page), markdown(page), plain_text(page.encode(), "text/plain", None)
    assert [len(result) for result in results] == [MOST_CHARACTERS] * 3


def test_a_text_that_is_cut_at_a_space_has_the_length_that_marks_it_as_truncated():
    assert len(plain_text(b"word " * 300_000, "text/plain", None)) == MOST_CHARACTERS
    assert plain_text(b"word" + b" " * MOST_CHARACTERS, "text/plain", None) == "word"


TAGS = [
    "p",
    "div",
    "nav",
    "header",
    "footer",
    "aside",
    "main",
    "article",
    "h1",
    "ul",
    "ol",
    "li",
    "table",
    "tr",
    "td",
    "caption",
    "pre",
    "code",
    "b",
    "i",
    "br",
    "hr",
    "blockquote",
    "svg",
    "noscript",
    "select",
    "option",
    "title",
    "script",
    "iframe",
    "frameset",
]
MARKUP = [f"<{end}{tag}>" for tag in TAGS for end in ("", "/")]
MARKUP += ["<a href=/x>", "</a>", "<div class=sidebar>", "<div class=menu>"]
WORDS = [*"ab1 \n\0*_`#-+=|~![]()\\.:&<>", "<u>", "&amp;", "```", "1. ", "[a](b)", "---", "é"]
SOUP = st.lists(st.sampled_from(MARKUP) | st.sampled_from(WORDS).map(html.escape), max_size=30)


@settings(max_examples=150)
@given(SOUP.map("".join))
def test_shown_text_is_never_lost_and_markdown_reads_as_the_same_text(page):
    plain = text(page)
    assert bool(plain) == bool(visible_text(parse(page.encode())))
    rendered = parse(READER.render(markdown(page)).encode())
    assert visible_text(rendered).replace(" ", "") == "".join(plain.split())


@given(st.binary(), st.sampled_from(["text/xml", "application/json"]), st.none() | st.text())
def test_any_bytes_give_storable_text(body, media_type, charset):
    results = main_text(parse(body)), main_markdown(parse(body), URL)
    for result in (*results, plain_text(body, media_type, charset)):
        assert b"\0" not in result.encode()


def test_lines_follow_blocks_rows_options_and_preformatted_text():
    page = (
        "<title>t</title><p>a <b>b</b><script>x</script><table><tr><td>c<td>d</table>"
        "<select><option>e<option>f</select><pre>g\n  h</pre>"
    )
    assert text_lines(parse(page.encode())) == ["t", "a b", "c d", "e", "f", "g", "h"]


@pytest.mark.parametrize(
    "doctype", ["", "html", 'html SYSTEM "about:legacy-compat"', 'a PUBLIC "b"']
)
def test_text_and_faqs_are_read_under_any_doctype(doctype):
    page = f"<!--a--><!DOCTYPE {doctype}><!--b--><h2>Why?</h2><p>Because.".encode()
    assert visible_text(parse(page)) == "Why? Because."
    assert text_lines(parse(page)) == ["Why?", "Because."]
    found = entities_of(parse(page), page, URL, [])
    assert (len(found.entities), found.problems) == (1, [])
