"""Detects pages that are empty until their scripts run."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.shadow_roots import shadow_trees

# A page with this many characters of its own has content, whatever its scripts add.
_ENOUGH_TEXT = 200
# This limit bounds the cost. A page with more nodes to search is not empty.
_MOST_NODES = 1500
_HIDDEN_TAGS = frozenset(
    {"script", "style", "template", "noscript", "svg", "iframe", "select", "dialog", "-comment"}
)
_BOILERPLATE_TAGS = frozenset({"header", "nav", "footer", "aside"})
_BOILERPLATE_ROLES = frozenset({"banner", "navigation", "contentinfo", "complementary", "dialog"})
_CONTENT = frozenset({"a", "img", "video", "audio", "iframe", "embed", "object", "input"})
_MOUNTS = "app root __next __nuxt ___gatsby q-app svelte react-root app-root application".split()  # noqa: SIM905
_MOUNT = ", ".join(["app-root", "[ng-view]", "[ui-view]", *(f"#{name}" for name in _MOUNTS)])
_GENERIC_MOUNT = "main, #main, #content"
_CODE_TYPE = re.compile(r"\s*(module|.*(java|ecma)script.*)?\s*", re.IGNORECASE)
_ANALYTICS = re.compile(
    r"analytics|gtag|googletagmanager|plausible|matomo|piwik|umami|hotjar|cloudflareinsights",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\W*(loading|please wait)\b.{0,30}|.{0,120}\b(enable|requires?|without|needs?) javascript.*",
    re.IGNORECASE | re.DOTALL,
)


def needs_javascript(tree: LexborHTMLParser) -> bool:
    """Return whether the page has scripts and almost no text outside header, menus and footer."""
    if tree.body is None or tree.css_first("script") is None:
        return False
    texts = _content_texts(tree.body)
    if texts is None or not any(map(_may_build_the_page, tree.tags("script"))):
        return False
    if any(shadow.body and _content_texts(shadow.body) is None for shadow in shadow_trees(tree)):
        return False
    if any(_is_empty(node) for node in tree.css(_MOUNT)):
        return True
    if texts:
        return (
            any(map(_PLACEHOLDER.fullmatch, texts))
            or any(_PLACEHOLDER.match(node.text()) for node in tree.tags("noscript"))
            or any(_is_empty(node) for node in tree.css(_GENERIC_MOUNT))
        ) and sum(len(text) for text in texts if not _PLACEHOLDER.fullmatch(text)) < 40
    return not any(node.tag in _CONTENT for node in tree.body.traverse() if _is_in_content(node))


def _content_texts(body: LexborNode) -> list[str] | None:
    """Return the visible texts outside the boilerplate, or None if the page has enough text."""
    texts: list[str] = []
    length = 0
    waiting = [body.last_child]
    for _ in range(_MOST_NODES):
        if not waiting:
            return texts
        if (node := waiting.pop()) is None:
            continue
        waiting.append(node.prev)
        if (tag := node.tag) == "-text":
            if text := (node.text_content or "").strip():
                texts.append(text)
                if (length := length + len(text)) >= _ENOUGH_TEXT:
                    return None
        elif tag not in _HIDDEN_TAGS and not _is_boilerplate(node):
            waiting.append(node.last_child)
    return None


def _is_boilerplate(node: LexborNode) -> bool:
    if not node.is_element_node:
        return False
    return node.tag in _BOILERPLATE_TAGS or node.attrs.get("role") in _BOILERPLATE_ROLES


def _is_in_content(node: LexborNode | None) -> bool:
    while node is not None and node.tag != "body":
        if node.tag == "noscript" or _is_boilerplate(node):
            return False
        node = node.parent
    return True


def _is_empty(mount: LexborNode) -> bool:
    texts = _content_texts(mount)
    if texts is None or not all(map(_PLACEHOLDER.fullmatch, texts)):
        return False
    return bool(texts) or mount.css_first("a[href], input, video, iframe") is None


def _may_build_the_page(script: LexborNode) -> bool:
    if not _CODE_TYPE.fullmatch((script.attrs.get("type") or "")[:100]):
        return False
    source = script.attrs.get("src") or script.text().strip()
    # A long inline script that mentions analytics is the application itself.
    return bool(source) and not (len(source) < 1000 and _ANALYTICS.search(source))
