"""Signs one message, posts it within the address rule, and tells what came of it."""

import asyncio
import hashlib
import hmac
import json
import time
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.delivery import Attempt, Result, WebhookMessage
from crawlerproj.core.model.execution import Execution, State, iso
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.model.secrets import SecretMissing, secret
from crawlerproj.core.policy.address_rule import Private, private_for
from crawlerproj.core.policy.pace import LONGEST_AWAITED_PAUSE_S, retry_after_s
from crawlerproj.core.policy.urls import site_of
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.secret_encryption import secrets_of

SIGNATURE_HEADER = "X-Crawlerproj-Signature"
_TIMEOUT_S = 10
_RESULTS: dict[str | None, Result] = {
    Reason.TLS: Result.CERTIFICATE,
    Reason.PRIVATE_ADDRESS: Result.NOT_ALLOWED,
    Reason.TIMEOUT: Result.NO_ANSWER,
}


def post_and_log(backends: Backends, crawler: Crawler, message: WebhookMessage) -> Attempt:
    attempt = post(backends, crawler, message)
    backends.records.webhook_log.note(crawler.id, message, attempt)
    return attempt


def post(
    backends: Backends,
    crawler: Crawler,
    message: WebhookMessage,
    private_hosts: Collection[str] = (),
) -> Attempt:
    """Post the message. `private_hosts` stands in for an execution's, until there is one."""
    webhook, settings, now = crawler.options.webhook, backends.settings, datetime.now(UTC)
    assert webhook is not None
    try:
        key = secret(webhook.secret_env, secrets_of(crawler, settings))
    except SecretMissing as error:
        return Attempt(Result.NO_SECRET, str(error))
    head = {"brand": crawler.brand, "crawler": crawler.name, "sent_at": iso(now)}
    body = json.dumps({"event": message.event, **head, **message.content}).encode()
    digest = hmac.new(key.encode(errors="surrogateescape"), body, hashlib.sha256).hexdigest()
    headers = {
        b"Content-Type": [b"application/json"],
        SIGNATURE_HEADER.encode(): [f"sha256={digest}".encode()],
    }
    latest = backends.records.executions.latest(crawler) or Execution(
        "", crawler, 0, State.QUEUED, 0, frozenset(private_hosts), now
    )
    private = private_for(site_of(webhook.url), replace(latest, crawler=crawler), settings)
    started_at = time.monotonic()
    attempt = asyncio.run(_request(settings, webhook.url, headers, body, private))
    return replace(attempt, ms=round(1000 * (time.monotonic() - started_at)))


async def _request(
    settings: Settings, url: str, headers: dict[bytes, list[bytes]], body: bytes, private: Private
) -> Attempt:
    from crawlerproj.net.http.failures import FAILURES, verdict_on
    from crawlerproj.net.http.pools import Pools  # Most crawlers have no webhook.

    pools = Pools(settings, crawls=False)
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            reply = await pools.request(
                "POST", url, headers, body, private_allowed=private, verify_tls=True
            )
            reply.release()
    except TimeoutError:
        return Attempt(Result.NO_ANSWER, f"no answer within {_TIMEOUT_S} s")
    except FAILURES as error:
        verdict = verdict_on(error)
        return Attempt(_RESULTS.get(verdict.reason, Result.UNREACHABLE), verdict.detail or "")
    finally:
        pools.close()
    asked_s = retry_after_s(
        reply.head.last(b"Retry-After"), date_header=None, now=datetime.now(UTC)
    )
    return Attempt(
        Result.DELIVERED if 200 <= reply.status < 300 else Result.REFUSED,
        f"HTTP {reply.status}",
        reply.status,
        retry_after_s=min(asked_s or 0, LONGEST_AWAITED_PAUSE_S),
    )
