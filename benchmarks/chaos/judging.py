"""Compares what was stored and delivered with what the shops showed, and reads the shops' logs.

Each check yields a kind of violation and an example.
"""

import bisect
from collections import Counter, defaultdict
from itertools import pairwise

from benchmarks.chaos.fleet import SPIDER
from benchmarks.chaos.workload import CONNECTIONS, RATE, sender_of
from crawlerproj.control.operations.knowledge import entities
from crawlerproj.stores.records.database import owned_by
from tests.support.packs import bodies_in
from tests.support.site import most_open

_JUST_THAWED_S = 0.5


class Judge:
    def __init__(self, fleet, workload, backends):
        self._fleet, self._workload = fleet, workload
        self._backends, self._records = backends, backends.records
        self._packs = fleet.s3.objects(fleet.bucket)
        self.checked, self.pace = Counter(), Counter()

    def violations(self):
        messages = self._workload.messages()
        for shop, crawlers in self._workload.crawlers.items():
            yield from self._manners(shop)
            for crawler in crawlers:
                yield from self._crawls(shop, crawler)
                yield from self._entities(shop, crawler)
                yield from self._webhook(crawler, messages)
        yield from self._spider()
        for process in self._fleet.processes:
            for line in process.log.read_text().splitlines():
                if line.startswith("Traceback") or "The processor failed" in line:
                    yield "crashes", f"{process.name}: {line}"

    def _crawls(self, shop, crawler):
        executions = sorted(self._records.executions.of_crawler(crawler), key=lambda e: e.number)
        yield from self._compare(
            "executions", range(1, len(shop.editions) + 1), (e.number for e in executions)
        )
        feed, before = [], {}
        for execution in executions[: len(shop.editions)]:
            yield from self._ended(execution)
            pages = {
                shop.site.origin + p: page for p, page in shop.pages(execution.number - 1).items()
            }
            outcomes = dict.fromkeys(before, "removed") | {
                url: "new"
                if url not in before
                else "unchanged"
                if before[url] == page
                else "changed"
                for url, page in pages.items()
            }
            wanted = [(execution.id, url, outcome) for url, outcome in outcomes.items()]
            rows = self._rows(execution)
            yield from self._compare(
                "pages", wanted, ((execution.id, r["url"], r["outcome"]) for r in rows)
            )
            for row in rows:
                if row["body"] and self._body_at(row["body"]) != pages.get(row["url"]):
                    yield "pages with a wrong body", (execution.id, row["url"])
            feed += [entry for entry in wanted if entry[2] != "unchanged"]
            before = pages
        changes = self._records.changes.after(crawler.id, 0)
        yield from self._compare(
            "changes of pages", feed, ((c.execution, c.url, c.outcome) for c in changes)
        )
        texts = self._records.texts.find(crawler.id, list(before))
        titles = ((url, page.split("title>")[1][:-2]) for url, page in before.items())
        yield from self._compare(
            "texts", titles, ((url, text.title) for url, text in texts.items())
        )

    def _entities(self, shop, crawler):
        """A processor that lags reports several edits as one, so the feed is replayed."""
        replayed = defaultdict(dict)
        for change in self._records.changes.after(crawler.id, 0, entities=True):
            self.checked["changes of records"] += 1
            fields = replayed[change.entity]
            if any(fields.get(name) != edit["before"] for name, edit in change.fields.items()):
                yield "changes of records lost or doubled", change
            fields |= {name: edit["after"] for name, edit in change.fields.items()}
            if change.outcome == "removed":
                del replayed[change.entity]
        last = [sorted(product.items()) for product in shop.editions[-1].values()]
        stored = [entity.fields for entity in entities(self._backends, crawler)]
        for what, found in (("records", stored), ("records by the feed", replayed.values())):
            yield from self._compare(what, map(str, last), (str(sorted(f.items())) for f in found))

    def _webhook(self, crawler, messages):
        """A message may come again, with the same entries. No entry may overtake another."""
        mine = [m for m in messages if (m["brand"], m["crawler"]) == (crawler.brand, crawler.name)]
        first_seen = list({str(e): e for m in mine for e in m.get("changes", ())}.values())
        feed = [
            change.as_json()
            for of_entities in (False, True)
            for change in self._records.changes.after(crawler.id, 0, entities=of_entities)
        ]
        yield from self._compare("webhook entries", map(str, feed), map(str, first_seen))
        if (ids := [entry["id"] for entry in first_seen]) != sorted(ids):
            yield "webhook entries out of order", crawler.label
        ends = {m["summary"]["execution"] for m in mine if m["event"] == "execution_ended"}
        executions = self._records.executions.of_crawler(crawler)
        yield from self._compare("webhook summaries", (e.id for e in executions), ends)

    def _spider(self):
        steady = [shop for shop in self._workload.shops if not shop.changes]
        urls = [shop.site.origin + path for shop in steady for path in shop.pages(0)]
        for execution in self._records.executions.of_crawler(
            self._records.crawlers.get("default", SPIDER)
        ):
            self.checked["executions"] += 1
            yield from self._ended(execution)
            items = (each.as_json()["item"]["url"] for each in self._records.items.of(execution))
            yield from self._compare(
                "items", ((execution.id, u) for u in urls), ((execution.id, u) for u in items)
            )

    def _manners(self, shop):
        thaws = [thaw for process in self._fleet.processes for thaw in process.thaws]
        # A process that is frozen between checking its lease and sending cannot know of it.
        log, late = [], Counter()
        for asked in sorted(shop.site.log, key=lambda asked: asked.at):
            sender = sender_of(asked)
            thaw = next(
                (t for t in thaws if t[0] == sender and 0 <= asked.at - t[1] < _JUST_THAWED_S), None
            )
            if thaw and log and sender_of(log[-1]) != sender and late[thaw] < CONNECTIONS:
                late[thaw] += 1
            else:
                log.append(asked)
        self.checked["requests"] += len(shop.site.log)
        self.pace["requests sent on waking, after another process's"] += late.total()
        times = [asked.at for asked in log]
        for seconds in (1, 10):
            most, at = max(
                (bisect.bisect_left(times, at + seconds) - n, at) for n, at in enumerate(times)
            )
            self.pace |= Counter({f"most requests to a site in {seconds} s": most})
            # Requests that are open together can reach the log together.
            if most > RATE * seconds + CONNECTIONS:
                yield "sites over their pace", (shop.name, f"{most} in {seconds} s", at)
        self.pace |= Counter({"most requests open on a site": most_open(log)})
        if most_open(log) > CONNECTIONS:
            yield "sites over their connections", shop.name
        for earlier, later in pairwise(log):
            if sender_of(earlier) != sender_of(later) and later.at < (earlier.until or 0):
                yield (
                    "two processes on a site",
                    (shop.name, sender_of(earlier), sender_of(later), later.at),
                )

    def _ended(self, execution):
        if execution.state != "finished":
            yield (
                "executions not finished",
                (execution.crawler.label, execution.id, execution.state),
            )

    def _compare(self, what, wanted, found):
        wanted, found = Counter(wanted), Counter(found)
        self.checked[what] += wanted.total()
        yield from ((f"{what} lost", each) for each in wanted - found)
        yield from ((f"{what} doubled or wrong", each) for each in found - wanted)

    def _rows(self, execution):
        return list(self._fleet.database.rows.find(owned_by(execution.id)))

    def _body_at(self, at):
        record = self._packs.get(at["pack"], b"")[at["offset"] :][: at["length"]]
        return next((body.decode() for _, body in bodies_in([record])), None)
