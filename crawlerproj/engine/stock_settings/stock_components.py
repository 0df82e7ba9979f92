"""Makes what users say about Scrapy's stock components hold for ours, and adds those asked for."""

from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.engine.stock_settings.given import is_given, override, path_of, switch
from crawlerproj.engine.stock_settings.handler_settings import WEB_SCHEMES

MIDDLEWARES = "DOWNLOADER_MIDDLEWARES"
OURS, STOCK = "crawlerproj.middlewares.", "scrapy.downloadermiddlewares."
STOCK_AUTH = STOCK + "httpauth.HttpAuthMiddleware"
STOCK_CACHE = STOCK + "httpcache.HttpCacheMiddleware"
STOCK_COOKIES = STOCK + "cookies.CookiesMiddleware"
STOCK_COMPRESSION = STOCK + "httpcompression.HttpCompressionMiddleware"
STOCK_ROBOTS = STOCK + "robotstxt.RobotsTxtMiddleware"
STOCK_CORE_STATS = "scrapy.extensions.corestats.CoreStats"
OUR_CORE_STATS = "crawlerproj.engine.core_stats.CoreStats"
_STOCK_REDIRECTS = STOCK + "redirect.RedirectMiddleware"
_STOCK_RETRIES = STOCK + "retry.RetryMiddleware"
# Ours does what the stock one does, so it is moved or switched off by that one's path.
_STAND_INS = {
    MIDDLEWARES: {
        STOCK_AUTH: OURS + "http_auth.HttpAuthMiddleware",
        STOCK_CACHE: OURS + "http_cache.HttpCacheMiddleware",
        STOCK_COOKIES: "crawlerproj.engine.saved_cookies.SavedCookiesMiddleware",
        STOCK + "stats.DownloaderStats": OURS + "downloader_stats.DownloaderStats",
    },
    "EXTENSIONS": {STOCK_CORE_STATS: OUR_CORE_STATS},
}
# The stock one passes a strategy's requests by, and ours does its job for them in its own way.
COUNTERPARTS = {
    STOCK_COOKIES: OURS + "cookies.CookieMiddleware",
    _STOCK_REDIRECTS: OURS + "redirects.RedirectMiddleware",
    _STOCK_RETRIES: OURS + "retry.RetryMiddleware",
}
_SWITCHES = {STOCK_COOKIES: "COOKIES_ENABLED", _STOCK_REDIRECTS: "REDIRECT_ENABLED"}
_EXTENSIONS = {
    "AUTOTHROTTLE_ENABLED": "throttle.AutoThrottle",
    "MEMDEBUG_ENABLED": "memdebug.MemoryDebugger",
    "REMOTE_CONTROL_ENABLED": "remote_control.RemoteControl",
    "TELNETCONSOLE_ENABLED": "telnet.TelnetConsole",
}


def stand_in_for(stock: str) -> str:
    return _STAND_INS[MIDDLEWARES][stock]


def entries_of(settings: BaseSettings, table: str) -> dict[str, Any]:
    """Return the user's entries in a table of components, by their dotted paths."""
    return {path_of(key): order for key, order in settings[table].items()}


def is_switched_off(settings: BaseSettings, path: str) -> bool:
    return entries_of(settings, MIDDLEWARES).get(path, 0) is None


def is_added(settings: BaseSettings, stock: str) -> bool:
    """Tell whether the user's middlewares include the stock one, or a subclass of it."""
    added = (load_object(key) for key, order in settings[MIDDLEWARES].items() if order is not None)
    return any(isinstance(kind, type) and issubclass(kind, load_object(stock)) for kind in added)


def names_a_web_handler(settings: BaseSettings) -> bool:
    """Tell whether a handler may be in use that leaves to middlewares what ours does itself."""
    return any(settings["DOWNLOAD_HANDLERS"].get(scheme) for scheme in WEB_SCHEMES)


def add_what_settings_ask_of_strategies(settings: BaseSettings, *, standing: bool) -> None:
    """Load a component only if a setting needs it, since each costs time on every page."""
    base = settings[MIDDLEWARES + "_BASE"]
    if is_given(settings, "URLLENGTH_LIMIT"):
        base[OURS + "url_length.UrlLengthMiddleware"] = 160
    if is_given(settings, "DEFAULT_REQUEST_HEADERS"):
        base[STOCK + "defaultheaders.DefaultHeadersMiddleware"] = 410
    if names_a_web_handler(settings):
        base[STOCK + "downloadtimeout.DownloadTimeoutMiddleware"] = 360
    if is_given(settings, "USER_AGENT") or names_a_web_handler(settings):
        base[STOCK + "useragent.UserAgentMiddleware"] = 510
    # A standing worker would lend the credentials to every brand.
    if (settings["HTTPAUTH_USER"] or settings["HTTPAUTH_PASS"]) and not standing:
        base.setdefault(stand_in_for(STOCK_AUTH), 560)
    if switch(settings, "HTTPCACHE_ENABLED"):
        base[stand_in_for(STOCK_CACHE)] = 880
        if not is_switched_off(settings, STOCK_CACHE) or is_added(settings, STOCK_CACHE):
            base.pop(OURS + "revisits.RevisitMiddleware", None)  # A 304 would be cached.
    for stock, ours in COUNTERPARTS.items():
        if _is_dropped(settings, stock) or (
            stock in _SWITCHES and not switch(settings, _SWITCHES[stock])
        ):
            base.pop(ours, None)
    for name, extension in _EXTENSIONS.items():
        if is_given(settings, name) and switch(settings, name):
            settings["EXTENSIONS_BASE"][f"scrapy.extensions.{extension}"] = 0
    if settings["JOBDIR"]:
        settings["EXTENSIONS_BASE"]["scrapy.extensions.spiderstate.SpiderState"] = 0


def follow_stock_paths(settings: BaseSettings) -> None:
    """Apply the user's entries for stock components to ours that take their places."""
    if _is_dropped(settings, STOCK_COMPRESSION):
        override(settings, "COMPRESSION_ENABLED", False)
    for table, stand_ins in _STAND_INS.items():
        given, base, named = settings[table], settings[table + "_BASE"], entries_of(settings, table)
        for key in list(given):
            ours = stand_ins.get(path_of(key))
            if ours and ours in base and ours not in named:
                del base[ours]
                if (order := given.pop(key)) is not None:
                    base[ours] = order


def _is_dropped(settings: BaseSettings, stock: str) -> bool:
    return is_switched_off(settings, stock) and not is_added(settings, stock)
