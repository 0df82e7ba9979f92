"""Chunks cover a text, and an edit changes only those that it touches."""

import random

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.extract.chunks import LONGEST_CHUNK, chunks_of
from crawlerproj.core.model.page import Content
from crawlerproj.processing.page_reader import PageReader

URL = "https://a.test/page"


def chunks(html):
    body = html.encode()
    read = PageReader(None).read(URL, Content("text/html", len(body), charset="utf-8"), body)
    return [chunk.as_json() for chunk in chunks_of(URL, read.text, read.headings)]


def paragraphs(count, seed=0):
    chance = random.Random(seed)
    return [
        " ".join(f"w{chance.randrange(999)}" for _ in range(chance.randint(10, 60))) + "."
        for _ in range(count)
    ]


def test_each_kind_of_anchor_is_found_with_the_headings_above_it():
    found = chunks(
        '<nav><h2 id="menu">Setup</h2><a href="/">Home</a></nav><main><h1 id="top">Guide</h1>'
        '<p>Intro.</p><h2 id="a b">Setup</h2><h3><a name="old"></a>Linux</h3><p>Use apt.</p>'
        "<h3>Windows</h3><p>Use WSL.</p>"
        '<section id="use"><span id="legacy"></span><h2>Use</h2><p>Run it.</p>'
        '<dl><dt id="fast"><code>--fast</code></dt><dd>Goes faster.</dd></dl></section>'
        '<a id="end"></a><h2>End</h2><p>Bye.</p><h2>Notes</h2><p>None.</p></main>'
    )
    assert [(c["link"].removeprefix(URL), c["headings"], c["text"]) for c in found] == [
        ("", ["Guide"], "Guide\n\nIntro."),
        ("#old", ["Guide", "Setup", "Linux"], "Linux\n\nUse apt."),
        ("#a%20b", ["Guide", "Setup", "Windows"], "Windows\n\nUse WSL."),
        ("#use", ["Guide", "Use"], "Use\n\nRun it."),
        ("#fast", ["Guide", "Use", "--fast"], "--fast\n\nGoes faster."),
        ("#end", ["Guide", "End"], "End\n\nBye."),
        ("", ["Guide", "Notes"], "Notes\n\nNone."),
    ]


def test_a_new_section_leaves_the_ids_of_the_others():
    sections = [f"<h2>{name}</h2><p>About {name}.</p>" for name in ("One", "Two", "Two", "Three")]
    before, after = (
        chunks("".join(sections)),
        chunks("".join([sections[0], "<h2>New</h2>x", *sections[1:]])),
    )
    assert len({chunk["id"] for chunk in before}) == 4
    assert [chunk for chunk in after if chunk["headings"] != ["New"]] == before


@given(
    st.lists(st.sampled_from(["word ", "end. ", "\n", "\n\n", "x" * 700, "猫" * 300]), max_size=60)
)
def test_chunks_are_short_and_lose_nothing(pieces):
    text = "".join(pieces)
    found = chunks_of(URL, text, [])
    assert "".join("".join(chunk.text for chunk in found).split()) == "".join(text.split())
    assert all(0 < len(chunk.text) <= LONGEST_CHUNK for chunk in found)
    assert len({chunk.id for chunk in found}) == len(found)


def test_an_insertion_into_a_long_text_leaves_most_chunks_as_they_are():
    changed = total = 0
    for seed in range(30):
        old = paragraphs(100, seed)
        new = [*old[:seed], *paragraphs(1, seed + 100), *old[seed:]]
        before, after = (chunks_of(URL, "\n\n".join(each), []) for each in (old, new))
        changed, total = changed + len(set(after) - set(before)), total + len(after)
    assert changed < total / 10
