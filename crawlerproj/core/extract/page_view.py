"""Reduces a page to what a visitor would notice in it: text, links, images and data."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.captchas import detach_captchas
from crawlerproj.core.extract.cards import card_lists, links_to_a_file, size_of
from crawlerproj.core.extract.clocks import without_current_time
from crawlerproj.core.extract.counters import detach_counters, without_counters
from crawlerproj.core.extract.noise import without_cache_busters
from crawlerproj.core.extract.surroundings import detach_surroundings
from crawlerproj.core.extract.visible_text import STRUCK, text_of

SameLink = Callable[[str], str]

_DESCRIBING = (
    "meta[name=description i], meta[itemprop], meta[property^='og:'], meta[property^='product:'], "
    "link[rel=canonical i]"
)
_ADDRESSES = frozenset({"href", "src", "srcset", "poster", "data", "data-src", "data-srcset"})
_VALUES = frozenset({"alt", "datetime", "content", "value", "hidden", "disabled", "selected"})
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
# A photo with another hash is another photo, but a logo or an icon is only built again.
_HASHED_ICON = re.compile(
    r"((?i:logo|icon|sprite)[\w-]{0,30}?)[-.](?:[\da-f]{8,32}|(?=[\w-]{0,7}[A-Z])[\w-]{8})"
    r"(?=\.(?:svg|png|webp|ico)\b)"
)
_SIGNATURE = re.compile(
    r"(?<=[?&])(?:(?:x-(?:amz|goog)-[\w-]+|signature|expires|sig|dpl)=|sk?[et]=\d{4}-)[^&\s]*", re.I
)
_SHOWN_STYLE = re.compile(r"url\([\s\"']*+([^\s\"')]+)|display:\s*none|line-through")
# Around the content, these are what the server says about itself: timings, builds and versions.
# A time such as 12:00:00 or 23:59:59 was chosen by a person.
_SERVER_NOTE = re.compile(
    r"(?<![\d:])\d\d?:(?![03]0:00|59:59)\d\d:\d\d"
    r"|(?<![\d.,])(?:0[.,]\d\d+|\d+\.\d{3,}) ?(?:s|sec\w*|ms)\b"
    r"|\b(?:build|commit|revision|rev)\b[ :#]*(?=[a-f]*\d)[\da-f.]{5,}\b"
    r"|\b(?=[a-f]*+\d)(?=\d*+[a-f])[\da-f]{12,}\b"
    r"|\b(?:powered by|created using|built with) \D{1,30}\d+(?:\.\d+)+",
    re.IGNORECASE,
)
_END_OF_FIELD = re.compile(r"[|·•\t]|(?<=\w{4}\.) ")
_LONGEST_NOTE = 120
_MINOR_SHARE = 1 / 3


@dataclass(slots=True)
class PageView:
    title: str = ""
    lines: list[str] = field(default_factory=list)  # The text of the page itself.
    values: list[str] = field(default_factory=list)  # Its links, images, attributes and data.
    # Small lists of links are kept apart, since a site may pick them at random for each visit.
    cards: list[str] = field(default_factory=list)
    card_text: list[str] = field(default_factory=list)
    around: list[str] = field(default_factory=list)  # The text of headers, footers and sidebars.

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
    view.values += [v for node in tree.css(_DESCRIBING) for v in values_of(node, same_link)]
    view.values += map(data_in, tree.css("script[type*=json i]"))
    view.values += [_TOKEN.sub("", n.html or "") for n in tree.css("template[shadowrootmode]")]
    tree.strip_tags(["script", "style", "template", "link"])
    if (body := tree.body) is None:
        return view
    for node in (node for selector in keep for node in tree.css(selector)):
        view.values += [" ".join(node.text().split()), *_values_in(node, same_link)]
    detach_captchas(body)
    detach_counters(body)
    for part in detach_surroundings(body, keep):
        view.around += _lines_around(part)
        view.values += _values_around(part, same_link)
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
    lines = text_of(root, set()).split("\n")
    return [without_counters(without_current_time(line)) for line in lines if line.strip()]


def _lines_around(part: LexborNode) -> list[str]:
    lines = (_without_server_notes(line) for line in _lines(part))
    # Links that were taken out leave their separators behind.
    return [" ".join(words) for line in lines if (words := _words_of(line))]


def _without_server_notes(line: str) -> str:
    """Cut each sentence or field that holds a note, since its date and its counts move with it."""
    fields = _END_OF_FIELD.split(line)
    return " ".join(f for f in fields if len(f) > _LONGEST_NOTE or not _SERVER_NOTE.search(f))


def _words_of(line: str) -> list[str]:
    return [word for word in line.split() if word.strip(",;/#()")]


def _values_around(part: LexborNode, same_link: SameLink) -> Iterator[str]:
    for node in part.css("a[href], img, button[disabled]"):
        is_contact = (node.attrs.get("href") or "").startswith(("tel:", "mailto:"))
        if node.tag != "a" or is_contact or links_to_a_file(node):
            yield from values_of(node, same_link)


def _values_in(root: LexborNode, same_link: SameLink) -> Iterator[str]:
    for node in root.traverse():
        if node.is_element_node:
            yield from values_of(node, same_link)


def values_of(node: LexborNode, same_link: SameLink) -> Iterator[str]:
    attributes, tag = node.attributes, node.tag
    if tag in STRUCK:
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
        value = _HASHED_ICON.sub(r"\1", _BUILD_FOLDER.sub(r"\1", value))
    return same_link(_SIGNATURE.sub("", value)) if "?" in value or ";" in value else value


def data_in(script: LexborNode) -> str:
    """Return JSON-LD whatever its layout, and other data without the marks of a build."""
    text = _BUILD_VALUE.sub('"":0', script.text())
    kind = (script.attrs.get("type") or "").lower()
    if "ld+json" not in kind:
        return _TOKEN.sub("", text)
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return text
