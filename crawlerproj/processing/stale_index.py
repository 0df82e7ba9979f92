"""Notices a search index that is newer than the records, as after a restore, and empties it."""

import logging
import time
from functools import partial

from crawlerproj.processing.claim_keeper import claimed
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)


def clear_stale_index(backends: Backends, crawler: str) -> None:
    """Empty the crawler's index if the records never were as it has them. Catching up fills it."""
    records, is_stale = backends.records, partial(_stale_position, backends, crawler)
    while is_stale():
        # Without the claim, one process could empty the index that another has begun to fill.
        with claimed(records.index_clearing, crawler, backends.settings.lease_seconds) as claim:
            if claim and (position := is_stale()):
                if not records.text_numbers.may_have_forgotten(position):
                    records.changes.skip_lost_ids()
                    logger.warning(
                        "The search index is newer than the records, as after a restore. "
                        "It is being built again."
                    )
                backends.index.clear(crawler)
            if claim:
                return
        time.sleep(0.1)


def clear_stale_vectors(backends: Backends, crawler: str, space: str) -> None:
    vectors = backends.index.vectors(crawler, space)
    vectors.clear_unless(partial(backends.records.vectors.has_batch, crawler, space))


def _stale_position(backends: Backends, crawler: str) -> int:
    numbers, positions = backends.records.text_numbers, backends.index.positions(crawler)
    return next((seq for seq in positions if seq and not numbers.has_issued(crawler, seq)), 0)
