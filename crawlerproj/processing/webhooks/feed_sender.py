"""Sends a crawler's feed to its webhook: in order, signed, and at least once."""

import logging
import random
import time

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.delivery import Attempt
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.processing.claim_keeper import claimed
from crawlerproj.processing.webhooks.feed_messages import event_of, first_group, message_of
from crawlerproj.processing.webhooks.posting import post, post_and_log
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_CHANGES_AT_ONCE = 100
_TIME_SLICE_S = 5  # No post starts after this long, so that other crawlers get their turns.
_BAD_MESSAGE_STATUSES = (400, 413, 422)


class NotDelivered(Exception):
    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt.detail)
        self.wait_s = attempt.retry_after_s


class MessageRefused(NotDelivered):
    """The receiver's status says that the message is bad, though the receiver may be at fault."""


def deliver(backends: Backends, crawler_id: str) -> str | None:
    """Send the changes that are due. Return the cause of a failure, without the secret URL."""
    records = backends.records
    with claimed(records.deliveries, crawler_id, backends.settings.lease_seconds) as claim:
        if claim is None:
            return None
        crawler, state = records.crawlers.with_id(crawler_id), claim.final_state
        state |= {key: claim.previous_state.get(key, 0) for key in ("failures", "accepted")}
        state["batch"] = claim.previous_state.get("batch", _CHANGES_AT_ONCE)
        deadline = time.monotonic() + _TIME_SLICE_S
        while time.monotonic() < deadline:
            if not (pending := records.changes.undelivered(crawler_id, state["batch"])):
                break
            changes = first_group(pending)
            try:
                if (
                    crawler
                    and crawler.options.webhook
                    and not _try_send(backends, crawler, changes, state)
                ):
                    continue
            except NotDelivered as error:
                assert crawler is not None
                state["failures"] += 1
                wait_s = retry_wait_s(state["failures"], jitter=random.random())
                claim.cooldown_s = max(wait_s, error.wait_s)
                return f"The webhook of {crawler.name} failed: {error}"
            records.changes.delivered(crawler_id, changes[-1].id)
            state["failures"] = 0
    return None


def _try_send(
    backends: Backends, crawler: Crawler, changes: list[Change], state: dict[str, int]
) -> bool:
    """Send the entries. Return False if they have to be offered again in smaller messages."""
    try:
        _send(backends, crawler, changes)
    except MessageRefused:
        if len(changes) > 1:
            state["batch"] = len(changes) // 2
            return False
        if not (test_entry := _test_entry(backends, crawler, changes[0], state["accepted"])):
            raise
        # A receiver that is set up wrongly refuses this entry too, and then nothing is skipped.
        _check(post(backends, crawler, message_of(backends.records, [test_entry])))
        _send_or_skip(backends, crawler, changes[0])
    else:
        state["batch"] = min(2 * state["batch"], _CHANGES_AT_ONCE)
        if event_of(changes[0]) == "changes":  # A test entry is looked for among these.
            state["accepted"] = changes[-1].id
    return True


def _test_entry(
    backends: Backends, crawler: Crawler, refused: Change, accepted: int
) -> Change | None:
    """Return the last entry that the receiver took, or else the one after the refused entry."""
    found = backends.records.changes.after(crawler.id, (accepted or refused.id) - 1, most=2)
    return next((change for change in found if change.id != refused.id), None)


def _send_or_skip(backends: Backends, crawler: Crawler, change: Change) -> None:
    try:
        _send(backends, crawler, [change])
    except MessageRefused as refusal:
        detail = f"the webhook refuses entry {change.id} of the feed ({refusal}), and takes others"
        logger.warning("%s: %s. It is not sent again.", crawler.name, detail)
        if change.url:
            backends.records.texts.add_problem(crawler.id, change.url, "undelivered", detail)


def _send(backends: Backends, crawler: Crawler, changes: list[Change]) -> None:
    _check(post_and_log(backends, crawler, message_of(backends.records, changes)))


def _check(attempt: Attempt) -> None:
    if not attempt.succeeded:
        raise (MessageRefused if attempt.status in _BAD_MESSAGE_STATUSES else NotDelivered)(attempt)
