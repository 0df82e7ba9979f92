"""Separates a page's main content from what surrounds it."""

from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import Skipped, text_of
from crawlerproj.core.policy.urls import target_of
from crawlerproj.processing.text import safeguards
from crawlerproj.processing.text.block_model import likeliest, shipped_model
from crawlerproj.processing.text.blocks import Blocks, Flags, blocks_of
from crawlerproj.processing.text.boilerplate import boilerplate_of, not_prose
from crawlerproj.processing.text.browser_view import show_as_browser
from crawlerproj.processing.text.features import describe
from crawlerproj.processing.text.layout import Layout, layout_of
from crawlerproj.processing.text.owner_selectors import with_kept
from crawlerproj.processing.text.repeats import NO_TEMPLATE, Template, keys_of, template_blocks
from crawlerproj.processing.text.storable import storable
from crawlerproj.processing.text.trees import Trees

# Every sentence of a short page matters, so the rules read it. Sizes are in letters.
_SHORT_PAGE, _SHORT_CONTENT = 1000, 300


@dataclass(frozen=True, slots=True)
class MainContent:
    root: LexborNode | None
    skipped: Skipped
    text: str
    block_keys: list[int]  # The site's template is learned from these, and does not change them.


def main_text(tree: LexborHTMLParser) -> str:
    """Return the main content as plain text. This rewrites `tree` as a browser shows it."""
    return main_content(tree).text


def main_content(
    tree: LexborHTMLParser,
    url: str = "",
    template: Template = NO_TEMPLATE,
    model: Trees | None = None,
) -> MainContent:
    """Return the page's main content. This rewrites `tree` as a browser shows it."""
    show_as_browser(tree)
    if template and url and target_of(url) == "/":
        template = NO_TEMPLATE  # The home page keeps what repeats, so that a search finds it once.
    for root, skipped, keys in _choices(tree, template, model):
        if (text := storable(text_of(root, skipped))).strip():
            return MainContent(root, skipped, text, keys)
    return MainContent(tree.body, set(), "", [])


def _choices(
    tree: LexborHTMLParser, template: Template, model: Trees | None
) -> Iterator[tuple[LexborNode, Skipped, list[int]]]:
    """Yield roots with the nodes to skip and the keys of the blocks, strictest first."""
    if body := tree.body:
        skipped, keys = _judge(tree, body, template, model)
        yield body, with_kept(tree, skipped), keys
        yield body, not_prose(body), []
    if root := tree.root:
        yield root, set(), []


def _judge(
    tree: LexborHTMLParser, body: LexborNode, template: Template, model: Trees | None
) -> tuple[Skipped, list[int]]:
    if (page := blocks_of(body)) is None:
        return boilerplate_of(body), []
    # Even in the widest script, a page with so few characters is short.
    layout = layout_of(page) if sum(map(len, page.texts)) * 3 >= _SHORT_PAGE else None
    facts = None
    if layout and (kept := _chosen_by_model(tree, page, layout, model)) is not None:
        area = safeguards.content_area(page, layout, kept)
        facts = safeguards.facts(page, layout, kept, area)
        kept |= facts | safeguards.prose(page, layout, kept, area)
        skipped = page.all_but(kept)
    else:
        skipped = boilerplate_of(body)
        kept = ~page.filled_by([page.numbers[each] for each in skipped if each in page.numbers])
    keys = keys_of(page, kept)
    if repeats := [block for block, key in keys.items() if key in template]:
        layout = layout or layout_of(page)
        if facts is None:
            facts = safeguards.facts(page, layout, kept, kept)
        if (
            gone := template_blocks(page, layout, kept, [b for b in repeats if not facts[b]])
        ).any():
            skipped |= page.all_but(kept & ~gone)
    return skipped, list(keys.values())


def _chosen_by_model(
    tree: LexborHTMLParser, page: Blocks, layout: Layout, model: Trees | None
) -> Flags | None:
    """Return the blocks that the model takes for content, or None if the page is short."""
    if (layout.sizes - layout.linked).sum() < _SHORT_PAGE:
        return None
    scores = (model or shipped_model()).scores(describe(tree, page, layout))
    scores[safeguards.cookie_banners(page, layout)] = 0
    kept = likeliest(scores, layout.sizes) & (scores > 0)
    return kept if layout.sizes[kept].sum() >= _SHORT_CONTENT else None
