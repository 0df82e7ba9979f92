"""Judges the losses that wait: applies the few, holds the many, and obeys the owner's decisions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from crawlerproj.core.model.connector import Connector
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
from crawlerproj.core.policy.entity_merge import merged
from crawlerproj.core.policy.entity_successors import Successors
from crawlerproj.core.policy.field_paths import value_at
from crawlerproj.processing.entities.occurrences import connectors_of, intended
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
        self._decisions, self._running = decisions[::-1], running  # The last decision wins.
        self._works: dict[str, bool] = {}
        # The cause of each entity's loss, for each subject.
        self._lost: defaultdict[Subject, dict[str, str]] = defaultdict(dict)
        self._of_a_connector: set[Subject] = set()
        self._broken: set[Subject] = set()
        self._successors = Successors()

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
        state = replace(state, max_loss=self._crawler.options.max_loss)
        return replace(state, holds=holds, held=len(waiting), lately=state.lately + applied)

    def _count(self, occurrences: list[Occurrence]) -> None:
        for entity, subject, loss in self._undecided(self._unintended(occurrences)):
            if loss.serial == self._running:
                continue
            self._lost[subject][entity.id] = loss.cause
            connectors = connectors_of(entity, self._crawler.options.connector)
            if subject.path != WHOLE:
                self._of_a_connector.update([subject] if connectors else [])
                continue
            self._successors.add_lost(entity, is_on_a_copy=loss.cause == Cause.DUPLICATE)
            if connectors and loss.cause in _BY_THE_CONNECTOR:
                self._broken.update([subject] if all(map(self._finds_nothing, connectors)) else [])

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

    def _finds_nothing(self, connector: Connector) -> bool:
        records, crawler, label = self._records, self._crawler.id, connector.label
        if label not in self._works:
            # A page that could not be fetched is no sign that the connector still works.
            working = records.entities.pages_of(crawler, label)
            self._works[label] = records.pages.any_usable(crawler, working)
        return not self._works[label]

    def _holds(self, state: GuardState) -> list[Hold]:
        most = self._crawler.options.max_loss
        earlier = {hold.subject for hold in state.holds if state.max_loss == most}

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
        totals, moved = dict.fromkeys(subjects, 0), set[str]()
        for occurrences in self._records.entities.of_crawler(self._crawler.id) if subjects else ():
            entity, is_new = merged(occurrences), all(each.is_new for each in occurrences)
            for subject in () if is_new else subjects:
                if subject.type == entity.type:
                    totals[subject] += value_at(entity.fields, subject.path) is not None
            if live := [each for each in occurrences if WHOLE not in each.losses]:
                changed = any(each.has_changed for each in live)
                moved.update(
                    self._successors.replaced_by(entity, is_new=is_new, has_changed=changed)
                )
        for subject in (each for each in self._lost if each.path == WHOLE):
            self._lost[subject] = {k: v for k, v in self._lost[subject].items() if k not in moved}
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
