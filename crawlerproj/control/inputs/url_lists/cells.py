"""Classifies one cell as a URL, a column heading or other text."""

import re
from enum import IntEnum

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.policy.urls import LONGEST_URL, start_url

_WRAPPED = re.compile(r"""["'<\u2018-\u201e](.*?)(?:["'>\u2018-\u201e][,;]?)?""")
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_REMARK = re.compile(r"\s#")

_SCHEME = re.compile(r"[a-z][a-z0-9+]*://|https?:", re.IGNORECASE)
_MALFORMED_URL = re.compile(
    r"/|\S*(?::/|//|:\S*@)|(?:mailto|tel|javascript):|www\.|.*[\t;|,]https?://"
)
_SECOND_URL = re.compile(r"[^?]*[;|,]https?://")
# A name, a date, an e-mail address or a URL is a cell of its own, not the rest of a URL.
_OWN_CELL = re.compile(r"[A-ZÀ-Þ][^\W\d_]+\s*$|\d{4}-\d\d-\d\d|[\w.+-]+@\w|https?://|www\.")
_BARE_URL = re.compile(
    r"(?://)?(?P<host>(?:[\w-]+\.)+(?P<suffix>[^\W\d_]{2,}|xn--[\w-]+)\.?"
    r"|localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f]*:[\da-f:]+\]|[a-z][\w-]*(?=:\d+/))"
    r"(?P<rest>(?::\d+)?(?:[/?#].*)?)",
    re.IGNORECASE | re.DOTALL,
)
_FILE_SUFFIX = re.compile(
    r"[sx]?html?|php|aspx?|jsp|jsx?|tsx?|css|json|xml|ya?ml|toml|ini|txt|log|[ct]sv|pdf|rtf|od[pst]"
    r"|(?:doc|xls|ppt)[xm]?|jpe?g|png|gif|svg|web[pm]|avif?|ico|bmp|tiff?|psd|eps|wav|mov"
    r"|zip|tar|t?gz|rar|exe|dmg|sql|bak|tmp|dat"
)
# Some countries' suffixes are left out, because they end file names just as often.
_USUAL_SUFFIX = re.compile(
    r"com|org|net|edu|gov|info|biz|app|dev|shop|store|blog|online|site|tech|xyz|cloud"
    r"|test|example|localhost|xn--.*|(?!py|md|sh|rs|ps|ai|so|cc|rb|db|cs|go)[a-z]{2}"
)
_HEADER_WORD = re.compile(
    r"ur[li]s?|(?:hyper)?links?|liens?|enlaces?|href|loc|(?:web|internet)?(?:ad+ress(?:es?|en)?"
    r"|pages?|sites?|seiten?)|homepage|web|domains?|hosts?"
)
SECONDARY_URL_WORD = re.compile(r"image|img|logo|photo|thumb|icon|refer|redirect|canonical|parent")
_SECRET = re.compile(
    r"^(?P<scheme>\w+://)?.*(?=@)"
    # A password that lost its @ to a delimiter follows the colon where a port should be.
    r"|(?P<user>://[^/:\[]*:)(?!\d+(?:[/?#]|$)).+"
    r"|(?P<name>(?:pass|password|passwd|pwd|secret|token|key)=).+",
    re.IGNORECASE | re.DOTALL,
)


class UrlConfidence(IntEnum):
    """Ranks how likely it is that a cell is meant as a URL."""

    TEXT = 0
    DOTTED = 1  # Text like john.smith or acme.museum is a host only where URLs are expected.
    HOST = 2
    URL = 3


class HeaderMatch(IntEnum):
    """Ranks how clearly a heading names the column to crawl."""

    OTHER = 0
    MENTION = 1  # An example is "Product link".
    SYNONYM = 2  # Examples are "Address" and "Page URL".
    URL = 3


def cleaned(cell: str) -> str:
    """Return the cell without its spaces, quotes, bullet and trailing comment."""
    text = cell.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].replace('""', '"').strip()
    if remark := _REMARK.search(text):
        text = text[: remark.start()].rstrip()
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    return found[1].strip() if (found := _WRAPPED.fullmatch(text)) else text


