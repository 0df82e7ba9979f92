"""Compiles a customer's selectors and regexes so that a deadline can stop them."""

import math
import re
import time
from collections.abc import Iterator
from contextvars import Context, ContextVar
from functools import lru_cache
from typing import Any

import regex
from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import HTMLTranslator

from crawlerproj.processing.connectors.collector import MOST_BYTES, LimitReached

_XPATH_STARTS = ("/", "./", "..", "(", "@", "xpath:")
_FUNCTIONS = frozenset(
    {
        "last", "position", "count", "id", "local-name", "namespace-uri", "name", "string",
        "concat", "starts-with", "contains", "substring-before", "substring-after", "substring",
        "string-length", "normalize-space", "translate", "boolean", "not", "true", "false", "lang",
        "number", "sum", "floor", "ceiling", "round", "has-class", "node", "text", "comment",
        "processing-instruction", "and", "or", "div", "mod",
    }
)  # fmt: skip
_LITERAL = r"""(?:"[^"]*"|'[^']*')"""
_CALL = re.compile(r"((?:[\w-]+:)?[^\W\d][\w.-]*)\s*\(")
# Work can multiply at every union, every step to far nodes, and every predicate except those
# that look only at attributes or the position.
_COSTLY = re.compile(
    rf"{_LITERAL}|^\(?\.?//|^descendant-or-self::|(?P<descent>//)"
    r"|(?P<parent>\.\.)|(?P<union>\|)"
    r"|(?P<step>(?:following|preceding|descendant|ancestor|parent)[a-z-]*\s*::\s*"
    r"(?:\*|(?:node|text|comment|processing-instruction)\s*\([^)]*\)|[\w.:-]+))"
    rf"""|(?P<predicate>\[(?!(?>{_LITERAL}|[^\[\]/.:("']|\((?!\s*\)))*+\]))"""
)
_CHECK = "[in-time()]"
_REPEAT = re.compile(r"(\))?\{(\d+)")
_MOST_REPEATS = 10_000
_TOO_SLOW = "stopped, since it needs too much time for this page"

_translator = HTMLTranslator()
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


def allow(seconds: float) -> None:
    """Set the CPU time that expressions may use in this thread from now on."""
    _deadline.set(time.thread_time() + seconds)


def seconds_left() -> float:
    if (left := _deadline.get() - time.thread_time()) <= 0:
        raise LimitReached(_TOO_SLOW)
    return left


def is_xpath(written: str) -> bool:
    return written.strip() == "." or written.lstrip().startswith(_XPATH_STARTS)


def as_xpath(written: str) -> str:
    if is_xpath(written):
        return written.strip().removeprefix("xpath:").strip()
    return _translator.css_to_xpath(written.strip())


@lru_cache(maxsize=1024)
def selector(written: str) -> Any:
    """Compile CSS or XPath to a function that selects from an element, or raise ValueError."""
    try:
        path = as_xpath(written)
        etree.XPath(path)
        code = re.sub(_LITERAL, "''", path)
        if unknown := [name for name in _CALL.findall(code) if name not in _FUNCTIONS]:
            raise ValueError(f"{unknown[0]}() is no function of XPath 1.0")
        if "$" in code:
            raise ValueError("there are no variables")
        # libxml2 cannot be interrupted, except by a function that the expression calls.
        checked = _COSTLY.sub(_with_check, path)
        compiled = etree.XPath(
            checked, regexp=False, smart_strings=False, extensions={(None, "in-time"): _in_time}
        )
        Context().run(compiled, etree.Element("html"))  # This trial run has no deadline.
    except (SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        language = "XPath" if is_xpath(written) else "CSS selector"
        raise ValueError(f"bad {language}: {error}") from None
    return compiled


def _in_time(context: object) -> bool:
    return seconds_left() > 0


def _with_check(found: re.Match[str]) -> str:
    if found["descent"]:
        return f"/descendant-or-self::node(){_CHECK}/"
    if found["parent"]:
        return f"parent::node(){_CHECK}"
    if found["union"]:
        return f"|self::node(){_CHECK}[false()]|"
    if found["step"]:
        return found[0] + _CHECK
    return _CHECK + found[0] if found["predicate"] else found[0]


@lru_cache(maxsize=256)
def pattern(written: str) -> Any:
    """Compile a customer's regex, or raise ValueError if it is invalid or too costly."""
    # Compiling writes counted repeats out, and verbose mode would hide them from this count.
    if re.search(r"\(\?[\w-]*x[\w-]*[:)]", written):
        raise ValueError("bad regex: verbose mode is not supported")
    repeats = [(bool(group), max(int(n), 1)) for group, n in _REPEAT.findall(written)]
    of_groups = math.prod(n for is_group, n in repeats if is_group)
    if of_groups * (sum(n for is_group, n in repeats if not is_group) or 1) > _MOST_REPEATS:
        raise ValueError(f"bad regex: its counted repeats exceed {_MOST_REPEATS:,}")
    try:
        return regex.compile(written, cache_pattern=False)
    except Exception as error:  # Some malformed patterns raise other errors than regex.error.
        raise ValueError(f"bad regex: {error}") from None


def matches_in(text: str, written: str, every: bool) -> list[str]:
    """Return, for each match, the first group that took part, or else the whole match."""
    kept = []
    size = 0
    for found in search(text, written):
        kept.append(next((found[n] for n in range(1, len(found)) if found.start(n) >= 0), found[0]))
        # Groups in a lookahead overlap, so together they can be far longer than the text.
        check_size(size := size + len(kept[-1]) + 10)
        if not every and kept[-1]:
            break
    return kept


def search(text: str, written: str) -> Iterator[Any]:
    """Yield the matches of a customer's regex until the deadline."""
    try:
        for found in pattern(written).finditer(text, timeout=seconds_left()):
            seconds_left()
            yield found
    except (TimeoutError, MemoryError):
        raise LimitReached(_TOO_SLOW) from None


def check_size(characters: int) -> None:
    if characters > MOST_BYTES:
        raise LimitReached("a field grows larger than can be kept")
