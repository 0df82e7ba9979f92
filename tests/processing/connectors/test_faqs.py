"""FAQs in accordions and bold lines, and plain text in schema.org values."""

import pytest

from tests.processing.connectors.test_entities import faqs, find, script

PAIRS = [("Can I collect my order?", "From any shop."), ("Do you wrap gifts?", "For two pounds.")]
ITEMS = {
    "aria-controls": "<div><div><button aria-controls=c{n}>{q}</button></div>"
    "<div id=c{n}>{a}</div></div>",
    "copied ids": "<div><button aria-controls=c>{q}</button><div id=c>{a}</div></div>",
    "bootstrap 3": "<div class=panel><div><a data-toggle=collapse href=#c{n}>{q}</a></div>"
    "<div id=c{n}>{a}</div></div>",
    "bootstrap 5": "<h2><button data-bs-toggle=collapse data-bs-target=#c{n}>{q}</button></h2>"
    "<div id=c{n}>{a}</div>",
    "elementor": "<div class=elementor-accordion-item>"
    "<div class=elementor-tab-title aria-controls=e{n} role=button>"
    "<span aria-hidden=true>+</span><a class=elementor-accordion-title href=''>{q}</a></div>"
    "<div id=e{n}><p>{a}</div></div>",
    "divi": "<div class=et_pb_toggle><h5 class=et_pb_toggle_title>{q}</h5>"
    "<div class=et_pb_toggle_content>{a}</div></div>",
    "yoast": "<div class=schema-faq-section><strong class=schema-faq-question>{q}</strong>"
    "<p class=schema-faq-answer>{a}</div>",
    "webflow": "<div class=w-dropdown><div class=w-dropdown-toggle><div>{q}</div></div>"
    "<div class=w-dropdown-list>{a}</div></div>",
    "uikit": "<li><a class=uk-accordion-title href=#>{q}</a>"
    "<div class=uk-accordion-content>{a}</div></li>",
    "flat": "<button class=accordion>{q}</button><div class=panel>{a}</div>",
    "check box": "<div class=accordion><input type=checkbox id=c{n}><label for=c{n}>{q}</label>"
    "<div>{a}</div></div>",
    "alpine": "<div><button @click='open = {n}'><span>{q}</span></button><div x-show>{a}</div>"
    "</div>",
    "bold paragraph": "<p><strong>{q}</strong></p><p>{a}</p>",
    "bold line": "<p><b>{q}</b><br>{a}</p>",
    "bold start": "<li><strong>{q}</strong> {a}</li>",
    "one paragraph": "<b>{q}</b><br>{a}<br><br>",
    "styled": "<p><span style='font-weight: 700'>{q}</span></p><p>{a}</p>",
    "cards": "<div class=card><p><b>{q}</b></p><p>{a}</p></div>",
}  # fmt: skip


@pytest.mark.parametrize("name", ITEMS)
def test_each_question_gets_its_own_answer(name):
    items = "".join(ITEMS[name].format(n=n, q=q, a=a) for n, (q, a) in enumerate(PAIRS))
    assert faqs(f"<main><h1>Help</h1><div>{items}</div><p>Other text.</main>") == PAIRS


def test_a_panel_is_found_wherever_it_lies():
    tabs = "".join(f"<button aria-controls=t{n}>{q}</button>" for n, (q, _) in enumerate(PAIRS))
    panels = "".join(f"<div id=t{n}>{a}</div>" for n, (_, a) in enumerate(PAIRS))
    assert faqs(f"<div>{tabs}</div>{panels}<p>Other text.") == PAIRS


def test_one_bold_question_counts_only_where_faqs_are_announced():
    line = "<p><b>Can I <a href=/r>return it?</a></b></p><p>Yes.</p><p><b>Delivery</b></p><p>Free."
    assert faqs(f"<h2>Our story</h2>{line}<h2>FAQs</h2>") == []
    for announcement in ("<h2>FAQs</h2>", "<title>Frequently asked questions</title>"):
        assert faqs(announcement + line) == [("Can I return it?", "Yes.")]


def test_lines_that_begin_with_q():
    found = faqs("<p>Q: Is it far away?<br>A: No.<p>Q: Is it open late?<br>A: Yes.")
    assert found == [("Q: Is it far away?", "A: No."), ("Q: Is it open late?", "A: Yes.")]


@pytest.mark.parametrize("html", [
    "<p>We asked: <b>is it any good?</b> It is.<p>And then: <b>is it too dear?</b> No.",
    "<p><b>The result?</b> Joy.<p><b>The catch?</b> None.",
    "<p><b>Ready to get started?</b><p>Call us.<p><b>Need a quote today?</b><p>Write.",
    "<button aria-controls=c>Forgot your password?</button><div id=c>We will mail you.</div>",
    "<button aria-controls=c>Do you have a code?</button><div id=c>Code: <input></div>",
    "<button aria-controls=c aria-haspopup=dialog>How do we ship?</button><div id=c>By van.</div>",
    "<nav><button aria-controls=c>Why shop with us?</button><div id=c>Our story</div></nav>",
    "<p><b>Which is the capital?</b><p><input type=radio>Rome<p><b>Which is a river?</b><p>"
    "<input type=radio>Po",
    "<title>FAQ</title><a href=/a><p><b>How do I pay?</b></p><p>2 minutes</p></a>",
    "<div class=faq><a href=/a>How do I pay?</a> Updated today</div>",
    "<div><button aria-controls=gone aria-expanded=false>How do I pay?</button></div>Other text.",
])  # fmt: skip
def test_what_only_looks_like_a_faq(html):
    assert faqs(html) == []


@pytest.mark.parametrize(("written", "shown"), [
    ("Shirt <b>XL</b> &amp; co", "Shirt XL & co"),
    ("Shirt &lt;b&gt;XL&lt;/b&gt; &amp;amp; co", "Shirt XL & co"),
    ("Tom &amp;#039;s&nbsp;tea", "Tom 's\xa0tea"),
    ("<p>One</p><ul><li>Two<li>Three</ul><style>p {}</style>", "One Two Three"),
    ("Cut <span class='a'>short", "Cut short"),
    ("<b>Size</b> <XL>", "Size <XL>"),
    ("The <div> element, 1 < 2 > 0, ?a=1&copy=2", "The <div> element, 1 < 2 > 0, ?a=1&copy=2"),
])  # fmt: skip
def test_schema_org_text_is_plain(written, shown):
    attribute = written.replace("&", "&amp;")
    microdata = (
        f'<p itemscope itemtype=//schema.org/Product><meta itemprop=name content="{attribute}">'
    )
    for html in (script({"@type": "Product", "name": written}), microdata):
        assert [entity.fields for entity in find(html).entities] == [{"name": shown}]
