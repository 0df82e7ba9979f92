"""Stores the result of reading each sitemap in an execution."""

from collections.abc import Sequence

from pymongo import ReplaceOne

from crawlerproj.core.model.page import Sample, SitemapNote
from crawlerproj.stores.records.database import Database, owned_by, owned_id, reports_outages
from crawlerproj.stores.records.page_documents import as_document


class SitemapNotes:
    def __init__(self, database: Database) -> None:
        self._notes = database.sitemaps

    @reports_outages
    def save(self, execution: str, notes: Sequence[SitemapNote]) -> None:
        self._notes.bulk_write(
            [
                ReplaceOne({"_id": owned_id(execution, note.url)}, as_document(note), upsert=True)
                for note in notes
            ]
        )

    @reports_outages
    def find(self, execution: str, url: str) -> SitemapNote | None:
        note = self._notes.find_one({"_id": owned_id(execution, url)}, {"_id": False})
        return SitemapNote(**note) if note else None

    @reports_outages
    def readable(self, execution: str) -> list[SitemapNote]:
        query = owned_by(execution) | {
            "$or": [{"pages": {"$gt": 0}}, {"sitemaps": {"$gt": 0}}, {"problem": None}]
        }
        return [SitemapNote(**note) for note in self._notes.find(query, {"_id": False})]

    @reports_outages
    def samples(self, execution: str) -> list[Sample]:
        notes = self._notes.find(owned_by(execution) | {"sample": {"$ne": None}}, ["sample"])
        return [Sample(*note["sample"]) for note in notes]

    @reports_outages
    def delete_all(self, execution: str) -> None:
        self._notes.delete_many(owned_by(execution))
