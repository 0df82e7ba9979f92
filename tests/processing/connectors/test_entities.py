"""FAQs and schema.org items, which need no configuration."""

import json
from dataclasses import asdict

import bson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.processing.connectors import as_json_ld, entities_of, searchable

URL = "https://shop.example/a/page"


def find(html, url=URL):
    tree = parse(html.encode())
    before = tree.html
    found = entities_of(tree, html.encode(), url, [])
    assert tree.html == before
    assert not [problem for problem in found.problems if "failed with" in problem]
    assert len({entity.id for entity in found.entities}) == len(found.entities)
    for entity in found.entities:
        bson.encode(asdict(entity))
        json.dumps([asdict(entity), as_json_ld(entity), searchable(entity)], allow_nan=False)
    return found


def script(data):
    text = data if isinstance(data, str) else json.dumps(data)
    return f'<script type="application/ld+json">{text}</script>'


def by_type(html):
    return {entity.type: entity for entity in find(html).entities}


def faqs(html):
    entities = find(html).entities
    assert all(entity.type == entity.source == "faq" for entity in entities)
    return [(entity.fields["question"], entity.fields["answer"]) for entity in entities]


def question(name, answer):
    return {
        "@type": "Question",
        "name": name,
        "acceptedAnswer": {"@type": "Answer", "text": answer},
    }


@pytest.mark.parametrize("html", [
    "<details><summary>Why?</summary><p>It <b>i</b>s.</p>So.</details><p>Other",
    "<details><summary><h3>Why?</h3><span>+</span></summary>It is.<br>So.</details>",
    "<dl><dt>Why?<dd>It is.<dd>So.<dt>Term<dd>Meaning</dl>",
    "<dl><div><dt>Why&#63;<dd>It is. So.</div><div><dt>Term<dd>Meaning</div></dl>",
    "<h2>Why?<a href=#w>¶</a></h2><p>It is.<h3>So.</h3><script>x</script><h2>Next</h2>No",
    "<h3>Why?&nbsp;</h3>It is. So.<div><h1>Next</h1>No</div>",
    "<h2>Why?</h2>It is. So.<footer><h4>Lost?</h4>Call.</footer>",
    "<h2>Why?</h2>It is. So.<div class=footer>Copyright</div><aside>Related</aside>",
    "<main><h2>Why?</h2>It is. So.<div><h4>Was this page helpful?</h4>Thanks!</div></main>"
    "<aside><h3>Need help?</h3>Call.</aside>"
    "<div class=cookie-banner><h2>Accept cookies?</h2>We use them.</div>",
    "<div><div><h2><button>Why?<i class=material-icons>add</i></button></h2><b>+</b></div>"
    "<div aria-hidden=true>It is. So.</div></div><p>Other",
    script({"@type": "FAQPage", "mainEntity": [question("Why?", "<p>It is.</p><p>So.</p>")]})
    + "<h2>1. why?</h2>Again.",
    script(question("Why?", "&lt;p&gt;It is.&lt;/p&gt; So.")),
    script({"@type": "QAPage", "mainEntity": {"@type": "Question", "name": "Why?",
        "suggestedAnswer": [{"text": "No.", "upvoteCount": 1},
                            {"text": "It is. So.", "upvoteCount": 7}]}}),
    "<div itemscope itemtype=https://schema.org/FAQPage><div itemprop=mainEntity itemscope "
    "itemtype=https://schema.org/Question><h3 itemprop=name>Why?</h3><div itemprop=acceptedAnswer "
    "itemscope itemtype=https://schema.org/Answer><div itemprop=text><p>It is.<p>So.</div>",
])  # fmt: skip
def test_a_faq_is_found_once(html):
    assert faqs(html) == [("Why?", "It is. So.")]


@pytest.mark.parametrize("html", [
    "<details><summary>Menu</summary>Why?</details>",
    "<details><summary>Need help?</summary><a href=a>Mail</a> | <a href=b>Chat</a></details>",
    "<dl><dt>Otter<dd>What is it?<dt>?<dd>An operator</dl>",
    "<dl><dt>open file ?mode?<dd>Opens it.</dl>",
    "<nav><h2>Where to?</h2>Home</nav>",
    "<h2>Why?</h2><h2>Next</h2>Text",
])  # fmt: skip
def test_what_is_no_faq(html):
    assert faqs(html) == []


