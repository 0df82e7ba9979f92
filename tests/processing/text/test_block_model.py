"""The model reads pages that are long enough to have real surroundings."""

import random
import re

import numpy as np
import pytest

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.model.options import Options
from crawlerproj.processing.text.block_model import likeliest
from crawlerproj.processing.text.main_text import main_content, main_text
from crawlerproj.processing.text.markdown import main_markdown
from crawlerproj.processing.text.owner_selectors import apply_selectors
from training.boosting import converted
from training.labels import labels_of

URL = "http://a.test/page"
SCRIPTS = {
    "latin": ("aeioulnrstkm", " ", ". "),
    "greek": ("".join(map(chr, range(0x3B1, 0x3C9))), " ", ". "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x4F00))), "", "\u3002"),
}


def prose(seed, sentences=4, script="latin"):
    """Return sentences in no language."""
    letters, space, stop = SCRIPTS[script]
    rng = random.Random(seed)
    words = ("".join(rng.choices(letters, k=rng.randint(2, 8) if space else 2)) for _ in range(999))
    return "".join(space.join(next(words) for _ in range(12)) + stop for _ in range(sentences))


def paragraphs(count, script="latin"):
    return "".join(f"<p>KEEP {prose(number, 4, script)}</p>" for number in range(count))


def links(word, count=8):
    items = (f"<li><a href=/{n}>{word} {prose(f'{word}{n}')[:20]}</a>" for n in range(count))
    return f"<ul>{''.join(items)}</ul>"


def site_page(content, after="", script="latin"):
    return (
        f"<title>Lamp</title><header><img src=/DROP.png>{links('DROP')}</header>"
        f"<nav>{links('DROP')}</nav><main><h1>KEEP Lamp</h1>{content}</main>{after}"
        f"<div class=sidebar><h3>DROP</h3>{links('DROP')}</div>"
        f"<footer><p>DROP {prose('footer', 3, script)}</p>{links('DROP')}</footer>"
        f"<div id=cookie-banner><p>DROP {prose('consent', 12, script)}</p></div>"
    )


CARDS = "<div class=card><a href=/p><h3>DROP</h3></a><p class=price>$9 DROP</p></div>" * 4
# Every KEEP has to survive, and no DROP.
PAGES = {
    **{name: site_page(paragraphs(6, name), script=name) for name in SCRIPTS},
    "a chapter on comments": site_page(
        f"{paragraphs(12)}<section id=comments><h2>KEEP</h2><p>KEEP {prose(99)}</section>"
    ),
    "a short page": site_page("<p>KEEP us on 0113 496 0000.</p><div>KEEP</div>"),
    "a product": site_page(
        "<div class=buy><div>KEEP</div><div>\u20ac 49,90 KEEP</div></div>"
        f"<div class=description>{paragraphs(3)}</div>"
        "<div><table><tr><th>KEEP<td>2 KEEP<tr><th>KEEP<td><a href=/x>KEEP</a></table></div>"
        f"<div class=related>{CARDS}</div>"
    ),
    "hours and an address": site_page(
        f"<div>{paragraphs(5)}</div><div><div><div>KEEP</div><div>9:00 - 17:30 KEEP</div></div>"
        "<div><div>KEEP 9am to 1pm</div></div><address>KEEP</address></div>"
    ),
    "a manual": site_page(
        f"{paragraphs(3)}<h2>KEEP</h2><div><pre>KEEP -x</pre></div><p>KEEP:</p>{links('KEEP', 3)}"
        f"<dl><dt>KEEP<dd>KEEP</dl>{paragraphs(3)}<h2>KEEP</h2><pre><code>KEEP()</code></pre>"
    ),
    "a manual's notes": site_page(
        f"{paragraphs(6)}<pre>KEEP</pre><div class=seealso><p>KEEP</p><a href=/x>KEEP</a></div>"
        "<div class=footnote><span>1</span><p>KEEP</p></div>"
    ),
    "a long cookie banner": site_page(paragraphs(1)),
    "folded answers": site_page(
        f"<div>{paragraphs(5)}</div><details><summary>KEEP?</summary><div hidden>KEEP</details>"
    ),
    "a short line": site_page(f"{paragraphs(3)}<div><p>KEEP</p></div>{paragraphs(3)}"),
    "no markup": f"KEEP<br>{prose(1, 20)}<br>KEEP<hr>{prose(2, 20)} KEEP",
    "only links": site_page(links("KEEP", 60)),
    "a footer left open": f"<footer><h1>KEEP</h1>{paragraphs(6)}",
    "deep": "<div><span>" * 300 + paragraphs(6),
    "too many blocks": "<nav>DROP</nav>" + "<p>KEEP" * 50_001,
}


def texts(page, **selectors):
    trees = parse(page.encode()), parse(page.encode())
    for tree in trees:
        apply_selectors(tree, Options(**selectors))
    return main_text(trees[0]), main_markdown(trees[1], URL)


@pytest.mark.parametrize("name", PAGES)
def test_content_stays_and_its_surroundings_go(name):
    for result in texts(PAGES[name]):
        assert (result.count("KEEP"), result.count("DROP")) == (PAGES[name].count("KEEP"), 0)


def test_markdown_keeps_the_pictures_of_the_content():
    figure = "<figure><img src=/a.png><figcaption>Photo: Ann</figcaption></figure>"
    page = site_page(f"{paragraphs(3)}{figure}<div><img src=/b.png></div>{paragraphs(3)}")
    assert re.findall(r"\w+\.png", texts(page)[1]) == ["a.png", "b.png"]


@pytest.mark.parametrize("length", [1, 6])
def test_a_kept_element_comes_without_its_neighbours(length):
    aside = (
        "<nav>DROP <p>DROP <b class=k>KEEP <span class=k>KEEP</span></b></p><p class=k>KEEP</nav>"
    )
    page = site_page(f"{paragraphs(length)}<p class=ad>DROP", aside)
    for result in texts(page, keep_selectors=[".k"], drop_selectors=[".ad"]):
        assert (result.count("KEEP"), result.count("DROP")) == (page.count("KEEP"), 0)


def test_reading_a_tree_again_gives_the_same_text():
    tree = parse(PAGES["a product"].encode())
    assert main_content(tree).text == main_content(tree).text


def test_the_best_blocks_are_kept_even_if_all_are_unlikely():
    assert likeliest(np.array([0.01, 0.3, 0.28]), np.ones(3)).tolist() == [False, True, True]


def test_converted_trees_add_up_their_leaves():
    def split(feature, threshold, *sides):
        left, right = (each if isinstance(each, dict) else {"leaf_value": each} for each in sides)
        test = {"split_feature": feature, "threshold": threshold}
        return test | {"left_child": left, "right_child": right}

    trees = converted(
        [split(0, 0.1, -1, split(1, 5, 2, 3)), split(1, 5, 0.5, 0), {"leaf_value": 1}]
    )
    matrix = np.tile(np.array([[0, 0.1, 1], [9, 5, 6]], np.float32), 700)
    sums = np.tile([0, 3.5, 4], 700)  # In single precision, 0.1 is above the threshold.
    assert trees.scores(matrix) == pytest.approx(1 / (1 + np.exp(-sums)))


def test_a_true_word_labels_only_one_block():
    blocks = ["Otters", "Home and away", "Log in now", "Shop", "Otters", "They swim all day."]
    assert labels_of(blocks, "Otters\nThey swim all day.").tolist() == [0, 0, 0, 0, 1, 1]
