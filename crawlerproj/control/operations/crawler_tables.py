"""Validates a crawler's auth, webhook, alerts and connector tables.

No error message quotes a value that may be a misplaced secret.
"""

from collections.abc import Mapping

from crawlerproj.core.model.alert_options import Alerts
from crawlerproj.core.model.auth import Auth
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Webhook
from crawlerproj.core.model.validation import Model, validated
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.core.policy.urls import start_url

_MOST_CONNECTORS = 50


def checked_tables(options: Mapping[str, object]) -> dict[str, object]:
    tables: dict[str, object] = {}
    if (auth := options.get("auth")) is not None:
        tables["auth"] = _with_secrets("auth", Auth, auth, "login_url", "token_url")
    if (webhook := options.get("webhook")) is not None:
        tables["webhook"] = _with_secrets("webhook", Webhook, webhook, "url")
    if (alerts := options.get("alerts")) is not None:
        tables["alerts"] = _alerts(alerts, has_webhook=webhook is not None)
    if (connectors := options.get("connector")) is not None:
        tables["connector"] = _connectors(
            connectors if isinstance(connectors, list) else [connectors]
        )
    return tables


def _with_secrets(name: str, model: type[Model], table: object, *url_keys: str) -> Model:
    if not isinstance(table, dict):
        raise BadInput(f"{name} must be a table: write [crawler.{name}] above its keys")
    for key in table.keys() & {"password", "token", "secret", "client_secret"}:
        raise BadInput(
            f"{name}: put the {key} in an environment variable, and name that in {key}_env"
        )
    try:
        for key in url_keys:
            if isinstance(url := table.get(key), str):
                route = route_in(url) if key == "login_url" else ""  # As in /#/login.
                table = table | {key: start_url(url) + route}
        return validated(model, table, quote_values=False)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


def _alerts(table: object, *, has_webhook: bool) -> Alerts:
    if not isinstance(table, dict):
        raise BadInput("alerts must be a table: write [crawler.alerts] above its keys")
    try:
        alerts = validated(Alerts, table, quote_values=False)
    except BadInput as error:
        raise BadInput(f"alerts: {error}") from None
    if alerts.webhook and not has_webhook:
        raise BadInput("alerts: they are to go to the webhook, but the crawler has none")
    return alerts


def _connectors(tables: list[object]) -> tuple[Connector, ...]:
    # The import is late because it loads lxml.
    from crawlerproj.processing.connectors import check_connector

    if len(tables) > _MOST_CONNECTORS:
        raise BadInput(f"a crawler takes at most {_MOST_CONNECTORS} connectors")
    connectors = []
    for number, table in enumerate(tables, 1):
        try:
            connectors.append(check_connector(table))
        except BadInput as error:
            raise BadInput(
                f"connector {number}: {str(error).removeprefix('connector: ')}"
            ) from None
    return tuple(connectors)
