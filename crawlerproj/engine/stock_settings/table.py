"""What becomes of each of Scrapy's settings. The warning and the manual are both made from this."""

from collections.abc import Callable
from dataclasses import dataclass

from crawlerproj.core.policy.redirect_chains import MOST_HOPS
from crawlerproj.core.policy.urls import LONGEST_URL
from crawlerproj.engine.stock_settings import conditions as when
from crawlerproj.engine.stock_settings.option_settings import MOST_CONCURRENT_REQUESTS
from crawlerproj.engine.stock_settings.situation import Mode, Situation


@dataclass(frozen=True, slots=True)
class Unobeyed:
    modes: Mode
    instead: str  # What applies in the setting's place.
    condition: Callable[[Situation, str], bool] = when.is_changed
    case: str = ""  # The condition, in the manual's words.
    also_for_parse_page: bool = False  # Otherwise a case for strategies spares its requests.


class Row:
    """Settings that fare alike. Each name is spelled out, so that a new one has to be judged."""

    def __init__(self, names: str, *unobeyed: Unobeyed, note: str = "", local: bool = False):
        """A `local` setting is about the command itself, and so holds for a detached crawl too."""
        self.names, self.unobeyed, self.note, self.local = names.split(), unobeyed, note, local


def _all(prefix: str, endings: str) -> str:
    return "".join(f" {prefix}_{ending} " for ending in endings.split())


_FRONTIER = "the frontier holds the requests, and the same command resumes an unfinished execution"
_ROBOTS = (
    "robots.txt is obeyed, unless you switch off `crawlerproj.middlewares.robots.RobotsMiddleware`"
)

