"""Saves and shows crawlers for API callers. Secrets go in as values, and are never returned."""

import hashlib
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from crawlerproj.control.operations.conflicts import AlreadyExists, BadField, Outdated, OverCap
from crawlerproj.control.operations.crawler_management import check_crawler, check_replaceable
from crawlerproj.control.operations.live_figures import crawler_status
from crawlerproj.control.operations.notifying import retry_now
from crawlerproj.core.model.crawler import Crawler, CrawlerSpec
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.options import TABLES, Options
from crawlerproj.core.model.secrets import SecretMissing
from crawlerproj.core.policy.logins import OwnOrigins
from crawlerproj.core.policy.urls import origin_of, target_of
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.secret_encryption import encrypt_secrets, secrets_of

_HIDDEN = "/…"
_SECRET_OF = {"basic": "password", "form": "password", "bearer": "token", "oauth2": "client_secret"}
SAVING = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Secret:
    field: str
    variable: str
    value: str | None  # None if the request left the secret out.


def check_for_brand(brand: str, name: str, keys: Mapping[str, Any]) -> CrawlerSpec:
    """Validate a crawler for a scope preview. The result has no secrets, so do not save it."""
    return _checked(brand, name, keys)[0]


def save_for_brand(
    backends: Backends,
    brand: str,
    name: str,
    keys: Mapping[str, Any],
    *,
    only_new: bool,
    revisions: Collection[str] = (),
) -> tuple[Crawler, bool]:
    """Save a crawler with its secrets encrypted. Return the crawler, and whether it is new.

    With `revisions`, only a crawler that has one of them is replaced. "*" stands for any.
    """
    crawlers = backends.records.crawlers
    saved = crawlers.find(brand, name)
    if revisions and not (saved and {saved.revision, "*"} & set(revisions)):
        raise _outdated(name, saved)
    if not only_new:
        check_replaceable(saved)
    spec = spec_for_brand(backends, saved, brand, name, keys)
    most = backends.records.brands.caps(brand).crawlers
    over_cap = OverCap(f"{brand} may have {most:,} crawlers; delete one, or ask the operator")
    with SAVING:
        is_new = crawlers.find(brand, name) is None
        if only_new and not is_new:
            raise AlreadyExists(f"a crawler named {name} exists")
        if is_new and crawlers.count(brand) >= most:
            raise over_cap
        crawler = crawlers.save_over(saved, spec) if saved and revisions else crawlers.save(spec)
        if crawler is None:
            raise _outdated(name, crawlers.find(brand, name))
        # Another server has just saved a crawler for this brand too.
        if is_new and crawlers.count(brand) > most:
            crawlers.delete(crawler)
            raise over_cap
    after_saving(backends, crawler)
    return crawler, is_new


def spec_for_brand(
    backends: Backends, saved: Crawler | None, brand: str, name: str, keys: Mapping[str, Any]
) -> CrawlerSpec:
    """Return what is to be saved, with the secrets of `saved` that the keys leave out."""
    spec, secrets = _checked(brand, name, _with_webhook_url(keys, saved))
    values = {s.variable: s.value or _saved_secret(backends, saved, spec, s) for s in secrets}
    return replace(
        spec, api_made=True, encrypted_secrets=encrypt_secrets(values, backends.settings)
    )


def after_saving(backends: Backends, crawler: Crawler) -> None:
    backends.records.holds.request(crawler.id)
    retry_now(backends, crawler)  # The change may have mended the webhook.
    # The running execution would otherwise keep the operator's network access and secrets.
    if running := operators_run(backends, crawler):
        backends.records.executions.end(running.id, State.CANCELLED)


def operators_run(backends: Backends, crawler: Crawler) -> Execution | None:
    running = backends.records.executions.unfinished_of(crawler)
    return running if running and not running.crawler.api_made else None


def with_draft_login(backends: Backends, saved: Crawler, auth: Mapping[str, Any]) -> Crawler:
    """Return the crawler as it would be if it were saved with this login. Nothing is saved."""
    check_replaceable(saved)
    keys = saved.options.model_dump(mode="json", exclude=set(TABLES))
    keys |= {"urls": backends.records.crawlers.urls(saved), "auth": auth}
    spec = spec_for_brand(backends, saved, saved.brand, saved.name, keys)
    secrets = spec.encrypted_secrets
    return replace(
        saved, options=spec.options, api_made=True, encrypted_secrets=secrets, unreadable=None
    )


def _outdated(name: str, now: Crawler | None) -> Outdated:
    return Outdated(f"{name} was {'changed' if now else 'deleted'} after you read it")


