"""Reads declarative shadow roots, whose content the parser keeps out of a page's tree."""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.html_tree import parse

_DEEPEST_NESTING = 8


def shadow_trees(tree: LexborHTMLParser) -> Iterator[LexborHTMLParser]:
    """Yield one tree for each level of nesting, with the content of all its shadow roots."""
    for _ in range(_DEEPEST_NESTING):
        contents = [
            (node.html or "").partition(">")[2].removesuffix("</template>")
            for node in tree.tags("template")
            if (node.attributes.get("shadowrootmode") or "").lower() in ("open", "closed")
        ]
        if not contents:
            return
        tree = parse("".join(["<body>", *contents]).encode())
        yield tree
