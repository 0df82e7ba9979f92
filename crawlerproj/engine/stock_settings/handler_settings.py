"""Reads the settings that Scrapy's download handlers would, for ours."""

import logging
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from scrapy import Request
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.engine.stock_settings.given import is_given, number, switch
from crawlerproj.net.http.dialing import Source
from crawlerproj.net.http.tls import TlsLimits, tls_context

logger = logging.getLogger(__name__)
WEB_SCHEMES = ("http", "https")
_OUR_HANDLER = "crawlerproj.engine.http_handler.HttpHandler"
_TLS_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}


@dataclass(frozen=True, slots=True)
class HandlerSettings:
    tls_limits: TlsLimits
    source: Source | None
    compression: bool
    large_bytes: float
    warns_of_pages: bool

    @classmethod
    def read(cls, settings: BaseSettings) -> Self:
        """Raise BadInput for a value that no connection could be made with."""
        return cls(
            _tls_limits(settings),
            _checked_source(settings["DOWNLOAD_BIND_ADDRESS"]),
            switch(settings, "COMPRESSION_ENABLED"),
            number(settings, "DOWNLOAD_WARNSIZE"),
            warns_of_pages=is_given(settings, "DOWNLOAD_WARNSIZE"),
        )

    def source_for(self, meta: Mapping[str, Any]) -> Source | None:
        given = meta.get("bindaddress")
        return _source(given) if given else self.source

    def warn_if_large(self, request: Request, size: int, *, is_users: bool) -> None:
        if is_users or self.warns_of_pages:
            limit = request.meta.get("download_warnsize", self.large_bytes)
            if limit and size > limit:
                logger.warning("%s gave %d bytes, more than DOWNLOAD_WARNSIZE.", request, size)


def schemes_of_other_handlers(handlers: BaseSettings) -> list[str]:
    """Return those of http and https that are downloaded by a handler which is not ours."""
    return [scheme for scheme in WEB_SCHEMES if _is_another(handlers[scheme])]


def check_the_proxy_is_used(handlers: BaseSettings, operators: Settings) -> None:
    if operators.proxy_url and (schemes := schemes_of_other_handlers(handlers)):
        raise BadInput(
            f"DOWNLOAD_HANDLERS names another handler for {' and '.join(schemes)}, which would "
            "pass PROXY_URL by. Remove one of the two settings"
        )


def _is_another(handler: Any) -> bool:
    if handler in (None, _OUR_HANDLER):
        return False
    try:
        return not issubclass(load_object(handler), load_object(_OUR_HANDLER))
    except (ImportError, NameError, TypeError, ValueError):
        return True  # Scrapy reports why it cannot be loaded.


def _tls_limits(settings: BaseSettings) -> TlsLimits:
    name = "DOWNLOADER_CLIENT_TLS_CIPHERS"
    limits = TlsLimits(
        _tls_version(settings, "DOWNLOAD_TLS_MIN_VERSION"),
        _tls_version(settings, "DOWNLOAD_TLS_MAX_VERSION"),
        settings[name] if is_given(settings, name) else None,
    )
    if limits.ciphers:
        try:
            tls_context(verify=False, limits=limits)
        except (ssl.SSLError, TypeError):
            raise BadInput(f"{name} names no cipher that OpenSSL has") from None
    return limits


def _tls_version(settings: BaseSettings, name: str) -> ssl.TLSVersion | None:
    if settings[name] and str(settings[name]) not in _TLS_VERSIONS:
        raise BadInput(f"{name} must be one of {', '.join(_TLS_VERSIONS)}")
    return _TLS_VERSIONS.get(str(settings[name]))


def _source(given: Any) -> Source:
    host, port = (given, 0) if isinstance(given, str) else given
    return _address_of(host), int(port)


@lru_cache(maxsize=1024)
def _address_of(host: str) -> str:
    return str(socket.getaddrinfo(host or "0.0.0.0", None)[0][4][0])


def _checked_source(given: Any) -> Source | None:
    if not given:
        return None
    try:
        source = _source(given)
        with socket.socket(socket.AF_INET6 if ":" in source[0] else socket.AF_INET) as trial:
            trial.bind((source[0], 0))
    except (OSError, TypeError, ValueError):
        raise BadInput("DOWNLOAD_BIND_ADDRESS must be an address of this machine") from None
    return source
