"""Embeds a crawler's texts in their log's order: all titles and headings, and then the rest."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice

from crawlerproj.processing.backlog import catch_up_vectors, pages_after
from crawlerproj.processing.claim_keeper import Claim, claimed
from crawlerproj.processing.embedding.model import Model
from crawlerproj.processing.embedding.model_choice import RETRY_AFTER_S, loaded_model, model_tag
from crawlerproj.processing.embedding.progress import Progress
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.search.index_contract import IndexedPage, Vectors
from crawlerproj.stores.search.parts import parts_of, vector_key

_PAGES_AT_ONCE = 50
_MOST_IN_A_BATCH = 2000
_FEWEST_WORTH_A_COUNT = 1000
_OTHER_MODELS_KEPT = timedelta(days=7)  # Other machines may not have changed their model yet.


def embed_for_a_while(backends: Backends, crawler: str, seconds: float, *, threads: int) -> bool:
    """Embed for about this long. Return False if it cannot: the crawler is held, or no model."""
    settings, records = backends.settings, backends.records
    if (tag := model_tag(settings)) is None:
        return False
    backends.check_room()
    with claimed(records.embedding, crawler, settings.lease_seconds) as claim:
        if claim is None:
            return False
        claim.cooldown_s = seconds  # A failure must not take the turns of other crawlers.
        if (model := loaded_model(settings)) is None:
            claim.cooldown_s = RETRY_AFTER_S
            return False
        with ThreadPoolExecutor(threads) as pool:
            _Turn(backends, claim, tag, model, pool, threads).run(time.monotonic() + seconds)
        claim.cooldown_s = 0
    if records.crawlers.with_id(crawler) is None:
        backends.forget_crawler(crawler)  # It was deleted meanwhile.
    return True


class _Turn:
    def __init__(
        self,
        backends: Backends,
        claim: Claim,
        tag: str,
        model: Model,
        pool: ThreadPoolExecutor,
        threads: int,
    ) -> None:
        self._backends, self._records = backends, backends.records
        self._claim, self._crawler = claim, claim.crawler
        self._tag, self._model = tag, model
        self._pool, self._threads = pool, threads
        self._all = Progress.of_each_model(claim.previous_state)
        self._progress = self._all.setdefault(tag, Progress())
        self._new: dict[int, bytes] = {}

    def run(self, deadline: float) -> None:
        records, progress = self._records, self._progress
        if not self._claim.keep(**progress.as_state(self._tag)):
            return
        known = catch_up_vectors(self._backends, self._crawler, progress.space)
        # Texts get their numbers before they are written, so one may be on its way.
        state = records.processing.state(self._crawler)
        is_done = self._embed(known, deadline, heads=True) and self._embed(known, deadline)
        if self._new:
            after = known.position()
            if not records.vectors.append(self._crawler, progress.space, after, self._new):
                return  # Another process has taken over.
            progress.vectors += len(self._new)
            catch_up_vectors(self._backends, self._crawler, progress.space)
        if self._claim.keep(**progress.as_state(self._tag)) and is_done:
            self._tidy_up(known)
            if not state.get("holder") or progress.bodies >= state.get("seq", 0):
                records.processing.note_while(
                    self._crawler, "embedded", self._tag, seq=state.get("seq")
                )

    def _embed(self, known: Vectors, deadline: float, *, heads: bool = False) -> bool:
        """Move one of the two positions on. Return whether it has reached the end of the log."""
        cursor = "heads" if heads else "bodies"
        for page in self._pages_after(getattr(self._progress, cursor)):
            # A page may have been added since the heads were done.
            texts = [part.passages[:1] if heads else part.passages for part in parts_of(page)]
            wanted = {vector_key(text): text for each in texts for text in each if text}
            missing = iter(wanted.keys() - self._new.keys() - known.get(wanted).keys())
            while keys := list(islice(missing, 2 * self._threads)):
                vectors = self._pool.map(self._model.embed_passage, map(wanted.__getitem__, keys))
                self._new.update(zip(keys, vectors, strict=True))
                if time.monotonic() > deadline or len(self._new) >= _MOST_IN_A_BATCH:
                    return False
            setattr(self._progress, cursor, page.seq)
            if time.monotonic() > deadline:
                return False
        return True

    def _pages_after(self, seq: int) -> Iterator[IndexedPage]:
        for batch in pages_after(self._records, self._crawler, seq, _PAGES_AT_ONCE):
            yield from batch

    def _tidy_up(self, known: Vectors) -> None:
        """Drop the vectors of texts and models that are out of use, once they may be the most."""
        progress, now = self._progress, datetime.now(UTC)
        progress.in_use = progress.in_use or progress.vectors
        spaces = {each.space for each in self._all.values()}
        if progress.vectors > 2 * progress.in_use + _FEWEST_WORTH_A_COUNT:
            progress = self._all[self._tag] = self._copy_those_in_use(known)
        progress.at = now
        kept = {tag: each for tag, each in self._all.items() if now - each.at < _OTHER_MODELS_KEPT}
        in_use = {each.space for each in kept.values()}
        if self._claim.keep(models=Progress.as_models(kept)) and in_use != spaces:
            self._records.vectors.delete_all(self._crawler, keep=in_use)
            self._backends.index.drop_vectors(self._crawler, keep=in_use)

    def _copy_those_in_use(self, known: Vectors) -> Progress:
        parts = (part for page in self._pages_after(0) for part in parts_of(page))
        keys = iter({vector_key(text) for part in parts for text in part.passages if text})
        fresh, number = Progress(heads=self._progress.heads, bodies=self._progress.bodies), 0
        while some := list(islice(keys, _MOST_IN_A_BATCH)):
            if vectors := known.get(some):
                number = self._records.vectors.append(self._crawler, fresh.space, number, vectors)
                fresh.in_use = fresh.vectors = fresh.vectors + len(vectors)
        catch_up_vectors(self._backends, self._crawler, fresh.space)
        return fresh
