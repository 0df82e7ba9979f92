"""Hashes a page without its noise, such as CSRF tokens, comments and cache busters.

Digests are stored, so a change to these rules makes the pages it touches count as changed once.
That is also why the source is hashed, and not a tree that a new parser might write differently.
"""

import hashlib
import html
import re
from collections.abc import Callable
from itertools import islice

from crawlerproj.core.extract import markup

# Beyond these limits, the rest of a page or of a tag is compared as it is.
_MOST_TAGS = 100_000
_MOST_ATTRIBUTES = 32

_TOKEN_WORDS = (
    rb"[cx]srf|(?:(?<![a-z])|wp|csp|ajax)nonce"
    rb"|(?:authenticity|verification|request|forgery).?token"
)
_TOKEN_ATTRIBUTE = markup.pattern(rb"nonce$|data-cfemail|data-.*?(?:%s)" % _TOKEN_WORDS)
_TOKEN_FIELD = markup.pattern(
    _TOKEN_WORDS + rb"|^_?token$|\[_token]$|^form_(?:build_id|token|key)$|\.faces\.viewstate$"
    rb"|^__(?:viewstate\w*|eventvalidation|previouspage|requestdigest)$"
    rb"|^(?:sesskey|securityid|_xftoken|phpsessid|jsessionid)$"
)
_JOOMLA_TOKEN = re.compile(rb"[0-9a-f]{32}")
_EXECUTABLE = markup.pattern(rb"\s*(?:module|(?:text|application)/(?:x-)?(?:java|ecma|j)script.*)?")

_ASSET_TAGS = (b"script", b"img", b"source", b"video", b"audio", b"track", b"input", b"use")
_ASSET_ATTRIBUTES = (b"src", b"data-src", b"poster", b"href", b"xlink:href")
_ASSET_LINK = markup.pattern(rb"stylesheet|icon|preload|manifest")
_STATIC_FILE = markup.pattern(rb"\.(?:css|m?js|png|jpe?g|gif|svg|webp|avif|ico|woff2?|[ot]tf|eot)$")
_CACHE_BUSTER = markup.pattern(
    rb"(?:_|cb|ver|version|rev|ts|timestamp|mtime|rand|rnd|nocache|(?:cache[_-]?)?bust(?:er)?)=.*"
    rb"|[vt]=(?:[\da-f.]{8,}|[\w-]{20,})|\d{10,13}"
)
# These parameters are noise only on a static file: they may select what img.php serves.
_STATIC_CACHE_BUSTER = markup.pattern(
    rb"(?:_?[vtmrb]|time|hash|build|cache|dpl)=.*|h=[\da-f]{8,}|id=[\da-f]{20,}|[^=]*"
)
_AMPERSAND = re.compile(rb"&(?:amp;|#0*38;)?")
_ENTITY = re.compile(r"&#?\w{1,8};")
_CSS_URL = markup.pattern(rb"""(url\(\s*+(?:["']|&quot;)?)([^\s"'()]++)""")
_WORD = re.compile(rb"(?>,*+[^\s,]++)++|,++")

# Most tags cannot hold noise, and the search passes over them without a step in Python.
_QUIET_ATTRIBUTE = (
    rb"""\s++(?:(?:class|style|alt|title)="[^"<?]*+"|(?!nonce|hx-headers)"""
    rb"""(?!data-[\w-]*?(?i:nonce|srf|token|cfemail))[a-z][\w:-]*+"""
    rb"""(?>=(?!["']/cdn-cgi)(?:"[^"<?;]*+"|'[^'<?;]*+'))?+)"""
)
_MAY_HOLD_NOISE = re.compile(
    rb"<(?!/|(?!%s|input|meta)[a-z\d-]++(?:>|(?>%s)*+\s*+/?>))(?si:%s|(%s)(%s)>?)"
    % (markup.RAW_TEXT, _QUIET_ATTRIBUTE, markup.COMMENT[1:], markup.NAME, markup.INSIDE_TAG)
)
_SIGN_OF_NOISE = re.compile(rb"[?;]|nonce|srf|token|hidden|cfemail|cdn-cgi")
_ATTRIBUTE = markup.pattern(rb"[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(%s))?" % markup.VALUE)
_SEPARATORS = b"/ \t\r\n\f\v"
_BLANK_LINES = re.compile(rb"\n\s*\n")
_PREFORMATTED = re.compile(
    rb"(<(?:(?:pre|PRE)[\s>]|textarea|TEXTAREA)(?>[^<]++|<(?!/(?i:pre|textarea)))*+)"
)


def fingerprint(utf8: bytes, same_link: Callable[[str], str]) -> str:
    """Return a digest that is equal for versions of a page that differ only in noise."""
    kept, position = bytearray(), 0
    for _ in range(_MOST_TAGS):
        if not (found := _MAY_HOLD_NOISE.search(utf8, position)):
            break
        kept += utf8[position : found.start()]
        position = found.end()
        if not found[1]:
            continue
        name, inside = found[1].lower(), found[2]
        noisy = _SIGN_OF_NOISE.search(inside.lower())
        kept += b"<%s%s>" % (
            found[1],
            _attributes_without_noise(name, inside, same_link) if noisy else inside,
        )
        # In SVG and XHTML, <script/> has no content.
        end = position if inside.endswith(b"/") else markup.end_of_raw_text(utf8, name, position)
        if name == b"style":
            kept += _css_without_noise(utf8[position:end])
        elif name != b"script" or not _EXECUTABLE.fullmatch(_attributes(inside).get(b"type", b"")):
            kept += utf8[position:end]
        position = end
    kept += utf8[position:]
    return hashlib.sha256(_without_blank_lines(bytes(kept))).hexdigest()[:32]


