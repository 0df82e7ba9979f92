"""`scrapy runspider`, with the messages, signals and exit codes of `crawlerproj`."""

import argparse

from scrapy import Spider
from scrapy.commands import runspider
from scrapy.crawler import Crawler

from crawlerproj.cli.scrapy_commands.crawl import run_to_its_end


class _Chosen(Exception):
    """Stops Scrapy's command once it has found the spider in its file."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler


class Command(runspider.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            super().run(args, opts)
        except _Chosen as chosen:
            crawler = chosen.crawler
        self.exitcode = run_to_its_end(self.crawler_process, crawler, opts.spargs)

    def _create_crawler(self, spidercls: type[Spider] | str) -> Crawler:
        raise _Chosen(super()._create_crawler(spidercls))
