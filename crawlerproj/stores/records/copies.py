"""Reads what the texts record about duplicates: who stands for whom, and who holds which key."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from crawlerproj.core.policy.duplicates import Candidate
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_among,
    owned_id,
    reports_outages,
)

_COMPARED = ["text", "standing", "duplicate_of", "is_list", "keys"]


class DuplicateFacts(NamedTuple):
    """What decides whether other pages are duplicates of this one."""

    digest: str
    data: str
    duplicate_of: str | None


class ComparedPage(NamedTuple):
    page: Candidate
    keys: Sequence[str]

    @property
    def duplicate_facts(self) -> DuplicateFacts:
        return DuplicateFacts(self.page.digest, self.page.data, self.page.duplicate_of)

    def fields(self, crawler: str) -> Document:
        """Return the fields to store with the page's text."""
        page = self.page
        facts = (page.digest, page.data, page.title, page.hash, page.canonical, page.is_start)
        others = {page.canonical, page.duplicate_of}
        indexed = {
            "keys": [owned_id(crawler, key) for key in self.keys],
            "depends_on": [owned_id(crawler, url) for url in others if url],
        }
        return {"standing": facts} | {name: value for name, value in indexed.items() if value}


class Copies:
    def __init__(self, database: Database) -> None:
        self._texts = database.texts

    @reports_outages
    def duplicate_facts(self, crawler: str, urls: Collection[str]) -> dict[str, DuplicateFacts]:
        return {
            _url(text): DuplicateFacts(
                text["standing"][0], text["standing"][1], text.get("duplicate_of")
            )
            for text in self._among("_id", crawler, urls, ["standing", "duplicate_of"])
        }

    @reports_outages
    def find(self, crawler: str, urls: Collection[str]) -> dict[str, Candidate]:
        return {_url(text): _decode(text) for text in self._among("_id", crawler, urls, _COMPARED)}

    @reports_outages
    def holding(
        self, crawler: str, keys: Collection[str], but: Collection[str]
    ) -> list[tuple[Candidate, list[str]]]:
        """Return the pages that hold any of the keys, each with all of its keys."""
        urls = {_url(text) for text in self._among("keys", crawler, keys, [])}.difference(but)
        return [
            (_decode(text), [key.partition(" ")[2] for key in text.get("keys", ())])
            for text in self._among("_id", crawler, urls, _COMPARED)
        ]

    @reports_outages
    def depending_on(self, crawler: str, urls: Collection[str]) -> set[str]:
        """Return the pages that are copies of these URLs, or name one as their canonical."""
        return set(map(_url, self._among("depends_on", crawler, urls, [])))

    def _among(
        self, field: str, crawler: str, values: Collection[str], fields: list[str]
    ) -> list[Document]:
        return [
            text
            for among in owned_among(crawler, values)
            for text in self._texts.find({field: among, "standing": {"$exists": True}}, fields)
        ]


def _url(text: Document) -> str:
    return str(text["_id"].partition(" ")[2])


def _decode(text: Document) -> Candidate:
    _, data, title, hash, canonical, is_start = text["standing"]
    is_list, duplicate_of = text.get("is_list", False), text.get("duplicate_of")
    return Candidate(
        _url(text), title, text["text"], hash, data, canonical, is_list, is_start, duplicate_of
    )
