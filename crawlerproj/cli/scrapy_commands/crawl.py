"""`scrapy crawl`, with the messages, signals and exit codes of `crawlerproj`."""

import argparse
import logging
from typing import Any

from scrapy.commands import crawl
from scrapy.exceptions import UsageError

from crawlerproj.cli.display import PlainDisplay
from crawlerproj.cli.spider_runner import Runner, ending_of
from crawlerproj.cli.summary import describe
from crawlerproj.core.model.errors import CrawlerprojError

logger = logging.getLogger(__name__)


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise UsageError
        process: Any = self.crawler_process
        if args[0] not in (known := sorted(process.spider_loader.list())):
            message = f"no spider is named {args[0]}; try {', '.join(known)}"
            raise UsageError(message, print_help=False)
        if reserved := {"crawler", "name"} & set(opts.spargs):
            message = f"Scrapy reserves -a {min(reserved)}; use -a crawler_name"
            raise UsageError(message, print_help=False)
        try:
            addon = Runner(PlainDisplay()).run(process, self._create_crawler(args[0]), opts.spargs)
            if addon.assignment.execution and not addon.assignment.detached:
                ending = ending_of(addon, addon.assignment.execution)
                logger.info("%s", describe(ending.summary))
                self.exitcode = ending.exit_code
        except CrawlerprojError as error:
            logger.error("%s", error)
            self.exitcode = error.exit_code