def test_links_can_answer_and_questions_can_share_an_answer():
    shops = "<h2>Where?</h2><p><a href=a>Amazon</a>, <a href=b>eBay</a></p>"
    assert faqs(shops) == [("Where?", "Amazon, eBay")]
    pets = "<dl><dt>Dogs?</dt> <dt>Cats?</dt><dd>Yes.<dt>Rats?<dd>No.</dl>"
    assert faqs(pets) == [("Dogs?", "Yes."), ("Cats?", "Yes."), ("Rats?", "No.")]


def test_an_answer_ends_at_the_next_question_and_its_id_survives_edits():
    assert faqs("<h2>A\uff1f</h2>1<h3>B\uff1f</h3>2") == [("A\uff1f", "1"), ("B\uff1f", "2")]
    before, after = find("<h2>A?</h2>1<h2>B?</h2>2"), find("<h2>B?</h2>3<h2>A?</h2>4")
    assert [e.id for e in before.entities] == [e.id for e in reversed(after.entities)]
    assert searchable(before.entities[0]) == ("A?", "1")
    assert as_json_ld(before.entities[0])["acceptedAnswer"] == {"@type": "Answer", "text": "1"}


@pytest.mark.parametrize("text", [
    '/*<![CDATA[*/ {"@type": "Product", // note\n "name": "A & B",} /*]]>*/',
    '//<![CDATA[\n{"@type": "Product", "name": "A &amp; B", "x": [1,],};\n//]]>',
    "<!-- {'@type': 'Product', name: 'A & B', 'x': 'it's \\'so\\''} -->",
    '{"@type": "Product", "x": "line\nbreak \\d 27" wide", "y": , "z": 1\n "name": "A & B"}',
    "{&quot;@type&quot;: &quot;Product&quot;, &quot;name&quot;: &quot;A &amp; B&quot;}",
    '{"@context": "http://schema.org"}{"@type": ["Thing", "schema:Product"], '
    '"schema:name": "A & B"}',
    '[{"@graph": [{"type": "https://schema.org/Product", "name": {"@value": "A & B"}}]}]',
    '{"@type": "Product", "name": "A & B", '
    '"$a.b": [NaN, 1e999, 9999999999999999999, "\\ud800\\u0000"]}',
])  # fmt: skip
def test_sloppy_json_ld(text):
    found = find(script(text))
    assert [(e.type, e.fields["name"]) for e in found.entities] == [("Product", "A & B")]
    assert found.problems == []


@pytest.mark.parametrize("text", ['{"@type": "Product", "name": "cut', "[" * 5000, "{% tag %}"])
def test_unreadable_json_ld_is_reported_and_harms_no_other(text):
    found = find(script(text) + script({"@type": "Event", "name": "Fair"}))
    assert [entity.type for entity in found.entities] == ["Event"]
    assert "JSON-LD script 1 is unreadable" in found.problems[0]


PRODUCT = {
    "@type": "Product", "sku": "k1", "name": "Kettle", "url": "/k",
    "offers": {"@type": "Offer", "price": "9.50"},
    "aggregateRating": {"@type": "AggregateRating", "ratingValue": "4"},
}  # fmt: skip
MICRODATA = (
    "<div itemscope itemtype=http://schema.org/Product itemref=code><a itemprop='name url' href=/k>"
    "Kettle</a><p itemprop=offers itemscope itemtype=http://schema.org/Offer><b itemprop=price "
    "content=9.50>9,50</b></p><p itemprop=aggregateRating itemscope itemtype="
    "http://schema.org/AggregateRating><i itemprop=ratingValue>4</i></div>"
    "<meta id=code itemprop=sku content=k1>"
)


@pytest.mark.parametrize("html", [script(PRODUCT), MICRODATA, script(PRODUCT) + MICRODATA])
def test_an_offer_and_its_product_refer_to_each_other(html):
    product, offer = find(html).entities
    assert [product, offer] == find(script(PRODUCT)).entities
    assert product.references == {"offers": [offer.id]}
    assert offer.references == {"itemOffered": [product.id]}
    assert product.fields["offers"]["price"] == offer.fields["price"] == "9.50"
    assert product.fields["url"] == "https://shop.example/k"
    assert as_json_ld(product)["offers"] == {"@id": as_json_ld(offer)["@id"]}
    assert as_json_ld(offer)["itemOffered"] == {"@id": f"urn:crawlerproj:entity:{product.id}"}
    title, text = searchable(product)
    assert (title, set(text.split())) == ("Kettle", {"k1", "9.50", "4"})


