"""Sends a crawler's feed to its webhook: in order, signed, and at least once."""

import asyncio
import hashlib
import hmac
import json
import logging
import random
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.secrets import SecretMissing, secret
from crawlerproj.core.policy.address_rule import Private, private_for
from crawlerproj.core.policy.pace import LONGEST_AWAITED_PAUSE_S, retry_after_s
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.core.policy.urls import site_of
from crawlerproj.processing.claim_keeper import claimed
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.secret_encryption import secrets_of

logger = logging.getLogger(__name__)
SIGNATURE_HEADER = "X-Crawlerproj-Signature"
_CHANGES_AT_ONCE = 100
_POSTS_PER_CLAIM = 20
_TIMEOUT_S = 10
_BAD_MESSAGE_STATUSES = (400, 413, 422)


class NotDelivered(Exception):
    def __init__(self, cause: str, wait_s: float | None = None) -> None:
        super().__init__(cause)
        self.wait_s = min(wait_s or 0, LONGEST_AWAITED_PAUSE_S)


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
        for _ in range(_POSTS_PER_CLAIM):
            if not (pending := records.changes.undelivered(crawler_id, state["batch"])):
                break
            changes = list(takewhile(lambda change: change.url, pending)) or pending[:1]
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
        _send(backends, crawler, [test_entry])
        _send_or_skip(backends, crawler, changes[0])
    else:
        state["batch"] = min(2 * state["batch"], _CHANGES_AT_ONCE)
        state["accepted"] = changes[-1].id if changes[0].url else state["accepted"]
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


def _message(backends: Backends, crawler: Crawler, changes: list[Change]) -> dict[str, object]:
    head = {"brand": crawler.brand, "crawler": crawler.name, "sent_at": iso(datetime.now(UTC))}
    if changes[0].url:
        return {"event": "changes", **head, "changes": [change.as_json() for change in changes]}
    execution = backends.records.executions.get(changes[0].execution)
    summary = execution and backends.records.summary(execution).as_json()
    return {"event": "execution_ended", **head, "summary": summary}


def _send(backends: Backends, crawler: Crawler, changes: list[Change]) -> None:
    webhook = crawler.options.webhook
    body = json.dumps(_message(backends, crawler, changes)).encode()
    assert webhook is not None
    try:
        key = secret(webhook.secret_env, secrets_of(crawler, backends.settings)).encode(
            errors="surrogateescape"
        )
    except SecretMissing as error:
        raise NotDelivered(str(error)) from None
    signature = f"sha256={hmac.new(key, body, hashlib.sha256).hexdigest()}"
    headers = {
        b"Content-Type": [b"application/json"],
        SIGNATURE_HEADER.encode(): [signature.encode()],
    }
    latest = backends.records.executions.latest(crawler)
    private = latest is not None and private_for(
        site_of(webhook.url), replace(latest, crawler=crawler), backends.settings
    )
    asyncio.run(_post(backends, webhook.url, headers, body, private_allowed=private))


async def _post(
    backends: Backends,
    url: str,
    headers: dict[bytes, list[bytes]],
    body: bytes,
    *,
    private_allowed: Private,
) -> None:
    from crawlerproj.net.http.failures import FAILURES, verdict_on
    from crawlerproj.net.http.pools import Pools  # Most crawlers have no webhook.

    pools = Pools(backends.settings)
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            reply = await pools.request(
                "POST", url, headers, body, private_allowed=private_allowed, verify_tls=True
            )
            reply.release()
    except TimeoutError:
        raise NotDelivered(f"no answer within {_TIMEOUT_S} s") from None
    except FAILURES as error:
        raise NotDelivered(verdict_on(error).detail or "") from None
    finally:
        pools.close()
    if not 200 <= reply.status < 300:
        asked = reply.head.last(b"Retry-After")
        wait_s = retry_after_s(asked, date_header=None, now=datetime.now(UTC))
        kind = MessageRefused if reply.status in _BAD_MESSAGE_STATUSES else NotDelivered
        raise kind(f"HTTP {reply.status}", wait_s)
