"""Gives all copies of one notice the same digest, whatever URL and request id they show."""

import re
from hashlib import blake2b
from urllib.parse import unquote

from crawlerproj.core.extract.differences import words_in
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.policy.urls import target_of

_ID_OR_ADDRESS = re.compile(r"(?<![!-~])(?=[!-~]*?[\d/])[!-~]+")


def signature_of(utf8: bytes, url: str) -> str:
    from crawlerproj.core.extract.page_view import view_of

    view = view_of(parse(utf8))
    # A notice may keep the title of the page that it replaces.
    text = " ".join(line for line in view.lines if line not in view.title) or view.title
    said = " ".join(["", *words_in(_ID_OR_ADDRESS.sub(" ", text)), ""])
    name = unquote(target_of(url).partition("?")[0]).rstrip("/").rpartition("/")[2]
    if echo := " ".join(words_in(name)):
        said = said.replace(f" {echo} ", " ")
    return blake2b(said.encode(), digest_size=12).hexdigest()
