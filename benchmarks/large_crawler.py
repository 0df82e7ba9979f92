"""Writes the records of a large shop's crawl straight to the stores.

Of 100 tasks, 96 are pages, 3 are redirects and 1 is broken. A page has a menu of 20 links, 30 links
to other URLs, and a footer with a link to another site and a broken one. It describes a product and
the shop. One page in 50 is a duplicate, and one in 200 was not read in full. All have one body.
"""

import random
from dataclasses import replace
from datetime import UTC, datetime

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.entity import SCHEMA_ORG, Entity, entity_id
from crawlerproj.core.model.execution import State, iso
from crawlerproj.core.model.occurrence import Occurrence, PageVersion
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import (
    BodyLocation,
    CacheValidators,
    Content,
    Extraction,
    Page,
    TaskRow,
    hash_of,
)
from crawlerproj.stores.records import entities
from crawlerproj.stores.records.texts import Text
from crawlerproj.stores.records.warc import response_record

SITE = "http://127.0.0.1:9"
ELSEWHERE = "https://social.example/the-shop"
SHOP = entity_id("Organization", "shop")
_WORDS = [f"{a}{b}" for a in ("amb", "bir", "ced", "dun", "emb", "fjo") for b in "aeiouy"]
_BODY = (
    "<title>Product</title><h1>Product</h1>" + "<p>It is made of birch and amber." * 300
).encode()
_AT_ONCE = 2000


def url_of(number):
    kind = {7: "gone", 11: "old", 41: "old", 71: "old"}.get(number % 100, "products")
    return f"{SITE}/{kind}/{_WORDS[number % 31]}/item-{number}" if number else f"{SITE}/"


def fill(backends, crawler, tasks):
    records, rng = backends.records, random.Random(0)
    execution = records.executions.start(crawler, retries=2, private_hosts=["*"])
    record = response_record(SITE, execution.created_at, 200, [], _BODY, hash_of(_BODY))
    body = BodyLocation(f"{crawler.pack_prefix}000001-0.warc.gz", 0, len(record))
    backends.store.put(body.pack, record)
    urls = list(map(url_of, range(tasks)))
    for start in range(0, tasks, _AT_ONCE):
        numbers = range(start, min(start + _AT_ONCE, tasks))
        pages = [_page(number, urls, body, rng) for number in numbers]
        records.pages.write([(crawler.id, p) for p in pages], likely_new=[True] * len(pages))
        records.rows.write([(execution.id, page) for page in pages])
        stored = [(n, page) for n, page in zip(numbers, pages, strict=True) if page.body]
        _write_readings(records, execution, stored, rng)
    marks = dict.fromkeys(("unprocessed_for", "unprocessed_since", "changes"), "")
    records._database.pages.update_many({"unprocessed_for": crawler.id}, {"$unset": marks})
    # As after a first run, the feed has the entities after all the pages.
    for start in range(0, tasks, _AT_ONCE):
        at = datetime.now(UTC)
        changes = [
            Change(execution.id, url, "new", None, at, 0, entity_id("Product", url), "Product", {})
            for url in urls[start : start + _AT_ONCE]
            if "/products/" in url
        ]
        records.changes.append(crawler.id, changes, to_deliver=False)
    records.executions.end(execution.id, State.FINISHED, tally=records.tally(execution.id))
    records.executions.mark_followed_up(execution.id)


def _page(number, urls, body, rng):
    url, at = urls[number], datetime.now(UTC)
    place = (len(str(number)) if number else 0, 1, urls[number // 1000 * 100] if number else None)
    row = TaskRow(url, Outcome.NEW, None, None, None, 200, *place, None, None, None, None, at)
    if "/gone/" in url:
        failure = {"reason": "http_404", "error": "permanent", "status": 404}
        return Page(1, replace(row, outcome=Outcome.FAILED, **failure))
    if "/old/" in url:
        moved = {"status": 301, "redirects_to": urls[number - 4]}
        return Page(1, replace(row, outcome=Outcome.REDIRECTED, **moved))
    title, digest = f"{' '.join(rng.choices(_WORDS, k=3))} {number}", hash_of(url.encode())
    links = [
        *urls[:2000:100],
        *rng.sample(urls, 30),
        urls[7],
        ELSEWHERE,
        f"https://a.example/{number}",
    ]
    content = Content("text/html", len(_BODY), digest, "utf-8", title, links=links, stored_at=at)
    row = replace(row, title=title, content_type="text/html", hash=digest)
    return Page(1, row, content=content, validators=CacheValidators(), body=body)


def _write_readings(records, execution, pages, rng):
    crawler, texts, occurrences, changes = execution.crawler.id, [], [], []
    for number, page in pages:
        row = page.row
        extraction = Extraction(row.title, text=" ".join(rng.choices(_WORDS, k=400)))
        extraction.duplicate_of = url_of(number - 1) if number % 50 == 25 else None
        extraction.problems = [("cut", "it is too long")] if number % 200 == 3 else []
        texts.append(Text(row.url, number + 1, extraction))
        changes.append(Change(execution.id, row.url, "new", row.hash, row.at))
        offer = {"@type": "Offer", "price": f"{number % 997}.90", "priceCurrency": "EUR"}
        product = {"name": row.title, "description": extraction.text[:200], "offers": offer}
        for type, id, fields in [
            ("Product", entity_id("Product", row.url), product | {"sku": f"S{number}"}),
            ("Organization", SHOP, {"name": "The shop", "url": SITE}),
        ]:
            versions = dict.fromkeys(fields, PageVersion(1, row.hash, iso(row.at)))
            found = Occurrence(Entity(id, type, row.url, fields, {}, SCHEMA_ORG), versions)
            occurrences.append(
                {"_id": f"{crawler} {id} {row.url}", **entities._encode(crawler, found)}
            )
    records.texts.write(crawler, texts)
    records.changes.append(crawler, changes, to_deliver=False)
    records._database.entities.insert_many(occurrences)
