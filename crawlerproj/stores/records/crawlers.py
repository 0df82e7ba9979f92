"""Saved crawlers and their start URLs."""

import logging
import secrets
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime

from pymongo.collection import Collection
from pymongo.errors import DuplicateKeyError

from crawlerproj.core.model.crawler import Crawler, CrawlerSpec, RequestExtras, SpiderRef
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput, NotFound, WriteRefused
from crawlerproj.core.model.options import TABLES, Options
from crawlerproj.core.policy.schedules import first_run_time
from crawlerproj.stores.records.database import (
    Database,
    Document,
    insert_once,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.pending_saves import PendingSaves
from crawlerproj.stores.records.private_values import PrivateValues
from crawlerproj.stores.secret_encryption import OTHER_KEY

logger = logging.getLogger(__name__)
TEMPORARY_BRAND = "_map"  # It owns the crawlers of `map`, and no real brand can have this name.
_PART_BYTES = 8_000_000
_FIRST_REVISION = "0"  # That of a crawler of format 1, which stores none.


class Crawlers:
    def __init__(self, database: Database, private: PrivateValues) -> None:
        self._private = private
        self._warned_of: set[str] = set()
        self._crawlers = database.crawlers
        self._url_lists = database.url_lists
        self._pending = PendingSaves(database)

    @reports_outages
    def save(self, spec: CrawlerSpec) -> Crawler:
        while True:
            crawler, fields = self._prepare(spec, self.find(spec.brand, spec.name))
            try:
                self._crawlers.update_one({"_id": crawler.id}, {"$set": fields}, upsert=True)
                return crawler
            except DuplicateKeyError:
                # Another command has just created this crawler, so the next round updates it.
                self._url_lists.delete_many(owned_by(crawler.id))

    @reports_outages
    def save_all(self, specs: Sequence[CrawlerSpec]) -> list[Crawler]:
        """Save all of these or none, even if MongoDB fails or this process is killed."""
        if len(specs) < 2:
            return [self.save(spec) for spec in specs]
        prepared: list[tuple[Crawler, Document]] = []
        try:
            prepared.extend(self._prepare(s, self.find(s.brand, s.name)) for s in specs)
            self._pending.save({crawler.id: fields for crawler, fields in prepared})
        except (BadInput, WriteRefused):
            for crawler, _ in prepared:
                self._forget_if_missing(crawler)
            raise
        # One is missing if another command has just created a crawler of its name.
        return [
            self.save(spec) if self._forget_if_missing(crawler) else crawler
            for spec, (crawler, _) in zip(specs, prepared, strict=True)
        ]

    @reports_outages
    def save_over(self, known: Crawler, spec: CrawlerSpec) -> Crawler | None:
        """Save, unless the crawler has changed or gone since `known` was read."""
        crawler, fields = self._prepare(spec, known)
        revision = None if known.revision == _FIRST_REVISION else known.revision
        unchanged = {"_id": known.id, "revision": revision}
        if self._crawlers.update_one(unchanged, {"$set": fields}).matched_count:
            return crawler
        self._forget_if_missing(known)
        return None

    def _forget_if_missing(self, crawler: Crawler) -> bool:
        """Delete the start URLs of a crawler that does not exist, and tell whether it is one."""
        if is_missing := self.with_id(crawler.id) is None:
            self._url_lists.delete_many(owned_by(crawler.id))
        return is_missing

    def _settled(self) -> Collection[Document]:
        """Return the collection to read from, in which no save is half done."""
        self._pending.finish()
        return self._crawlers

    def _prepare(self, spec: CrawlerSpec, known: Crawler | None) -> tuple[Crawler, Document]:
        url_list = spec.url_list
        if known and known.spider and not spec.spider:
            raise BadInput(known.belongs_to_its_spider)
        if known and not spec.name_was_chosen and known.url_list != url_list:
            raise BadInput(
                f"a crawler named {spec.name} exists with other URLs ({known.first_url}). "
                f"Choose a name with --name; --name {spec.name} replaces that one's URLs"
            )
        options = spec.options
        if known and spec.keeps_tables:
            if known.api_made and (known.options.auth or known.options.webhook):
                raise BadInput(
                    f"{spec.name} has a login or webhook from its brand, which must not get "
                    "an operator's reach. Use `run`, or choose another name"
                )
            if known.options.auth and known.url_list != url_list:
                raise BadInput(
                    f"{spec.name} has a login, which other URLs would get too. Change them in its "
                    "TOML file, or choose another name"
                )
            if known.options.auth and spec.extras and spec.extras.changes_what_is_sent:
                raise BadInput(
                    f"{spec.name} has a login, which a message's method or proxy must not get. "
                    "Choose another name"
                )
            options = options.model_copy(
                update={key: getattr(known.options, key) for key in TABLES}
            )
        crawler = Crawler(
            known.id if known else secrets.token_hex(6),
            spec.brand,
            spec.name,
            url_list,
            spec.urls[0] if spec.urls else "",
            len(spec.urls),
            options,
            spec.api_made,
            spec.encrypted_secrets,
            spec.spider,
            spec.extras,
            unreadable=known.unreadable if known and spec.keeps_tables else None,
        )
        is_same = known and known == crawler and known.revision != _FIRST_REVISION
        crawler = replace(crawler, revision=known.revision if known and is_same else new_revision())
        self._save_urls(crawler, "\n".join(spec.urls).encode())
        fields = encode_crawler(crawler, self._private)
        new, old = spec.options, known.options if known else None
        if old is None or (old.schedule, old.timezone) != (new.schedule, new.timezone):
            fields["turn"] = fields["due_at"] = first_run_time(new, datetime.now(UTC))
        if (old and old.fast_crawl) != new.fast_crawl:
            fields |= {"pass_at": datetime.now(UTC) if new.fast_crawl else None, "passes": {}}
        del fields["id"]
        return crawler, fields

    @reports_outages
    def find(self, brand: str, name: str) -> Crawler | None:
        document = self._settled().find_one({"brand": brand, "name": name})
        return self._decode(document) if document else None

    @reports_outages
    def with_id(self, crawler: str) -> Crawler | None:
        document = self._settled().find_one({"_id": crawler})
        return self._decode(document) if document else None

    @reports_outages
    def brands_of(self, crawlers: Iterable[str]) -> dict[str, str]:
        found = self._settled().find({"_id": {"$in": list(crawlers)}}, ["brand"])
        return {document["_id"]: document["brand"] for document in found}

    def get(self, brand: str, name: str) -> Crawler:
        if crawler := self.find(brand, name):
            return crawler
        where = "" if brand == "default" else f" of brand {brand!r}"
        raise NotFound(f"no crawler{where} is named {name!r}; `{program()} crawlers` lists them")

    @reports_outages
    def due(self, now: datetime, most: int) -> list[tuple[Crawler, datetime]]:
        """Return the crawlers that are due for a scheduled run, each with its scheduled time."""
        found = self._settled().find({"due_at": {"$lte": now}}).sort("due_at").limit(most)
        return [(self._decode(document), document["turn"]) for document in found]

    @reports_outages
    def due_for_fast_pass(
        self, now: datetime, most: int
    ) -> list[tuple[Crawler, dict[str, datetime]]]:
        """Return the crawlers due for a fast pass, each with the times noted by past passes."""
        found = self._settled().find({"pass_at": {"$lte": now}}).sort("pass_at").limit(most)
        return [(self._decode(document), document["passes"]) for document in found]

    @reports_outages
    def schedule_fast_pass(self, crawler: Crawler, at: datetime, **noted: datetime) -> None:
        which = {"_id": crawler.id, "options.fast_crawl": crawler.options.fast_crawl}
        fields = {"pass_at": at} | {f"passes.{name}": value for name, value in noted.items()}
        self._crawlers.update_one(which, {"$set": fields})

    @reports_outages
    def next_scheduled_times(self) -> dict[str, datetime]:
        return {
            c["_id"]: c["turn"] for c in self._settled().find({"turn": {"$ne": None}}, ["turn"])
        }

    @reports_outages
    def advance_schedule(
        self, crawler: Crawler, turn: datetime, following: datetime | None
    ) -> None:
        fields = {"turn": following, "due_at": following}
        self._crawlers.update_one({"_id": crawler.id, "turn": turn}, {"$set": fields})

    @reports_outages
    def postpone(self, crawler: Crawler, turn: datetime, until: datetime) -> None:
        self._crawlers.update_one({"_id": crawler.id, "turn": turn}, {"$set": {"due_at": until}})

    @reports_outages
    def unschedule(self, crawler: Crawler) -> None:
        fields: Document = {"turn": None, "due_at": None, "options.schedule": None}
        fields |= {"pass_at": None, "options.fast_crawl": None, "revision": new_revision()}
        self._crawlers.update_one({"_id": crawler.id}, {"$set": fields})

    @reports_outages
    def of_brand(self, brand: str | None, *, after: str = "", most: int = 0) -> list[Crawler]:
        of_all: Document = {"brand": {"$ne": TEMPORARY_BRAND}}
        query = {"brand": brand, "name": {"$gt": after}} if brand else of_all
        found = self._settled().find(query).sort(["brand", "name"]).limit(most)
        return [self._decode(document) for document in found]

    @reports_outages
    def count(self, brand: str) -> int:
        return self._settled().count_documents({"brand": brand})

    @reports_outages
    def next_scheduled_time(self, crawler: Crawler) -> datetime | None:
        return (self._settled().find_one({"_id": crawler.id}, ["turn"]) or {}).get("turn")

    @reports_outages
    def first_urls(self, crawler: Crawler, most: int) -> list[str]:
        if crawler.url_count == 1:
            return [crawler.first_url]
        parts = owned_by(owned_id(crawler.id, crawler.url_list))
        part = self._url_lists.find_one(parts, sort=[("_id", 1)])
        text = zlib.decompressobj().decompress(part["urls"], most * 10_000) if part else b""
        return text.decode().split()[:most]

    @reports_outages
    def urls(self, crawler: Crawler) -> list[str]:
        parts = self._url_lists.find(owned_by(owned_id(crawler.id, crawler.url_list))).sort("_id")
        return [url for part in parts for url in zlib.decompress(part["urls"]).decode().split()]

    @reports_outages
    def delete(self, crawler: Crawler) -> None:
        self._crawlers.delete_one({"_id": crawler.id})
        self._url_lists.delete_many(owned_by(crawler.id))

    def _decode(self, document: Document) -> Crawler:
        crawler = decode_crawler(document, self._private)
        if crawler.unreadable and crawler.id not in self._warned_of:
            self._warned_of.add(crawler.id)
            logger.warning("%s: %s.", crawler.label, OTHER_KEY)
        return crawler

    def _save_urls(self, crawler: Crawler, text: bytes) -> None:
        """Store the URLs in parts cut at line ends, since 100,000 may not fit into one document."""
        parts: list[Document] = []
        while text:
            end = text.find(b"\n", _PART_BYTES) + 1 or len(text)
            name = owned_id(crawler.url_list, f"{len(parts):04}")
            parts.append({"_id": owned_id(crawler.id, name), "urls": zlib.compress(text[:end])})
            text = text[end:]
        ids = [part["_id"] for part in parts]
        self._url_lists.update_many({"_id": {"$in": ids}}, {"$unset": {"unused_since": ""}})
        insert_once(self._url_lists, parts)


def new_revision() -> str:
    return secrets.token_hex(8)


def encode_crawler(crawler: Crawler, private: PrivateValues) -> Document:
    fields = {name: getattr(crawler, name) for name in crawler.__slots__}
    fields["sealed"] = fields.pop("encrypted_secrets")  # Stored keys never change.
    fields["spider"] = crawler.spider and asdict(crawler.spider)
    fields["extras"] = crawler.extras and asdict(crawler.extras)
    fields["private"] = fields.pop("unreadable")
    # Earlier releases of this format refuse the key, and may still run during an upgrade.
    unused = None if crawler.options.legacy_tls else {"legacy_tls"}
    options = crawler.options.model_dump(mode="json", exclude=unused)
    return private.encrypted(fields | {"options": options})


def decode_crawler(stored: Document, private: PrivateValues) -> Crawler:
    document = private.decrypted(stored)
    return Crawler(
        document.get("id") or document["_id"],
        document["brand"],
        document["name"],
        document["url_list"],
        document["first_url"],
        document["url_count"],
        Options.model_validate(document["options"]),
        document["api_made"],
        document["sealed"],
        SpiderRef(**document["spider"]) if document.get("spider") else None,
        RequestExtras(**document["extras"]) if document.get("extras") else None,
        unreadable=document.get("private"),
        revision=document.get("revision") or _FIRST_REVISION,
    )
