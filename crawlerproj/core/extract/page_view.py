"""Reduces a page to what a visitor would notice in it: text, links, images and data."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.counters import COUNTER_ELEMENTS, without_counters
from crawlerproj.core.extract.noise import without_cache_busters
from crawlerproj.core.extract.surroundings import card_lists, detach_surroundings, size_of
from crawlerproj.core.extract.visible_text import text_of

SameLink = Callable[[str], str]

_DESCRIBING = (
    "meta[name=description i], meta[itemprop], meta[property^='og:'], meta[property^='product:'], "
    "link[rel=canonical i]"
)
_ADDRESSES = frozenset({"href", "src", "srcset", "poster", "data", "data-src", "data-srcset"})
_VALUES = frozenset({"alt", "datetime", "content", "value", "hidden", "disabled", "selected"})
_STRUCK = frozenset({"del", "s", "strike"})
# Frameworks and trackers write these attributes, and a visitor sees none of them.
_INTERNAL_DATA = re.compile(
    r"data-(?:v-|astro|svelte|react|hk|styled|emotion|sentry|gtm|ga-|ad-|cf|test|aos|animat)"
    r"|id$|key$|time|build|version|hash|track|analytic|view|nonce|token|srf|target|toggle"
)
_TOKEN = re.compile(
    r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b1\d{9}(?:\d{3})?\b"
    r"|(?<![a-z\d])(?=[a-f]*+\d)(?=\d*+[a-f])[\da-f]{8,}+(?![a-z\d])"
    r"|(?<![a-z\d])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z\d]{16,}+",
    re.IGNORECASE,
)
_BUILD_VALUE = re.compile(
    r'"(?:build\w*|deployment\w*|request_?id|\w*nonce|\w*token|userInteractionCount)"\s*:\s*'
    r'(?:"[^"]*+"|\d+)',
    re.IGNORECASE,
)
_BUILD_FOLDER = re.compile(r"(/(?:static|assets|build|dist)/)(?:version\d+|[\da-f]{7,40})/")
_SIGNATURE = re.compile(r"(?<=[?&])(?:x-(?:amz|goog)-[\w-]+|signature|expires|sig)=[^&\s]*", re.I)
_SHOWN_STYLE = re.compile(r"url\([\s\"']*+([^\s\"')]+)|display:\s*none|line-through")
# A price, a time of day without seconds, a date or a phone number counts wherever it stands.
_FACT = re.compile(
    r"[$€£¥₹₩₽] ?\d|\d ?(?:[$€£¥₹₩₽円元]|(?:usd|eur|gbp|chf|kr|zł|[ap]m|uhr)\b)"
    r"|\b(?:usd|eur|gbp|chf) ?\d|(?<![\d:])\d\d?[:h]\d\d(?![\d:])|\b\d\d?\W? ?[-\u2013] ?\d\d?\b"
    r"|\d\d?\W{1,2}\w+\W{1,2}(?:19|20)\d\d\b|\d{2,5}\)?[ /-]\d{3,4}[ -]?\d{2,}",
    re.IGNORECASE,
)
_TIMESTAMP = re.compile(r"\d:\d\d:\d\d")
_MINOR_SHARE = 1 / 3


@dataclass(slots=True)
class PageView:
    title: str = ""
    lines: list[str] = field(default_factory=list)  # The text of the page itself.
    values: list[str] = field(default_factory=list)  # Its links, images, attributes and data.
    # Small lists of links are kept apart, since a site may pick them at random for each visit.
    cards: list[str] = field(default_factory=list)
    card_text: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines + self.card_text)


def view_of(
    tree: LexborHTMLParser,
    same_link: SameLink = str,
    *,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> PageView:
    """Return the view of a page. This takes `tree` apart."""
    title = tree.css_first("title")
    view = PageView(" ".join(title.text().split()) if title else "")
    for selector in drop:
        for node in tree.css(selector):
            if node.tag != "html":
                node.decompose(recursive=False)
    view.values += [v for node in tree.css(_DESCRIBING) for v in _values_of(node, same_link)]
    view.values += map(_data_in, tree.css("script[type*=json i]"))
    view.values += [_TOKEN.sub("", n.html or "") for n in tree.css("template[shadowrootmode]")]
    tree.strip_tags(["script", "style", "template", "link"])
    if (body := tree.body) is None:
        return view
    for counter in body.css(COUNTER_ELEMENTS):
        if size_of(counter) < 60:
            counter.decompose(recursive=False)
    for part in detach_surroundings(body, keep):
        view.values += [
            line for line in _lines(part) if _FACT.search(line) and not _TIMESTAMP.search(line)
        ]
        contacts = part.css("a[href^='tel:'], a[href^='mailto:'], address, [itemprop=address]")
        view.values += [f"{n.attrs.get('href')} {' '.join(n.text().split())}" for n in contacts]
    cards = [card for cards in card_lists(body) for card in cards]
    if sum(map(size_of, cards)) < _MINOR_SHARE * size_of(body):
        for card in cards:
            view.card_text.append(text := " ".join(_lines(card)))
            view.cards.append(" ".join([text, *_values_in(card, same_link)]))
            card.decompose(recursive=False)
    view.lines = _lines(body)
    view.values += _values_in(body, same_link)
    return view


def _lines(root: LexborNode) -> list[str]:
    return [without_counters(line) for line in text_of(root, set()).split("\n") if line.strip()]


def _values_in(root: LexborNode, same_link: SameLink) -> Iterator[str]:
    for node in root.traverse():
        if node.is_element_node:
            yield from _values_of(node, same_link)


def _values_of(node: LexborNode, same_link: SameLink) -> Iterator[str]:
    attributes, tag = node.attributes, node.tag
    if tag in _STRUCK:
        yield f"struck {node.text()[:100]}"
    if attributes.get("type") == "hidden" or attributes.get("width") in ("0", "1"):
        return
    for name, written in sorted(attributes.items()):
        value = (written or "").strip()
        if name in _ADDRESSES or value.startswith(("http://", "https://")):
            if not value.startswith(("#", "/cdn-cgi/")) or value.startswith(("#/", "#!")):
                yield _address(value, same_link, is_asset=tag not in ("a", "area", "iframe"))
        elif name in _VALUES:
            yield f"{name}={value}"
        elif name == "style":
            for found in _SHOWN_STYLE.finditer(value):
                yield _address(found[1] or found[0], same_link, is_asset=True)
        elif value and name.startswith("data-") and not _INTERNAL_DATA.search(name):
            yield f"{name}={_TOKEN.sub('', value)}"


def _address(value: str, same_link: SameLink, *, is_asset: bool) -> str:
    if is_asset:
        value = " ".join(map(without_cache_busters, value.replace(", ", " ").split()))
        value = _BUILD_FOLDER.sub(r"\1", value)
    return same_link(_SIGNATURE.sub("", value)) if "?" in value or ";" in value else value


def _data_in(script: LexborNode) -> str:
    """Return JSON-LD whatever its layout, and other data without the marks of a build."""
    text = _BUILD_VALUE.sub('"":0', script.text())
    kind = (script.attrs.get("type") or "").lower()
    if "ld+json" not in kind:
        return _TOKEN.sub("", text)
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return text