def test_references_resolve_across_scripts_and_in_circles():
    article = {"@type": "Article", "@id": "#a", "author": {"@id": "/#me"}, "image": {"@id": "#i"}}
    person = {
        "@type": "Person",
        "@id": "https://shop.example/#me",
        "name": "Ada",
        "knows": {"@id": "#a"},
    }
    image = {"@type": "ImageObject", "@id": "#i", "caption": "Otter"}
    found = by_type(script({"@graph": [article, image]}) + script(person))
    assert set(found) == {"Article", "Person"}
    assert found["Article"].fields["author"]["name"] == "Ada"
    assert found["Article"].fields["image"]["caption"] == "Otter"
    assert found["Person"].references["authorOf"] == [found["Article"].id]
    assert "author" in as_json_ld(found["Person"])["@reverse"]
    assert find(script(person), "https://shop.example/b").entities[0].id == found["Person"].id


def test_ids_survive_edits_and_reordering_even_among_namesakes():
    def ids(days, note):
        events = [{"@type": "Event", "name": "Gig", "startDate": d, "about": note} for d in days]
        items = [{"@type": "ListItem", "item": event} for event in events]
        found = find(script({"@type": "ItemList", "itemListElement": items}))
        return {entity.fields.get("startDate"): entity.id for entity in found.entities}

    assert ids(["1", "2"], "old") == ids(["2", "1"], "new")
    assert len(ids(["1", "2"], "old")) == 3


def test_limits_are_kept_and_reported():
    many = find(script([{"@type": "Product", "sku": n} for n in range(2001)]))
    assert (len(many.entities), len(many.problems)) == (2000, 1)
    large = find(script([{"@type": "Book", "sku": n, "text": "x" * 90_000} for n in range(50)]))
    assert (len(large.entities), len(large.problems)) == (44, 1)


NAMES = st.sampled_from(
    ["@type", "@id", "@graph", "@value", "name", "offers", "acceptedAnswer", "url", "$a.\0"]
)
LEAVES = st.sampled_from(
    ["Product", "Question", "Rating", "#a", "_:b", "\ud800", "<p>", None, 2**70]
)
VALUES = st.recursive(
    LEAVES | st.floats(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner)
)


@settings(max_examples=100)
@given(st.dictionaries(NAMES, VALUES), st.integers(0, 200))
def test_any_json_gives_the_same_storable_entities_each_time(node, cut):
    text = json.dumps({"@type": "Thing", **node})
    html = script(text) + script(text[:cut] + text[cut + 1 :])
    assert find(html) == find(html)


STOVE = json.dumps(
    {"@context": "https://schema.org", "@type": "Product", "name": "Réchaud"}, ensure_ascii=False
)


def next_js(queue, *entries):
    push = f"(self.__next_{queue}=self.__next_{queue}||[]).push"
    return "".join(f"<script>{push}({json.dumps(entry)})</script>" for entry in entries)


def streamed(source, rows=""):
    properties = {"type": "application/ld+json", "dangerouslySetInnerHTML": {"__html": source}}
    stream = rows + "5:" + json.dumps(["$", "script", None, properties], separators=(",", ":"))
    return next_js("f", [1, stream[:40]], [1, stream[40:]])


QUEUED = next_js("s", [0, {"type": "application/ld+json", "children": STOVE}])
NEXT_JS_PAGES = {
    "queued": QUEUED,
    "queued and rendered": QUEUED + script(STOVE),
    "after a damaged script": "<script>self.__next_s.push([0,{</script>" + QUEUED,
    "streamed": streamed(STOVE),
    "streamed by reference": streamed("$3d", f"3d:T{len(STOVE.encode()):x},{STOVE}"),
}


@pytest.mark.parametrize("name", NEXT_JS_PAGES)
def test_json_ld_that_next_js_adds_in_the_browser_is_read_once(name):
    found = find(NEXT_JS_PAGES[name])
    assert [entity.fields["name"] for entity in found.entities] == ["Réchaud"]
    assert not found.problems
