"""The commands `webhook` and `alerts`."""

from argparse import Namespace
from typing import Any

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.terminal import say, show, show_json, show_table
from crawlerproj.control.operations import notifying


def webhook(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    if arguments.test or arguments.resend is not None:
        attempt = (
            notifying.try_webhook(backends, crawler)
            if arguments.test
            else notifying.send_again(backends, crawler, arguments.resend)
        )
        if arguments.json:
            show_json(attempt.as_json())
        else:
            show(f"{attempt.sentence} It took {attempt.ms:,} ms.")
        return 0 if attempt.succeeded else 1
    deliveries = notifying.deliveries(backends, crawler)
    if arguments.json:
        for delivery in deliveries:
            show_json(delivery)
    elif not show_table(["ID", "EVENT", "AT", "ATTEMPTS", "RESULT"], map(_cells, deliveries)):
        say(
            "Nothing has been sent."
            if crawler.options.webhook
            else f"{crawler.name} has no webhook."
        )
    return 0


def _cells(delivery: dict[str, Any]) -> list[object]:
    result = delivery["message"] + " It will be tried again." * delivery["will_retry"]
    return [*(delivery[key] for key in ("id", "event", "at", "attempts")), result]


def alerts(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    if arguments.test:
        messages = notifying.send_test_alert(backends, crawler)
        for message in messages:
            show_json(message) if arguments.json else show(_line(message))
        return 0 if all(message["sent_at"] for message in messages) else 1
    notifying.warn_if_no_mail_server(backends.settings, [crawler.options])
    found: list[dict[str, Any]] = [a.as_json() for a in backends.records.alerts.all(crawler.id)]
    for alert in found:
        if arguments.json:
            show_json(alert)
            continue
        show(f"{'past' if alert['closed_at'] else 'OPEN'}  {alert['opened_at']}  {alert['title']}")
        for line in (alert["text"], *map(_line, alert["messages"])):
            show(f"      {line}")
    if not found:
        say(f"{crawler.name} has had no alerts.")
    return 0


def _line(message: dict[str, Any]) -> str:
    return f"{message['to'] or 'webhook'}: {message['state']}. {message['problem'] or ''}".strip()
