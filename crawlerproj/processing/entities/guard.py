"""Judges the losses that wait: applies the few, holds the many, and obeys the owner's decisions."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.hold import Hold, Subject
from crawlerproj.core.model.occurrence import WHOLE, Cause, Loss, Occurrence
from crawlerproj.core.policy.entity_losses import (
    FEWEST_HELD,
    entity_losses,
    is_too_many,
    leads_to,
    without,
)
from crawlerproj.core.policy.entity_merge import merged, value_at
from crawlerproj.processing.entities.occurrences import intended
from crawlerproj.stores.records.holds import Decision, GuardState
from crawlerproj.stores.records.mongo_records import Records

_AT_ONCE = 200
_BY_THE_CONNECTOR = (Cause.PAGE_CHANGED, Cause.CONNECTOR_CHANGED)


class Guard:
    """One judgement of a crawler's losses. Those of the `running` execution wait for its end."""

    def __init__(
        self, records: Records, crawler: Crawler, decisions: Sequence[Decision], running: int | None
    ) -> None:
        self._records, self._crawler = records, crawler
        self._decisions, self._running = decisions, running
        self._labels = {connector.label for connector in crawler.options.connector}
        self._finds_nothing: dict[str, bool] = {}
        # The cause of each entity's loss, for each subject.
        self._lost: defaultdict[Subject, dict[str, str]] = defaultdict(dict)
        self._of_a_connector: set[Subject] = set()
        self._broken: set[Subject] = set()
        self._by_values: defaultdict[int, list[tuple[Subject, str]]] = defaultdict(list)

    def judge(self, state: GuardState) -> GuardState:
        losing = 0
        for occurrences in self._records.entities.with_losses(self._crawler.id):
            self._count(occurrences)
            losing += 1
        holds = self._holds(state)
        held = {hold.subject for hold in holds}
        entities = self._records.entities.with_losses(self._crawler.id) if losing else iter(())
        while some := list(islice(entities, _AT_ONCE)):
            self._apply(some, held)
        applied = Counter({s: len(ids) for s, ids in self._lost.items() if s not in held})
        waiting = {key for s in held if not s.is_kept for key in self._lost[s]}
        return replace(state, holds=holds, held=len(waiting), lately=state.lately + applied)

    def _count(self, occurrences: list[Occurrence]) -> None:
        for entity, subject, loss in self._undecided(self._unintended(occurrences)):
            if loss.serial == self._running:
                continue
            is_broken = subject.path == WHOLE and self._is_broken(entity.source, loss)
            if is_broken:
                self._broken.add(subject)
            elif subject.path == WHOLE and loss.cause == Cause.CONNECTOR_CHANGED:
                continue  # The owner has narrowed the connector, as with a filter.
            self._lost[subject][entity.id] = loss.cause
            if entity.source in self._labels:
                self._of_a_connector.add(subject)
            if subject.path == WHOLE:
                self._by_values[_values_of(entity)].append((subject, entity.id))

    def _unintended(self, occurrences: list[Occurrence]) -> list[Occurrence]:
        connectors = self._crawler.options.connector
        return [rest for e in occurrences if (rest := without(e, intended(e, connectors)))]

    def _undecided(self, occurrences: list[Occurrence]) -> Iterator[tuple[Entity, Subject, Loss]]:
        """Yield an entity's losses as the decisions leave them. Confirmed ones are left out."""
        if not occurrences:
            return
        entity = merged(occurrences)
        for path, loss in entity_losses(occurrences).items():
            subject = Subject(entity.type, path, loss.is_kept)
            decision = next((d for d in self._decisions if d.covers(subject, loss.serial)), None)
            if decision is None:
                yield entity, subject, loss
            elif not decision.applies:
                yield entity, subject._replace(is_kept=True), loss

    def _is_broken(self, source: str, loss: Loss) -> bool:
        """Tell whether a connector finds nothing at all, although its pages are there."""
        if source not in self._labels or loss.cause not in _BY_THE_CONNECTOR:
            return False
        if source not in self._finds_nothing:
            # A page that could not be fetched is no sign that the connector still works.
            working = self._records.entities.pages_of(self._crawler.id, source)
            self._finds_nothing[source] = not self._records.pages.any_usable(
                self._crawler.id, working
            )
        return self._finds_nothing[source]

    def _holds(self, state: GuardState) -> list[Hold]:
        most = self._crawler.options.max_loss
        earlier = {hold.subject for hold in state.holds}

        def is_held(subject: Subject, total: int | None) -> bool:
            """With no total, tell whether it may be held, so that counting can mostly be spared."""
            count, lately = len(self._lost[subject]), state.lately[subject]
            if subject.is_kept or not count or most == 100:
                return subject.is_kept and count > 0
            was_held = subject in earlier and count >= FEWEST_HELD
            is_total = subject.path != WHOLE and count >= max(total or 0, 2)
            if (
                was_held
                or subject in self._broken
                or (is_total and subject in self._of_a_connector)
            ):
                return True
            return is_too_many(count + lately, (total or 0) + lately, most)

        totals = self._totals([subject for subject in self._lost if is_held(subject, None)])
        return [
            Hold(*subject, len(causes), total, dict(Counter(causes.values()).most_common()))
            for subject, total in sorted(totals.items())
            if is_held(subject, total) and (causes := self._lost[subject])
        ]

    def _totals(self, subjects: Collection[Subject]) -> dict[Subject, int]:
        """Count what each subject has in all, and acquit the entities that have only moved."""
        totals = dict.fromkeys(subjects, 0)
        for occurrences in self._records.entities.of_crawler(self._crawler.id) if subjects else ():
            if not (own := [s for s in subjects if s.type == occurrences[0].entity.type]):
                continue
            entity = merged(occurrences)
            if not all(each.is_new for each in occurrences):
                for subject in own:
                    totals[subject] += value_at(entity.fields, subject.path) is not None
            if any(WHOLE not in each.losses for each in occurrences):
                for subject, moved in self._by_values.pop(_values_of(entity), ()):
                    del self._lost[subject][moved]
        return totals

    def _apply(self, entities: list[list[Occurrence]], held: set[Subject]) -> None:
        before: list[Occurrence] = []
        after: list[Occurrence] = []
        for occurrences in entities:
            left = self._unintended(occurrences)
            staying = {
                subject.path: subject.is_kept
                for entity, subject, _ in self._undecided(left)
                if subject in held and entity.id in self._lost[subject]
            }
            left = [rest for each in left if (rest := self._judged(each, staying))]
            before += [each for each in occurrences if each.losses]
            losing = {each.entity.url for each in occurrences if each.losses}
            after += [each for each in left if each.entity.url in losing]
        same = {(e.entity.id, e.entity.url): e.entity for e in after}
        # The search index gets its entities from the pages, so those are read again.
        urls = {e.entity.url for e in before if same.get((e.entity.id, e.entity.url)) != e.entity}
        self._records.marks.mark(self._crawler.id, list(urls))
        self._records.entities.replace(self._crawler.id, before, after)

    def _judged(self, occurrence: Occurrence, staying: dict[str, bool]) -> Occurrence | None:
        losses, applied = dict(occurrence.losses), []
        for own in [WHOLE] if WHOLE in losses else occurrence.losses:
            loss = losses[own]
            if kept := [k for path, k in staying.items() if leads_to(occurrence, own, path)]:
                losses[own] = loss._replace(is_kept=all(kept))
            elif loss.serial != self._running:
                applied.append(own)
        return without(replace(occurrence, losses=losses), applied)


def _values_of(entity: Entity) -> int:
    """Return a hash that a page's move does not change."""
    fields = {name: value for name, value in entity.fields.items() if value != entity.url}
    return hash(json.dumps([entity.type, fields], sort_keys=True))
