"""Reads a standing worker's start-URL message as a crawler."""

import difflib
import hmac
import json
import logging
from dataclasses import replace
from typing import Any

from scrapy import FormRequest

from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.crawler import DEFAULT_BRAND, CrawlerSpec, RequestExtras
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.model.validation import validated
from crawlerproj.core.policy.click_ids import without_click_ids
from crawlerproj.core.policy.urls import start_url
from crawlerproj.spiders.message_reader import LONGEST_MESSAGE
from crawlerproj.stores.secret_encryption import encrypt_secrets, secret_key

logger = logging.getLogger(__name__)
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_OPTION_KEYS = [*Options.model_fields, "crawler_name", "brand"]
# These keys of `meta` are the crawler's own, or would take a request past its manners.
_RESERVED_PREFIXES = ("_", "crawlerproj", "autothrottle_", "handle_httpstatus_")
_RESERVED = frozenset(
    {"dont_merge_cookies", "dont_obey_robotstxt", "dont_redirect", "dont_retry"}
    | {"download_latency", "download_slot", "verbatim_url"}
)
# These keys override an option, and so have its bounds.
_LIMITS = {"download_timeout": "timeout", "download_maxsize": "max_bytes"}


def read_message(message: bytes, encoding: str, settings: Settings) -> CrawlerSpec:
    """Return the crawler that the message describes, or raise BadInput."""
    fields = _fields_of(message, encoding)
    url, meta = fields.pop("url", None), fields.pop("meta", None) or {}
    if not isinstance(url, str) or not isinstance(meta, dict):
        raise BadInput('it needs a "url" that is text, and "meta" must be an object')
    method = str(fields.pop("method", None) or "GET").upper()
    if method not in _METHODS:
        raise BadInput(f'"method" must be one of {", ".join(_METHODS)}')
    body = ""
    if fields:
        form = {name: _form_values(name, value) for name, value in fields.items()}
        request = FormRequest(start_url(url), method=method, formdata=form)
        url, body = request.url, request.body.decode()
    if method != "GET":  # The crawl would go on to the plain URL, and that with GET.
        url = without_click_ids(start_url(url))

    # People keep notes of their own in meta, but a near miss is a mistyped option.
    options = {k: v for k, v in meta.items() if difflib.get_close_matches(k, _OPTION_KEYS, 1, 0.8)}
    meta = _request_meta({key: value for key, value in meta.items() if key not in options})
    brand, name = options.pop("brand", DEFAULT_BRAND), options.pop("crawler_name", None)
    spec = check_crawler([url], options, brand=str(brand), name=name and str(name))
    if method == "GET" and not meta:
        return spec
    if method != "GET" and spec.options.fast_crawl:
        raise BadInput(f"fast_crawl revisits pages with GET, not with {method}")
    meta_json = json.dumps(meta, sort_keys=True)
    form_parts = method, spec.urls[0], *sorted(body.split("&"))
    extras = RequestExtras(
        method,
        form_digest=_digest(settings, *form_parts),
        digest=_digest(settings, *form_parts, meta_json),
        has_proxy=bool(meta.get("proxy")),
        encrypted=encrypt_secrets({"body": body, "meta": meta_json}, settings),
    )
    return replace(spec, extras=extras)


def _fields_of(message: bytes, encoding: str) -> dict[str, Any]:
    if len(message) > LONGEST_MESSAGE:
        raise BadInput(f"it is longer than {LONGEST_MESSAGE} bytes")
    try:
        text = message.decode(encoding).lstrip("\ufeff").strip()
        return dict(json.loads(text)) if text.startswith("{") else {"url": text}
    except ValueError as error:
        raise BadInput(f"it is neither a URL nor JSON in {encoding}: {error}") from None


def _form_values(name: str, given: object) -> list[str]:
    values = given if isinstance(given, list) else [given]
    if not all(isinstance(value, str | int | float) for value in values):
        raise BadInput(f"the form field {name!r:.80} must be text, a number, or a list of those")
    return [value if isinstance(value, str) else json.dumps(value) for value in values]


def _request_meta(meta: dict[str, Any]) -> dict[str, Any]:
    """Check the keys that the downloader reads, and drop those that a message may not set."""
    if reserved := [k for k in meta if k in _RESERVED or k.startswith(_RESERVED_PREFIXES)]:
        logger.warning("A message may not set these keys of meta: %.200r", reserved)
    for key, option in _LIMITS.items():
        if meta.get(key):
            checked = validated(Options, {option: meta[key]}, {option: key}.__getitem__)
            meta[key] = getattr(checked, option)
    if proxy := meta.get("proxy"):
        try:
            url = proxy if isinstance(proxy, str) else ""
            Proxy.named_by(url if "://" in url else f"http://{url}", "")
        except ValueError as error:
            raise BadInput(str(error).replace("PROXY_URL", 'meta["proxy"]')) from None
    return {key: value for key, value in meta.items() if key not in reserved}


def _digest(settings: Settings, *parts: str) -> str:
    # It is keyed because it appears in crawlers' names, and a short password could be guessed.
    return hmac.new(secret_key(settings), "\n".join(parts).encode(), "sha256").hexdigest()[:32]
