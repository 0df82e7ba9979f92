"""Recognises links that fill or empty a shop's cart, wishlist or comparison.

Shops keep these lists for anonymous visitors too, so no crawler requests such a link.
"""

import re

from crawlerproj.core.policy.action_links import COMMAND_PARAMETER
from crawlerproj.core.policy.url_parts import UrlParts
from crawlerproj.core.policy.urls import target_of

_LISTS = (
    "bag|basket|carrello|carrinho|carrito|cart|compare|comparison|favou?rites?|koszyk|merkliste"
    "|merkzettel|panier|trolley|warenkorb|winkelwagen|wish[-_]?list"
)
_VERBS = "add|agregar|aggiungi|ajouter|change|clear|delete|empty|remove|toggle|update"
_FILLERS = "ajax|al|au|catalog|checkout|from|item|list|my|product|shopping|to|wc|woo|yith"
# These name no list, and act only as a parameter: the path /buy-now is often a page.
_WITHOUT_A_LIST = "buy[-_]?now|add[-_]?product|remove[-_]?item"
_ROUTES = ("controller", "main_page", "page", "view", "wc-ajax")
_HINT = re.compile(f"{_LISTS}|{_WITHOUT_A_LIST}")
_LIST, _VERB, _COMMAND = re.compile(_LISTS), re.compile(_VERBS), re.compile(_WITHOUT_A_LIST)
_ONLY_SHOP_WORDS = re.compile(f"(?:{_LISTS}|{_VERBS}|{_FILLERS})+")
_NO_LETTER = re.compile(r"[^a-z]+")


def cart_action_in(url: str) -> str | None:
    """Describe the names in this URL that change a cart or a similar list, if it has them."""
    if not _HINT.search(target_of(url).lower()):  # Every link passes here, so most stop early.
        return None
    parts = UrlParts(url)
    if parts.is_a_document():
        return None
    in_query = [name for name, _ in parts.parameters]
    for name, value in parts.parameters:
        is_a_route = name in _ROUTES or COMMAND_PARAMETER.fullmatch(name.lower())
        if is_a_route and (name != "q" or "/" in value):
            in_query += value.split("/")
    found = [name for name in in_query if _COMMAND.fullmatch(name.lower())]
    if not found:
        in_path = [] if parts.names_a_file else map(parts.stem, range(len(parts.segments)))
        names = [n for n in (*in_path, *in_query) if _ONLY_SHOP_WORDS.fullmatch(_letters(n))]
        lists = [name for name in names if _LIST.search(_letters(name))]
        verbs = [name for name in names if _VERB.search(_letters(name))]
        found = list(dict.fromkeys(lists[:1] + verbs[:1])) if lists and verbs else []
    if not found:
        return None
    return f"it changes a shop's cart, wishlist or comparison ({', '.join(found)[:80]})"


def _letters(name: str) -> str:
    return _NO_LETTER.sub("", name[:60].lower())
