"""Saves the crawler of a user's plain Scrapy spider, and starts, resumes or joins its execution."""

import logging
from collections.abc import Mapping
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings
from scrapy_redis.spiders import RedisMixin

from crawlerproj.control.coordinator.starting import start_execution, take_over_messages
from crawlerproj.core.model.crawler import DEFAULT_BRAND, CrawlerSpec, checked_name
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import FLAGS, Compare, Options, Render, Strategy
from crawlerproj.core.model.validation import unknown_key, validated
from crawlerproj.engine.stock_settings import options_from_settings
from crawlerproj.spiders.arguments import (
    check_may_resume,
    is_read_by,
    name_for_spider,
    reference_to,
)
from crawlerproj.spiders.redis_spider import connect_redis_spider
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.assignment import Assignment

logger = logging.getLogger(__name__)
_NAMES = ("crawler_name", "brand")
_OPTIONS = (
    *("rate", "connections", "timeout", "max_bytes", "retries", "verify_tls", "legacy_tls"),
    *("max_pages", "max_depth", "process", "compare", "keep_selectors", "drop_selectors"),
)
# The spider chooses its requests, and the limits are Scrapy's.
_DEFAULTS = {
    "strategy": Strategy.SPECIFIC,
    "sitemaps": False,
    "cut_traps": False,
    "render": Render.NEVER,
    "compare": Compare.BYTES,
    "process": False,
    "timeout": 180,
    "max_bytes": 1_000_000_000,
    "retries": 2,
}


class OwnSpider:
    """Options come from arguments, then from CRAWLER_OPTIONS, and then from Scrapy's settings."""

    def __init__(
        self, spider: type[Spider], arguments: Mapping[str, Any], settings: BaseSettings
    ) -> None:
        # Scrapyd adds arguments of its own, which start with an underscore.
        self._job = arguments.get("_job")
        self._arguments = {k: v for k, v in arguments.items() if not k.startswith("_")}
        given = settings.getdict("CRAWLER_OPTIONS")
        if unknown := [key for key in given if key not in (*_NAMES, *_OPTIONS)]:
            raise BadInput(f"CRAWLER_OPTIONS: {unknown_key(unknown[0], [*_NAMES, *_OPTIONS])}")
        given |= self._take_options(spider)
        self._name = given.pop("crawler_name", None)
        self._brand = checked_name("brand", str(given.pop("brand", DEFAULT_BRAND)))
        implied = options_from_settings(settings, own_spider=True)
        self.options = validated(Options, _DEFAULTS | implied | given)

    def assignment(self, spider: Spider, backends: Backends) -> Assignment:
        name = checked_name("crawler", str(self._name or name_for_spider(spider.name)))
        saved = backends.records.crawlers.find(self._brand, name)
        if saved and saved.has_strategy:
            raise BadInput(
                f"a crawler named {name} exists, with URLs of its own ({saved.first_url}). "
                "Choose another name with -a crawler_name=NAME"
            )
        reference = reference_to(spider, self._arguments, backends.settings)
        check_may_resume(backends, self._brand, name, reference)
        spec = CrawlerSpec(self._brand, name, (), self.options, spider=reference)
        started = start_execution(
            backends,
            backends.records.crawlers.save(spec),
            attached=True,
            scrapyd_job=self._job,
            by_its_spider=True,
        )
        # Two commands that start at the same moment have both passed the first check.
        check_may_resume(backends, self._brand, name, reference)
        logger.info("%s", started.announcement)
        execution, jobs = started.execution, []
        if isinstance(spider, RedisMixin):
            jobs = connect_redis_spider(spider, backends)
            if count := take_over_messages(backends.records, execution):
                logger.info("Requests of messages that the last execution left: %d.", count)
        return Assignment(execution, processes=execution.crawler.options.process, jobs=jobs)

    def _take_options(self, spider: type[Spider]) -> dict[str, Any]:
        options = {}
        for key in [key for key in self._arguments if key in (*_NAMES, *FLAGS, "detach")]:
            applies = key in (*_NAMES, *_OPTIONS)
            if key != "crawler_name" and is_read_by(spider, key):
                if applies:
                    logger.info(
                        "The spider uses %s itself. To set the crawler's option of that name, "
                        "use the setting CRAWLER_OPTIONS.",
                        key,
                    )
            elif applies:
                options[key] = self._arguments.pop(key)
            else:
                logger.warning("The crawler option %s does not apply to your own spider.", key)
        return options