def shown_to_brand(
    backends: Backends, crawler: Crawler, *, most_urls: int | None = None
) -> dict[str, object]:
    records, options = backends.records, crawler.options
    keys = options.model_dump(mode="json")
    if auth := options.auth:
        keys["auth"] = {k: v for k, v in keys["auth"].items() if not k.endswith("_env")}
        keys["auth"]["headers"] = dict.fromkeys([*auth.headers, *auth.headers_env])
    if options.webhook:
        keys["webhook"] |= {"url": _without_path(options.webhook.url)}
        del keys["webhook"]["secret_env"]
    crawlers = records.crawlers
    return {
        "brand": crawler.brand,
        "name": crawler.name,
        "urls": crawlers.first_urls(crawler, most_urls) if most_urls else crawlers.urls(crawler),
        **keys,
        "url_count": crawler.url_count,
        "spider": crawler.spider and crawler.spider.name,
        "api_made": crawler.api_made,
        "revision": crawler.revision,
        "incidents": [alert.condition.title for alert in records.alerts.open(crawler.id)],
        **crawler_status(backends, crawler),
    }


def with_unsaved_webhook(backends: Backends, saved: Crawler, keys: Mapping[str, Any]) -> Crawler:
    """Return the crawler with the webhook that a PUT of these keys would give it."""
    given = _with_webhook_url({"urls": [saved.first_url], "webhook": keys}, saved)
    spec, (secret,) = _checked(saved.brand, saved.name, given)
    value = secret.value or _saved_secret(backends, saved, spec, secret)
    encrypted = encrypt_secrets({secret.variable: value}, backends.settings)
    return replace(saved, options=spec.options, api_made=True, encrypted_secrets=encrypted)


def _without_path(url: str) -> str:
    """Hide a webhook URL's path and query, which many services use as a password."""
    return url if target_of(url) == "/" else origin_of(url) + _HIDDEN


def _with_webhook_url(keys: Mapping[str, Any], saved: Crawler | None) -> Mapping[str, Any]:
    webhook = keys.get("webhook")
    if not (webhook and webhook["url"].endswith(_HIDDEN)):
        return keys
    old = saved.options.webhook if saved and saved.encrypted_secrets else None
    if not (old and _without_path(old.url) == webhook["url"]):
        raise BadField("webhook.url", "give the whole URL")
    return {**keys, "webhook": webhook | {"url": old.url}}


def _checked(brand: str, name: str, keys: Mapping[str, Any]) -> tuple[CrawlerSpec, list[_Secret]]:
    options, secrets = dict(keys), list[_Secret]()

    def named(field: str, value: str | None) -> str:
        variable = "SEALED_" + hashlib.sha256(field.lower().encode()).hexdigest()[:16]
        secrets.append(_Secret(field, variable, value))
        return variable

    if options.get("auth"):
        options["auth"] = auth = dict(options["auth"])
        for key in ("password", "token", "client_secret"):
            if (value := auth.pop(key, None)) or key == _SECRET_OF.get(auth["type"]):
                auth[f"{key}_env"] = named(f"auth.{key}", value)
        headers = auth.pop("headers", {})
        auth["headers_env"] = {h: named(f"auth.headers.{h}", v) for h, v in headers.items()}
    if webhook := options.get("webhook"):
        options["webhook"] = webhook = dict(webhook)
        webhook["secret_env"] = named("webhook.secret", webhook.pop("secret", None))
    urls = options.pop("urls")
    try:
        return check_crawler(urls, options, brand=brand, name=name, with_tables=True), secrets
    except BadInput as error:
        raise _about_a_field(str(error)) from None


def _about_a_field(message: str) -> BadField:
    field = message.split(" ")[0].removesuffix(":")
    if field == "auth":
        message = message.replace(" or headers_env", "").replace("_env", "")
    elif field not in Options.model_fields:
        return BadField("urls", message)
    detail = message.removeprefix(field).lstrip(": ")
    return BadField(field, f"number {detail}" if detail[:1].isdigit() else detail)


def _saved_secret(
    backends: Backends, saved: Crawler | None, spec: CrawlerSpec, secret: _Secret
) -> str:
    # Without encrypted secrets, the names would be looked up in the operator's environment.
    if saved and saved.encrypted_secrets:
        try:
            value = secrets_of(saved, backends.settings).get(secret.variable)
        except SecretMissing as error:
            raise BadField(secret.field, f"give it again, since {error}") from None
        if value:
            if _has_same_destination(backends, saved, spec, secret):
                return value
            raise BadField(secret.field, "give it again, since where or how it is sent has changed")
    raise BadField(secret.field, "is missing")


def _has_same_destination(
    backends: Backends, saved: Crawler, spec: CrawlerSpec, secret: _Secret
) -> bool:
    old, new = saved.options, spec.options
    if secret.field.startswith("webhook."):
        return bool(old.webhook and new.webhook and old.webhook.url == new.webhook.url)
    assert old.auth and new.auth
    origins = OwnOrigins(backends.records.crawlers.urls(saved))
    login_keys = ("type", "login_url", "password_field", "token_url")
    return (
        all(getattr(old.auth, key) == getattr(new.auth, key) for key in login_keys)
        and new.verify_tls >= old.verify_tls
        and new.legacy_tls <= old.legacy_tls
        and all(url in origins for url in spec.urls)
    )
