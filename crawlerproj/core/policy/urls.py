"""URL identity: one spelling for each URL, by the WHATWG URL standard."""

import ipaddress
import re
import string
from functools import lru_cache

import ada_url

from crawlerproj.core.model.errors import BadInput

LONGEST_URL = 2048
# Longer links are embedded data rather than addresses, so they are not even recorded as traps.
_LONGEST_LINK = 8192

_NO_CREDENTIALS = ": a URL cannot carry a user name or password"
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_TRACKING = re.compile(
    r"(utm_\w*|gclid|gclsrc|dclid|gbraid|wbraid|fbclid|msclkid|yclid|mc_[ce]id|_ga|_gl)(=|$)",
    re.IGNORECASE,
)
# A short value may be a real id, such as ?sid=42 for a story.
_SESSION_PARAMETER = re.compile(
    r"(phpsessid|jsessionid|aspsessionid\w*|session_?id|sessid|oscsid|zenid|cftoken)=[^&]{16,}$"
    r"|sid=(?=\d*[a-z])[a-z0-9]{26,}$",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(
    r";(jsessionid|phpsessid|session_?id)=[^/;]{16,}|/\((?:[a-z]\(\w+\))*S\(\w{24}\)\)(?=/)",
    re.IGNORECASE,
)
_NONCE = re.compile(
    r"[\w-]*(nonce|[cx]srf[\w-]*|authenticity_token|sesskey)=|_token=", re.IGNORECASE
)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_INDEX_FILE = re.compile(r"/(index|default)\.[a-z0-9]{2,5}$", re.IGNORECASE)
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?|\[[0-9a-f:]+\]")


def resolve(reference: str, base: str | None = None) -> str | None:
    """Return the URL that a browser would request, or None if it is not an http(s) URL."""
    try:
        url = ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")) or len(url) > _LONGEST_LINK:
        return None
    scheme, _, authority, target = url.partition("#")[0].split("/", 3)
    return f"{scheme}//{authority.rpartition('@')[2]}/{target}"


def normalize(reference: str, base: str | None = None) -> str | None:
    """Resolve `reference`, and drop the tracking and session parts that give a page many URLs."""
    if (url := resolve(reference, base)) is None:
        return None
    origin, target = origin_of(url), target_of(url)
    path, mark, query = target.partition("?")
    if "%" in path:
        path = _normalize_escapes(path)
    if (";" in path or "(" in path) and _SESSION_IN_PATH.search(path):
        # The rest of a segment may be "." or "..", so the URL has to be parsed again.
        return normalize(origin + _SESSION_IN_PATH.sub("", path) + mark + query)
    if query:
        kept = [part for part in _normalize_escapes(query).split("&") if not _is_noise(part)]
        mark, query = "?" if kept else "", "&".join(kept)
    return origin + path + mark + query


def without_noise(reference: str) -> str:
    """Return the reference as written, without tracking parameters, session ids and nonces."""
    address, hash_mark, fragment = reference.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(p for p in query.split("&") if not (_is_noise(p) or _NONCE.match(p)))
    return _SESSION_IN_PATH.sub("", path) + (kept and "?") + kept + hash_mark + fragment


def _is_noise(parameter: str) -> bool:
    return bool(_TRACKING.match(parameter) or _SESSION_PARAMETER.match(parameter))


def _normalize_escapes(text: str) -> str:
    if _STRAY_PERCENT.search(text):
        return text  # Decoding next to a stray % could spell an escape that was not there.
    return _ESCAPE.sub(_normalize_escape, text)


def _normalize_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def origin_of(url: str) -> str:
    """Return the scheme, host and port of a normalized URL."""
    return url[: url.index("/", 8)]


def target_of(url: str) -> str:
    """Return the path and query of a normalized URL."""
    return url[url.index("/", 8) :]


def section_of(url: str) -> str:
    """Return the path prefix of a page's section: /docs for /docs/ and for /docs/index.html."""
    return _INDEX_FILE.sub("", target_of(url).partition("#")[0].partition("?")[0]).rstrip("/")


@lru_cache(maxsize=4096)
def split_origin(origin: str) -> tuple[str, str]:
    """Return the site and the port. The port is empty if it is the scheme's default."""
    authority = origin.partition("//")[2]
    host, colon, port = authority.rpartition(":")
    if not colon or not port.isdigit():
        host, port = authority, ""
    return host.rstrip(".") or host, port


def site_of(url: str) -> str:
    return split_origin(origin_of(url))[0]


def site_without_www(url: str) -> str:
    return site_of(url).removeprefix("www.")


def variants_of(url: str) -> list[str]:
    """Return the variants of a URL that differ only in scheme, www. or trailing slash."""
    host, (path, mark, query) = (
        url.split("/")[2].removeprefix("www."),
        target_of(url).partition("?"),
    )
    paths = {path, path.rstrip("/") or "/", path.rstrip("/") + "/"}
    origins = (f"{scheme}://{www}{host}" for scheme in ("https", "http") for www in ("", "www."))
    variants = (origin + each + mark + query for origin in origins for each in sorted(paths))
    return [variant for variant in variants if variant != url]


def literal_address(site: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(site.strip("[]"))
    except ValueError:
        return None


def start_url(typed: str) -> str:
    """Read a URL as a person types it, or raise BadInput."""

    def refusal(cause: str) -> BadInput:
        _, at, after = typed.strip().rpartition("@")  # Whatever precedes an @ may be a password.
        return BadInput(f"{('***@' if at else '') + after[:100]!r}{cause}")

    text = typed.strip()
    if len(text) > LONGEST_URL:
        raise refusal(f" is longer than {LONGEST_URL} characters")
    if scheme := _SCHEME.match(text):
        if scheme[1].lower() not in ("http", "https"):
            if "@" in text and "://" not in text and scheme[1].lower() != "mailto":
                raise refusal(_NO_CREDENTIALS)
            raise refusal(f": only http and https can be crawled, not {scheme[1]}")
    elif text.startswith(("/", ".", "~")) and not text.startswith("//"):
        raise refusal(" is a path, not a URL")
    else:
        text = _with_scheme(text.removeprefix("//"))
    url = normalize(text)
    if url is None or not _HOST_NAME.fullmatch(site_of(url)):
        raise refusal(" is not a valid URL")
    if "@" in text and ((parsed := ada_url.URL(text)).username or parsed.password):
        raise refusal(_NO_CREDENTIALS)
    return url


def _with_scheme(text: str) -> str:
    """Prefix https://, or http:// where a certificate is unlikely.

    That is the case for IP addresses, local host names and unusual ports.
    """
    url = normalize(f"https://{text}")
    if url is not None:
        site, port = split_origin(origin_of(url))
        wrote_443 = text.partition("/")[0].endswith(":443")
        local = "." not in site or site.endswith(".localhost") or literal_address(site)
        if port or (local and not wrote_443):
            return f"http://{text}"
    return f"https://{text}"


def name_for(url: str) -> str:
    """Return a crawler name made from a URL's host and path."""
    words = site_without_www(url) + section_of(url)
    return re.sub(r"[^a-z0-9._]+", "-", words.lower()).strip("-._")[:64].rstrip("-._") or "site"
