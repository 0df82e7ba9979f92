"""Rewrites a tree so that its text is what a browser shows."""

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.html_tree import NEVER_SHOWN


def show_as_browser(tree: LexborHTMLParser) -> None:
    tree.strip_tags(NEVER_SHOWN)