def without_cache_busters(url: str) -> str:
    return _without_cache_busters(url.encode(errors="replace")).decode() if "?" in url else url


def _without_blank_lines(page: bytes) -> bytes:
    """Remove blank lines, since removing a comment on a line of its own leaves one behind."""
    if _BLANK_LINES.search(page):
        parts = _PREFORMATTED.split(page, _MOST_TAGS)
        parts[::2] = [_BLANK_LINES.sub(b"\n", part, _MOST_TAGS) for part in parts[::2]]
        page = b"".join(parts)
    return page.strip()


def _attributes(inside: bytes) -> dict[bytes, bytes]:
    found = list(islice(_ATTRIBUTE.finditer(inside.rstrip(_SEPARATORS)), _MOST_ATTRIBUTES))
    return {each[1].lower(): (each[2] or b"").strip(b"\"'") for each in reversed(found)}


def _attributes_without_noise(tag: bytes, inside: bytes, same_link: Callable[[str], str]) -> bytes:
    """Return the attributes of a start tag as they are written, with their noise removed."""
    attributes = _attributes(inside) if tag in (b"input", b"meta", b"link") else {}
    secret = _secret_attribute(tag, attributes)
    is_code = tag == b"script" or bool(_ASSET_LINK.search(attributes.get(b"rel", b"")))

    def without_noise(attribute: re.Match[bytes]) -> bytes:
        name, written = attribute[1].lower(), attribute[2] or b""
        if name == secret or _TOKEN_ATTRIBUTE.match(name):
            return b""
        if name == b"hx-headers" or b"/cdn-cgi/l/email-protection#" in written:
            return b""
        if b"?" not in written and b";" not in written:
            return attribute[0]
        quote = written[:1] if written[:1] in b"\"'" else b""
        value = written.removeprefix(quote).removesuffix(quote)
        if name == b"style":
            value = _css_without_noise(value)
        elif name.endswith(b"srcset"):
            value = _WORD.sub(lambda word: _without_cache_busters(word[0]), value, _MOST_ATTRIBUTES)
        elif name in _ASSET_ATTRIBUTES and (is_code or tag in _ASSET_TAGS):
            value = _comparable(_without_cache_busters(value, is_code), same_link)
        elif tag == b"meta" and _STATIC_FILE.search(value.partition(b"?")[0]):
            value = _without_cache_busters(value)
        elif name in (b"href", b"src", b"action", b"formaction"):
            value = _comparable(value, same_link)
        return attribute[0].removesuffix(written) + quote + value + quote

    end = len(inside.rstrip(_SEPARATORS))
    return _ATTRIBUTE.sub(without_noise, inside[:end], _MOST_ATTRIBUTES) + inside[end:]


def _secret_attribute(tag: bytes, attributes: dict[bytes, bytes]) -> bytes | None:
    """Return the name of the attribute that holds the tag's CSRF token or nonce, if any."""
    name = attributes.get(b"name") or attributes.get(b"id") or attributes.get(b"property", b"")
    if tag == b"meta" and _TOKEN_FIELD.search(name):
        return b"content"
    if tag == b"meta" and b"'nonce-" in attributes.get(b"content", b""):
        return b"content"
    if tag == b"input" and attributes.get(b"type", b"hidden").lower() == b"hidden":
        if _JOOMLA_TOKEN.fullmatch(name) and attributes.get(b"value") == b"1":
            return b"name"
        return b"value" if _TOKEN_FIELD.search(name) else None
    return None


def _comparable(written: bytes, same_link: Callable[[str], str]) -> bytes:
    link = _ENTITY.sub(lambda entity: html.unescape(entity[0]), written.decode(errors="replace"))
    return (same_link(link) if "?" in link or ";" in link else link).encode(errors="replace")


def _css_without_noise(css: bytes) -> bytes:
    if b"?" not in css:
        return css
    return _CSS_URL.sub(lambda url: url[1] + _without_cache_busters(url[2]), css, _MOST_TAGS)


def _without_cache_busters(url: bytes, is_code: bool = False) -> bytes:
    address, mark, fragment = url.partition(b"#") if b"&#" not in url else (url, b"", b"")
    path, _, query = address.partition(b"?")
    if not query or path.startswith(b"data:") or query.count(b"&") > _MOST_ATTRIBUTES:
        return url
    is_file = is_code or _STATIC_FILE.search(path)
    kept = [
        parameter
        for parameter in _AMPERSAND.split(query)
        if not (
            _CACHE_BUSTER.fullmatch(parameter)
            or (is_file and _STATIC_CACHE_BUSTER.fullmatch(parameter))
        )
    ]
    return path + (b"?" if kept else b"") + b"&".join(kept) + mark + fragment