TABLE = (
    Row(
        "CONCURRENT_REQUESTS_PER_DOMAIN DOWNLOAD_MAXSIZE DOWNLOAD_TIMEOUT "
        "DOWNLOAD_VERIFY_CERTIFICATES RETRY_ENABLED RETRY_TIMES DEPTH_LIMIT",
        note="They [set crawler options](#settings-that-set-crawler-options).",
    ),
    Row(
        "CONCURRENT_REQUESTS",
        Unobeyed(
            Mode.ALL,
            f"a process holds up to {MOST_CONCURRENT_REQUESTS:,} requests open",
            when.is_beyond_the_slots,
            "0 or too high",
        ),
    ),
    Row(
        "CONCURRENT_REQUESTS_PER_IP",
        Unobeyed(Mode.ALL, "the option `connections` applies to each site"),
    ),
    Row(
        "DOWNLOAD_DELAY",
        Unobeyed(
            Mode.ALL,
            "the option `rate` is slower, and applies",
            when.is_faster_than_the_rate,
            "Too short",
        ),
        note="For your own spider it also sets `rate`.",
    ),
    Row(
        "DOWNLOAD_SLOTS AUTOTHROTTLE_TARGET_CONCURRENCY",
        Unobeyed(
            Mode.ALL,
            "no more requests are open to a site than the option `connections` allows",
            when.wants_more_connections,
            "A higher concurrency",
        ),
    ),
    Row(
        _all("AUTOTHROTTLE", "ENABLED DEBUG MAX_DELAY START_DELAY")
        + "DOWNLOAD_DELAY_JITTER RANDOMIZE_DOWNLOAD_DELAY",
        note="They can only slow a crawl down.",
    ),
    Row(
        "USER_AGENT",
        Unobeyed(Mode.ALL, "crawlerproj's own User-Agent is sent", when.is_empty, "Empty"),
        note="It is also sent for robots.txt, and by the browser.",
    ),
    Row("ROBOTSTXT_USER_AGENT", note="See [robots.txt](#robotstxt)."),
    Row("ROBOTSTXT_OBEY", Unobeyed(Mode.ALL, _ROBOTS, when.wants_no_robots, "False")),
    Row("ROBOTSTXT_PARSER", Unobeyed(Mode.ALL, "crawlerproj's parser reads it, by RFC 9309")),
    Row(
        "COOKIES_ENABLED REDIRECT_ENABLED",
        note="If they are False, a strategy cannot log in by a form, and records a redirect as a "
        "failure.",
    ),
    Row("COOKIES_DEBUG", Unobeyed(Mode.STRATEGIES, "cookies are not logged")),
    Row(
        "REDIRECT_MAX_TIMES REDIRECT_PRIORITY_ADJUST",
        Unobeyed(Mode.STRATEGIES, f"a redirect is a new task, for up to {MOST_HOPS} hops"),
    ),
    Row(
        _all("METAREFRESH", "ENABLED IGNORE_TAGS MAXDELAY"),
        Unobeyed(Mode.STRATEGIES, "a refresh within 30 s counts as a redirect"),
    ),
    Row(
        _all("RETRY", "EXCEPTIONS GIVE_UP_LOG_LEVEL HTTP_CODES PRIORITY_ADJUST"),
        Unobeyed(
            Mode.STRATEGIES,
            "network failures, 408, 425, 429 and most 5xx are retried, with growing waits",
        ),
    ),
    Row(
        "HTTPERROR_ALLOW_ALL HTTPERROR_ALLOWED_CODES",
        Unobeyed(Mode.STRATEGIES, "a page with an error status is recorded as failed"),
    ),
    Row(
        "REFERER_ENABLED REFERRER_POLICY REFERRER_POLICIES",
        Unobeyed(Mode.STRATEGIES, "pages are requested without a Referer", when.wants_a_referer),
    ),
    Row(
        "DEPTH_PRIORITY",
        Unobeyed(Mode.STRATEGIES, "the shallowest pages come first", when.favours_depth, "Below 0"),
    ),
    Row("DEPTH_STATS_VERBOSE", Unobeyed(Mode.STRATEGIES, "each page's row has its depth")),
    Row(
        "URLLENGTH_LIMIT",
        Unobeyed(
            Mode.STRATEGIES,
            f"a link of over {LONGEST_URL:,} characters is cut as a trap",
            when.allows_longer_urls,
            "0 or too high",
        ),
    ),
    Row(
        "HTTPAUTH_USER HTTPAUTH_PASS HTTPAUTH_DOMAIN",
        Unobeyed(Mode.WORKER, "each crawler's `auth` table applies"),
        note="Only an `auth` table makes a strategy avoid "
        "[links that act](logins.md#links-that-act).",
    ),
    Row(
        "HTTPCACHE_ENABLED",
        Unobeyed(
            Mode.STRATEGIES,
            "crawlers that have an `auth` table or came by the API do not use the cache",
            when.keeps_pages_from_the_cache,
        ),
        note="A strategy then makes no conditional requests, and caches no transient failure.",
    ),
    Row(
        "HTTPPROXY_ENABLED HTTPPROXY_AUTH_ENCODING",
        Unobeyed(
            Mode.STRATEGIES,
            '`PROXY_URL` and `meta["proxy"]` apply as they are written',
            also_for_parse_page=True,
        ),
    ),
    Row(
        "DOWNLOAD_HANDLERS",
        Unobeyed(
            Mode.ALL,
            "the other handler is used, but it lacks the address rule, so pages can lead it to "
            "private addresses, and it ignores the options `max_bytes` and `verify_tls`",
            when.has_another_handler,
            "Another handler for http or https",
        ),
        note="With another handler for http or https and `PROXY_URL`, the crawl refuses to start.",
    ),
    Row(
        "DOWNLOAD_FAIL_ON_DATALOSS",
        Unobeyed(Mode.ALL, "a body that is cut short is a failure", when.is_for_another_handler),
    ),
    Row(
        "DNSCACHE_ENABLED DNSCACHE_SIZE DNS_RESOLVER DNS_TIMEOUT TWISTED_DNS_RESOLVER",
        Unobeyed(
            Mode.ALL,
            "the system looks names up, and they are remembered for five minutes",
            when.is_for_another_handler,
        ),
    ),
    Row(
        "DOWNLOADER_CLIENTCONTEXTFACTORY DOWNLOADER_CLIENT_TLS_METHOD "
        "DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING HTTP2_MAX_FRAME_SIZE HTTPX_HTTP2_ENABLED",
        Unobeyed(
            Mode.ALL,
            "crawlerproj's handler speaks HTTP/1.1, with Python's TLS",
            when.is_for_another_handler,
        ),
    ),
    Row(
        "FTP_PASSIVE_MODE FTP_USER FTP_PASSWORD",
        Unobeyed(Mode.STRATEGIES, "only http and https URLs are fetched", also_for_parse_page=True),
    ),
    Row(
        "SCHEDULER DOWNLOADER",
        Unobeyed(
            Mode.ALL,
            "crawlerproj's own is used",
            when.is_replaced,
            "Any but a subclass of crawlerproj's",
        ),
    ),
    Row(
        _all("SCHEDULER", "DISK_QUEUE MEMORY_QUEUE PRIORITY_QUEUE")
        + _all("SCHEDULER_START", "DISK_QUEUE MEMORY_QUEUE"),
        Unobeyed(Mode.CRAWLS, _FRONTIER),
    ),
    Row(
        _all("SCHEDULER", "PERSIST FLUSH_ON_START IDLE_BEFORE_CLOSE SERIALIZER")
        + _all("SCHEDULER", "QUEUE_CLASS QUEUE_KEY DUPEFILTER_KEY"),
        Unobeyed(Mode.ALL, _FRONTIER),
        note="These are scrapy-redis's.",
    ),
    Row("JOBDIR", Unobeyed(Mode.CRAWLS, _FRONTIER), note="It keeps `spider.state`."),
    Row(
        "DUPEFILTER_CLASS",
        Unobeyed(Mode.STRATEGIES, "each URL is fetched once", when.is_a_custom_filter),
        Unobeyed(
            Mode.OWN | Mode.EXTENDED,
            "your filter is asked, and a request whose fingerprint was seen is dropped as well",
            when.is_a_custom_filter,
            "Your own class",
        ),
    ),
    Row(
        "DUPEFILTER_DEBUG",
        Unobeyed(Mode.CRAWLS, "duplicates are dropped without a line in the log"),
    ),
    Row(
        "REQUEST_FINGERPRINTER_CLASS",
        Unobeyed(Mode.STRATEGIES, "pages are told apart by their URLs, less `drop_params`"),
    ),
    Row(
        "DOWNLOADER_MIDDLEWARES",
        Unobeyed(Mode.ALL, _ROBOTS, when.wants_no_robots, "Without `RobotsTxtMiddleware`"),
        Unobeyed(
            Mode.STRATEGIES,
            "Scrapy's middlewares for retries, redirects, refreshes and cookies pass pages by, and "
            "crawlerproj's handle them",
            when.has_a_middleware_that_passes_pages_by,
            "With such a middleware",
        ),
        note="See [stock components](#stock-components).",
    ),
    Row(
        "DOWNLOADER_MIDDLEWARES_BASE DOWNLOAD_HANDLERS_BASE EXTENSIONS_BASE ITEM_PIPELINES_BASE "
        "SPIDER_MIDDLEWARES_BASE",
        Unobeyed(
            Mode.ALL,
            "crawlerproj chooses the stock entries, so use the setting without `_BASE`",
            when.is_replaced,
            "Changed stock entries",
        ),
    ),
    Row(
        _all("TELNETCONSOLE", "HOST PORT USERNAME PASSWORD")
        + _all("REMOTE_CONTROL", "JOBS_DIR TIMEOUT_DEFAULT TIMEOUT_MAX")
        + _all("REMOTE_CONTROL", "OUTPUT_MAX_BYTES TRACEBACK_MAX_BYTES"),
        Unobeyed(
            Mode.ALL,
            "it stays off, since it runs Python for whoever connects",
            when.is_for_a_closed_console,
            "Unless its `_ENABLED` is set",
        ),
    ),
    Row(
        _all("CLOSESPIDER", "ERRORCOUNT ITEMCOUNT PAGECOUNT PAGECOUNT_NO_ITEM")
        + _all("CLOSESPIDER", "TIMEOUT TIMEOUT_NO_ITEM"),
        note="See [closing early](#closing-early).",
    ),
    Row(
        "TWISTED_REACTOR TWISTED_REACTOR_ENABLED ASYNCIO_EVENT_LOOP",
        note="With a reactor that is not asyncio's, the crawl refuses to start.",
        local=True,
    ),
    Row(
        "COMPRESSION_ENABLED DEFAULT_REQUEST_HEADERS DOWNLOAD_BIND_ADDRESS DOWNLOAD_WARNSIZE "
        "DOWNLOAD_TLS_MIN_VERSION DOWNLOAD_TLS_MAX_VERSION DOWNLOADER_CLIENT_TLS_CIPHERS "
        + _all("HTTPCACHE", "ALWAYS_STORE DBM_MODULE DIR EXPIRATION_SECS GZIP POLICY STORAGE")
        + _all("HTTPCACHE_IGNORE", "HTTP_CODES MISSING RESPONSE_CACHE_CONTROLS SCHEMES")
    ),
    Row(
        "EXTENSIONS ITEM_PIPELINES ITEM_PROCESSOR SPIDER_MIDDLEWARES FEEDS"
        + _all("FEED", "EXPORTERS EXPORTERS_BASE FORMAT STORE_EMPTY TEMPDIR URI URI_PARAMS")
        + _all("FEED", "STORAGES STORAGES_BASE STORAGE_FTP_ACTIVE STORAGE_GCS_ACL STORAGE_S3_ACL")
        + _all("FEED_EXPORT", "BATCH_ITEM_COUNT ENCODING FIELDS INDENT")
        + _all("FILES", "STORE STORE_GCS_ACL STORE_S3_ACL EXPIRES RESULT_FIELD URLS_FIELD")
        + _all("IMAGES", "STORE STORE_GCS_ACL STORE_S3_ACL EXPIRES RESULT_FIELD URLS_FIELD")
        + "IMAGES_MIN_HEIGHT IMAGES_MIN_WIDTH IMAGES_THUMBS MEDIA_ALLOW_REDIRECTS GCS_PROJECT_ID"
        + _all("AWS", "ACCESS_KEY_ID SECRET_ACCESS_KEY SESSION_TOKEN ENDPOINT_URL REGION_NAME")
        + _all("AWS", "MAX_POOL_CONNECTIONS USE_SSL VERIFY"),
        note="`AWS_*` serve feeds and media pipelines. `CONTENT_STORE` uses boto3's own.",
    ),
    Row(
        _all("REDIS", "URL HOST PORT DB PARAMS ENCODING DECODE_RESPONSES")
        + _all("REDIS", "ITEMS_KEY ITEMS_SERIALIZER")
        + _all("REDIS_START_URLS", "KEY AS_SET AS_ZSET")
        + "MAX_IDLE_TIME_BEFORE_CLOSE STATS_KEY",
        note="These are scrapy-redis's.",
        local=True,
    ),
    Row(
        _all("LOG", "COLOR DATEFORMAT ENABLED ENCODING FILE FILE_APPEND FORMAT FORMATTER LEVEL")
        + _all("LOG", "INSTALL_ROOT_HANDLER SHORT_NAMES STDOUT VERSIONS")
        + _all("PERIODIC_LOG", "DELTA STATS TIMING_ENABLED")
        + _all("MAIL", "FROM HOST PORT USER PASS SSL TLS")
        + _all("MEMUSAGE", "ENABLED CHECK_INTERVAL_SECONDS LIMIT_MB NOTIFY_MAIL WARNING_MB")
        + "LOGSTATS_INTERVAL MEMDEBUG_ENABLED STATS_CLASS STATS_DUMP STATSMAILER_RCPTS "
        "DOWNLOADER_STATS SCHEDULER_DEBUG DEFAULT_DROPITEM_LOG_LEVEL META_COPY_WARN_SKIP_KEYS "
        "WARN_ON_GENERATOR_RETURN_VALUE TELNETCONSOLE_ENABLED REMOTE_CONTROL_ENABLED",
        note="`crawlerproj` shows Scrapy's log only with `LOG_LEVEL` or `LOG_FILE`.",
        local=True,
    ),
    Row(
        "ADDONS BOT_NAME COMMANDS_MODULE CONCURRENT_ITEMS CRAWLSPIDER_FOLLOW_LINKS "
        "DEFAULT_ITEM_CLASS EDITOR FORCE_CRAWLER_PROCESS NEWSPIDER_MODULE "
        "REACTOR_THREADPOOL_MAXSIZE SCRAPER_SLOT_MAX_ACTIVE_SIZE SPIDER_CONTRACTS "
        "SPIDER_CONTRACTS_BASE SPIDER_LOADER_CLASS SPIDER_LOADER_WARN_ONLY SPIDER_MODULES "
        "TEMPLATES_DIR",
        local=True,
    ),
)