def url_confidence(text: str) -> UrlConfidence:
    if _SCHEME.match(text):
        return UrlConfidence.URL
    if not (found := _BARE_URL.fullmatch(text[:LONGEST_URL])):
        return UrlConfidence.TEXT
    host, suffix = found["host"].lower(), found["suffix"]
    if suffix is None:  # An IP address alone may be a version number.
        return UrlConfidence.URL if found["rest"] else UrlConfidence.DOTTED
    if _FILE_SUFFIX.fullmatch(suffix.lower()) and not host.startswith("www."):
        return UrlConfidence.TEXT
    if host.startswith("www.") or (found["rest"].startswith((":", "/")) and suffix.islower()):
        return UrlConfidence.URL
    if _USUAL_SUFFIX.fullmatch(suffix.lower()) and not suffix.istitle():
        return UrlConfidence.HOST
    return UrlConfidence.DOTTED


def header_match(text: str) -> HeaderMatch:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:100]).lower())
    if text.lower() == "url":
        return HeaderMatch.URL
    known = [bool(_HEADER_WORD.fullmatch(word)) for word in words]
    if not any(known) or any(map(SECONDARY_URL_WORD.match, words)):
        return HeaderMatch.OTHER
    return HeaderMatch.SYNONYM if all(known) else HeaderMatch.MENTION


def resembles_url(text: str) -> bool:
    return url_confidence(text) > UrlConfidence.TEXT or bool(
        _MALFORMED_URL.match(text[:LONGEST_URL])
    )


def are_separate_cells(left: str, right: str) -> bool:
    """Return whether two adjacent cells are certainly not one URL that contains the delimiter."""
    url = cleaned(left)
    if url_confidence(url) < UrlConfidence.HOST or left.rstrip()[-1] in "\"'" or left[-1].isspace():
        return True
    if "/" not in url.split("//", 1)[-1] or re.match(r'$|"|\s|.*\s\S', right.split(" #")[0]):
        return True
    return "?" not in url and (url.endswith("/") or bool(_OWN_CELL.match(right)))


def continues_url(url: str, right: str) -> bool:
    """Return whether `right` looks like the rest of `url`."""
    in_url = "?" in url or re.search(r"[=?_]|\D/|/\D|\.[a-z]{3,4}$", right)
    return bool(in_url) and not _OWN_CELL.match(right)


def url_in(text: str) -> str:
    if not text:
        raise BadInput("no URL in this row")
    if url_confidence(text) == UrlConfidence.TEXT and not re.match(
        r"/(?!/)|(mailto|tel|javascript):", text
    ):
        if re.match(r"[^\s/@:]+:\S*@", text):
            raise BadInput("a URL cannot carry a user name or password")
        raise BadInput(f"{quoted_for_message(text)} is not a URL")
    if len(text) > LONGEST_URL:
        raise BadInput(f"{quoted_for_message(text)} is longer than {LONGEST_URL} characters")
    if _SECOND_URL.match(text):
        raise BadInput(f"{quoted_for_message(text)}: write one URL a line, and nothing else")
    if len(words := text.split(maxsplit=20)) > 1:
        if re.search(r"[\t\n]", text) or any(
            url_confidence(word) == UrlConfidence.URL for word in words[1:]
        ):
            raise BadInput(f"{quoted_for_message(text)}: write one URL a line, and nothing else")
        # File names and search terms have spaces. Anything else is likely a remark.
        suffix = text.rpartition(".")[2].lower()
        if words[0][-1] in ",;|" or not ("?" in words[0] or _FILE_SUFFIX.fullmatch(suffix)):
            raise BadInput(
                f"{quoted_for_message(text)} has a space: write %20, or put # before a remark"
            )
    try:
        return start_url(text)
    except BadInput:
        if _masked(text) == text:
            raise
        why = "cannot carry a user name or password" if "@" in text else "must be valid http(s)"
        why = "must be http(s), not an e-mail address" if text.startswith("mailto:") else why
        raise BadInput(f"{quoted_for_message(text)}: a URL {why}") from None


def _masked(text: str) -> str:
    """Mask credentials. Unlike `without_secrets`, this also works on text that is no valid URL."""
    return _SECRET.sub(r"\g<scheme>\g<user>\g<name>***", text)


def quoted_for_message(text: str) -> str:
    return repr(_masked(text)[:100].replace("\t", "  "))
