"""Keeps a line for every page out of the log: the rows in MongoDB say more, and cost less."""

from typing import Any

from scrapy.logformatter import LogFormatter


class QuietLogFormatter(LogFormatter):
    def crawled(self, *_: Any) -> Any:
        return None

    def scraped(self, *_: Any) -> Any:
        return None
