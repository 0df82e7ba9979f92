"""Text and Markdown say what a browser shows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.visible_text import text_of
from crawlerproj.processing.text.browser_view import show_as_browser
from crawlerproj.processing.text.markdown import main_markdown

SHADOW = "<template shadowrootmode=open>"
TEXTS = {
    # Shadow DOM
    f"<x-a>{SHADOW}<p>Shown</p></template>No slot</x-a><template>Unused</template>": "Shown",
    f"<x-a>{SHADOW}<slot name=a>Default</slot> then <slot></slot></template>"
    "last<b slot=a>First</b></x-a>": "First then last",
    f"<x-a>{SHADOW}<slot>Default</slot></template> </x-a>": "Default",
    f"<x-a>{SHADOW}<style>p {{}}</style><x-b>{SHADOW}Deep</template></x-b></template>": "Deep",
    # Raised and lowered text
    "$19<sup>99</sup> a day": "$19.99 a day",
    "1.299<sup>00</sup> €": "1.299,00 €",
    "<p class=price><span>19</span><span class=cents>99</span>": "19.99",
    "$19<sup><a href=#n>12</a></sup>": "$19^12",
    "within 30<sup>1</sup> days": "within 30^1 days",
    "10<sup>-6</sup> and 2<sup>n+1</sup>": "10^-6 and 2^(n+1)",
    "the 21<sup>st</sup>, H<sub>2</sub>O, Acme<sup>®</sup>": "the 21st, H2O, Acme®",
    "101<sub>2</sub>": "101_2",
    "2<sup>1</sup>/<sub>2</sub> cups": "2 1/2 cups",
    "<span class=katex><math><msup><mi>x</mi><mn>2</mn></msup><annotation>x^{2}</annotation>"
    "</math><span aria-hidden=true>x2</span></span>": "x^2",
    # Struck text
    "<del>£120</del><ins>£85</ins>": "~~£120~~ £85",
    "<span style='text-decoration: line-through'>$9</span> $7": "~~$9~~ $7",
    "<p><span class=old-price>$9</span> <span>$7</span>": "~~$9~~ $7",
    "<p><span class=regular-price>$9</span> <span class=sale>$7</span>": "~~$9~~ $7",
    "<p><span class=regular-price>$9</span> <span class=members>$7</span>": "$9 $7",
    "<p><span class=old-price>$9</span>": "$9",
    "<span class=hover:line-through>Milk</span>": "Milk",
    "<del><p>One</p><p>Two</p></del>": "~~One~~\n\n~~Two~~",
    # Icons
    "<span class=material-icons>local_shipping</span>Delivery": "Delivery",
    "Call<mat-icon>phone</mat-icon>us": "Call us",
    "<i class=icon>\uf095</i>Call": "Call",
    "<span class=with-icon>delivery</span>": "delivery",
    "<table><tr><td>Wi-Fi<td><i class=material-icons>check</i></table>": "Wi-Fi\t✓",
    # Words
    "<ruby>図<rp>(</rp><rt>と</rt><rp>)</rp>書<rt>しょ</rt></ruby>館": "図書館",
    "Donau&shy;dampf\u200bschiff": "Donaudampfschiff",
    "می\u200cروم": "می\u200cروم",
    "<a href=/a>Boots</a><a href=/b>Tents</a>": "Boots Tents",
    "<span>W</span><span>ord</span> <b>un</b><em>cut</em>": "Word uncut",
    "<span class=a-offscreen>$19.99</span><span aria-hidden=true>$19<sup>99</sup></span>": "$19.99",
    "<a href=/a>Terms<span class=sr-only>opens in a new tab</span></a>": "Terms",
    "<a href=/a><span class=sr-only>Basket</span></a>": "Basket",
    "<span data-cfemail=0160416f2f6e7366>[email protected]</span>": "a@n.org",
    "<span data-cfemail=zz>Write</span>": "Write",
    # Controls
    "<h2>Care<span class=mw-editsection>[<a href=/e>edit</a>]</span></h2>": "Care",
    "<h2>Care <small>[<a href='?action=edit'>ändern</a>]</small></h2>": "Care",
    "See <a href='?action=edit&redlink=1'>Tarps</a>": "See Tarps",
    "<h2>Care<a href=#care>¶</a></h2>": "Care",
    "<p>Text<p><a href=#top>Nach oben</a>": "Text",
    "<p>See the <a href=#top>summary</a> above": "See the summary above",
    "<p>Text<div><h3>Leave a reply</h3><form id=commentform><label>Name</label>"
    "<textarea></textarea></form></div>": "Text",
    "<form><p>Tent, $90</p><textarea name=comment></textarea></form>": "Tent, $90",
}
LISTINGS = {
    "Chroma": "<pre><code><span class=line><span class=ln>1</span>if a:\n</span>"
    "<span class=line><span class=ln>2</span>  b = 3\n</span></code></pre>",
    "Pygments": "<pre><span class=linenos>1</span>if a:\n<span class=linenos>2</span>  b = 3</pre>",
    "a table": "<table><tr><td class=gutter><pre>1\n2</pre><td><pre>if a:\n  b = 3</pre></table>",
    "a row for each line": "<table><tr><td class=blob-num>1<td class=blob-code>if a:"
    "<tr><td class=blob-num>2<td class=blob-code>  b = 3</table>",
    "inline styles": "<pre><span style='user-select: none'>1</span>if a:\n"
    "<span style='user-select: none'>2</span>&nbsp;&nbsp;b = 3</pre>",
    "lines without breaks": "<pre><span class=line>if a:</span><span class=line>  b = 3</span>",
    "a copy button": "<div><button>Kopieren</button><pre>if a:\n  b = 3</pre></div>",
}
IMAGES = [
    "<img src=/blank.gif data-src=/a.jpg>",
    "<img src='data:image/gif;base64,R0' data-lazy-src=/a.jpg>",
    "<img src=/blurred.jpg data-srcset='/small.jpg 300w, /a.jpg 900w'>",
    "<picture><source srcset=/a.jpg><img src=/spacer.gif></picture>",
    "<img src=/blank.gif><noscript><img src=/a.jpg></noscript>",
    "<img data-src=/a.jpg><noscript><img src=/a.jpg></noscript>",
    "<img src=/a.jpg srcset='/double.jpg 2x'>",
]


def shown(markup):
    tree = parse(f"<body>{markup}".encode())
    show_as_browser(tree)
    once = tree.html
    show_as_browser(tree)
    assert tree.html == once
    return text_of(tree.body, set())


def markdown(markup):
    return main_markdown(parse(f"<body>{markup}".encode()), "http://a.test/").strip()


@pytest.mark.parametrize(("markup", "text"), TEXTS.items())
def test_text_is_what_a_browser_shows(markup, text):
    assert shown(markup) == text


@pytest.mark.parametrize("name", LISTINGS)
def test_a_listing_has_only_its_code(name):
    assert shown(LISTINGS[name]) == "if a:\n  b = 3"
    assert markdown(LISTINGS[name]) == "```\nif a:\n  b = 3\n```"


def test_a_numbered_table_is_no_listing():
    assert shown("<table><tr><td class=line-number>1<td>Harbour</table>") == "1\tHarbour"


def test_markdown_marks_a_struck_price():
    assert markdown("<p><del><b>£120</b></del> <ins>£85</ins>") == "~~£120~~ £85"


@pytest.mark.parametrize("markup", IMAGES)
def test_an_image_appears_once_with_its_real_address(markup):
    assert markdown(f"<p>Boats {markup}") == "Boats ![](http://a.test/a.jpg)"


@settings(max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([*TEXTS, *LISTINGS.values(), *IMAGES]).flatmap(
            lambda markup: st.integers(1, len(markup)).map(lambda end: markup[:end] + ">")
        ),
        max_size=8,
    )
)
def test_the_rules_survive_any_nesting_of_each_other(pieces):
    shown("".join(pieces))
    markdown("".join(pieces))
