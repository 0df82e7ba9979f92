"""Collects a document's text while it is parsed, so that a failure keeps what came before it."""

import io
import re
import time
from datetime import datetime

from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.documents.child_protocol import Document, Limits, Problem, Reason
from crawlerproj.processing.documents.parsers.titles import is_automatic
from crawlerproj.processing.text.storable import MOST_CHARACTERS

_MAX_FACT_CHARACTERS = 500
# We stop before the parent would kill us, to have time to hand over the text so far.
_SHARE_OF_TIME = 0.9
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\ufeff\ufffe\uffff]")
_SPACES = re.compile(" {2,}")


class StopParsing(Exception):
    """Ends the parsing of a file for a known reason."""

    def __init__(self, reason: Reason, detail: str) -> None:
        self.problem = Problem(reason, detail)


def encrypted() -> StopParsing:
    return StopParsing(Reason.ENCRYPTED, "The file needs a password.")


class Draft:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.started = time.monotonic()
        self.facts: dict[str, JSON] = {}
        self.problem: Problem | None = None
        self._text = io.StringIO()
        self._last = "\n"

    def add(self, text: str) -> None:
        if not text or (text in ("\n", "\t", " ") and self._last in ("\n", text)):
            return
        room = MOST_CHARACTERS - self._text.tell()
        self._text.write(text[:room])
        self._last = text[-1]
        if text[room:].strip():
            raise StopParsing(
                Reason.TRUNCATED, f"The text is cut at {MOST_CHARACTERS:,} characters."
            )

    def add_line(self, text: str) -> None:
        self.add(text)
        self.add("\n")
        self.check_time()

    def check_time(self) -> None:
        if time.monotonic() - self.started > self.limits.seconds * _SHARE_OF_TIME:
            raise StopParsing(Reason.TIMEOUT, f"Reading takes more than {self.limits.seconds:g} s.")

    def describe(self, name: str, value: str | None) -> None:
        """Record the title or another textual fact. The first value that is not blank is kept."""
        if value and (value := one_line(value)) and not (name == "title" and is_automatic(value)):
            self.facts.setdefault(name, value)

    def date(self, name: str, value: str | datetime | None) -> None:
        try:
            moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        except ValueError:
            return
        if moment and moment.year > 1601:  # Office writes that year for "never".
            self.facts[name] = moment.isoformat(timespec="seconds")

    def finish(self) -> Document:
        title = self.facts.pop("title", None)
        lines = (line.strip() for line in _storable(self._text.getvalue()).splitlines())
        text = _SPACES.sub(" ", "\n".join(filter(None, lines)))
        problem = self.problem and Problem(self.problem.reason, one_line(self.problem.detail))
        return Document(title if isinstance(title, str) else None, text, self.facts, problem)


def one_line(text: str) -> str:
    return " ".join(_storable(text[: 20 * _MAX_FACT_CHARACTERS]).split())[:_MAX_FACT_CHARACTERS]


def _storable(text: str) -> str:
    # Through UTF-16, surrogates in pairs become characters and the others become U+FFFD.
    return _INVISIBLE.sub("", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
