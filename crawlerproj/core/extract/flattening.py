"""Rewrites a page as its title, text, links and meta tags, with nothing nested."""

from itertools import islice

from crawlerproj.core.extract.markup import (
    ATTRIBUTE,
    COMMENT,
    INSIDE_TAG,
    NAME,
    NAME_END,
    RAW_TEXT,
    end_of_raw_text,
    pattern,
)

_MOST_STEPS = 120_000
_TAG_TEMPLATES = {
    b"a": b"<a%s></a>",
    b"area": b"<area%s>",
    b"base": b"<base%s>",
    b"frame": b"<iframe%s></iframe>",  # A parser ignores <frame> in a body.
    b"html": b"<html%s><br>",  # Without <br>, Lexbor would copy the text around it.
    b"iframe": b"<iframe%s></iframe>",
    b"link": b"<link%s>",
    b"meta": b"<meta%s>",
}
_KEPT_TAG = rb"(?:%s|%s|/?noscript)%s" % (b"|".join(_TAG_TEMPLATES), RAW_TEXT, NAME_END)
_TAG = rb"/?%s%s>?" % (NAME, INSIDE_TAG)
_NO_TEXT = rb"<(?:%s|%s|[!?/][^>]*+>?|<+(?=<))" % (_TAG, COMMENT[1:])
# A text run is short, because a substitution keeps all of its parts in memory.
_STEP = pattern(
    rb"(?>[^<]++|(?!<%s)(?:%s|<)){1,2000}+|<(/?%s)(%s)>?" % (_KEPT_TAG, _NO_TEXT, NAME, INSIDE_TAG)
)
_TEXT_RUN = pattern(rb"(?>[^<]++|%s|<){1,2000}+" % _NO_TEXT)
_MARKUP = pattern(_NO_TEXT)
_WANTED = (
    rb"[\s/]*+(?:href|src|name|content|rel|http-equiv|lang"
    rb"|onclick|data-(?:turbo-)?(?:method|confirm))\s*+="
)
_NEXT_WANTED = pattern(rb"(?>(?!%s)%s)*+(?:[\s/]*+(%s))?[\s/]*+" % (_WANTED, ATTRIBUTE, ATTRIBUTE))


def flattened(page: bytes) -> bytes:
    """Return the flat page. After `_MOST_STEPS` tags and text runs, only text is kept."""
    flat, position, in_noscript = bytearray(b"<body>"), 0, False
    for _ in range(_MOST_STEPS):
        if not (found := _STEP.match(page, position)):
            break
        position = found.end()
        if not found[1]:
            flat += _MARKUP.sub(b" ", found[0])
            continue
        name = found[1].lower()
        end = position if found[2].endswith(b"/") else end_of_raw_text(page, name, position)
        if name in _TAG_TEMPLATES:
            wanted = islice(_NEXT_WANTED.finditer(found[2]), 4)
            flat += _TAG_TEMPLATES[name] % b"".join([b" " + each[1] for each in wanted if each[1]])
        elif name in (b"title", b"textarea", b"xmp"):
            flat += b"<%s>%s</%s>" % (name, page[position:end], name)
        elif name == (b"/noscript" if in_noscript else b"noscript"):
            flat += b"<%s>" % name
            in_noscript = not in_noscript
        else:
            flat += b" "
        position = end
    for run in _TEXT_RUN.finditer(page, position):
        flat += _MARKUP.sub(b" ", run[0])
    return bytes(flat)
