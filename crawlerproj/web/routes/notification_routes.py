"""The routes of a crawler's webhook and alerts."""

import math
from typing import Annotated

from fastapi import Path, Response

from crawlerproj.control.operations import notifying
from crawlerproj.control.operations.brand_crawlers import with_unsaved_webhook
from crawlerproj.processing.alerts.outbox import DAY_S
from crawlerproj.stores.records.tokens import TokenKind
from crawlerproj.web import limits
from crawlerproj.web import notification_models as models
from crawlerproj.web.authentication import TRIAL, CurrentCaller, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json, Refused
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import WebhookKeys
from crawlerproj.web.response_models import Listing

routes = router("webhook and alerts")


@routes.post("/webhook/test", response_model=models.Attempt, dependencies=[TRIAL])
def try_webhook(
    backends: Stores, crawler: OwnCrawler, draft: WebhookKeys | None = None
) -> Response:
    """Send a signed `test` event, and tell what happened. A body is tried without being saved."""
    if draft:
        crawler = with_unsaved_webhook(backends, crawler, draft.model_dump())
    return Json(notifying.try_webhook(backends, crawler, is_saved=not draft).as_json())


@routes.get("/webhook/deliveries", response_model=Listing[models.Delivery])
def list_deliveries(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """The webhook's latest messages, by their last attempt, newest first."""
    return pager.part_of(notifying.deliveries(backends, crawler))


@routes.post("/webhook/deliveries/{id}/resend", response_model=models.Attempt, dependencies=[TRIAL])
def send_again(
    backends: Stores, crawler: OwnCrawler, id: Annotated[str, Path(description="The delivery.")]
) -> Response:
    """Send a message again, and tell what happened."""
    return Json(notifying.send_again(backends, crawler, id).as_json())


@routes.get("/alerts", response_model=Listing[models.Alert])
def list_alerts(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """The open incidents and then the past alerts, each with its messages."""
    return pager.part_of([alert.as_json() for alert in backends.records.alerts.all(crawler.id)])


@routes.get("/alerts/status", response_model=models.AlertStatus)
def alert_status(backends: Stores, crawler: OwnCrawler) -> Response:
    """What the operator has set up for alerts."""
    settings = backends.settings
    return Json({"can_email": bool(settings.smtp_url), "has_links": bool(settings.console_url)})


@routes.post("/alerts/test", response_model=models.AlertTest, dependencies=[TRIAL])
def send_test_alert(backends: Stores, caller: CurrentCaller, crawler: OwnCrawler) -> Response:
    """Send a test to the saved recipients, and tell what happened."""
    alerts, most = crawler.options.alerts, limits.TEST_EMAILS_A_DAY
    emails = len(alerts.emails) if alerts and backends.settings.smtp_url else 0
    if emails and caller.token.kind is not TokenKind.OPERATOR:
        account = f"{crawler.brand} test emails"
        count, left_s = backends.records.calls.count(account, emails, window_s=DAY_S)
        if count > most:
            wait = {"Retry-After": str(math.ceil(left_s))}
            raise Refused(403, f"a brand may send {most} test emails a day", headers=wait)
    return Json({"messages": notifying.send_test_alert(backends, crawler)})
