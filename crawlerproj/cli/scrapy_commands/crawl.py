"""`scrapy crawl`, with the messages, signals and exit codes of `crawlerproj`."""

import argparse
import logging
from collections.abc import Mapping
from typing import Any

from scrapy.commands import crawl
from scrapy.crawler import Crawler
from scrapy.exceptions import UsageError

from crawlerproj.cli.display import PlainDisplay
from crawlerproj.cli.spider_runner import Runner, ending_of
from crawlerproj.cli.summary import describe
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.spiders.base import FrontierSpider

logger = logging.getLogger(__name__)


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise UsageError
        process: Any = self.crawler_process
        if args[0] not in (known := sorted(process.spider_loader.list())):
            message = f"no spider is named {args[0]}; try {', '.join(known)}"
            raise UsageError(message, print_help=False)
        self.exitcode = run_to_its_end(process, self._create_crawler(args[0]), opts.spargs)


def run_to_its_end(process: Any, crawler: Crawler, arguments: Mapping[str, Any]) -> int:
    """Run the spider, log how its execution stands, and return the exit code."""
    reserved = {"crawler", "name"} if issubclass(crawler.spidercls, FrontierSpider) else {"crawler"}
    if reserved := reserved & set(arguments):
        message = f"Scrapy reserves -a {min(reserved)}; use -a crawler_name"
        raise UsageError(message, print_help=False)
    try:
        addon = Runner(PlainDisplay()).run(process, crawler, arguments)
        if addon.assignment.execution is None or addon.assignment.detached:
            return 0
        ending = ending_of(addon, addon.assignment.execution)
    except CrawlerprojError as error:
        logger.error("%s", error)
        return error.exit_code
    logger.info("%s", describe(ending.summary))
    return ending.exit_code
