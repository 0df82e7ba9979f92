"""Turns Scrapy's responses into the browser's replies."""

from scrapy.http import Response

from crawlerproj.engine.internals import fields_of
from crawlerproj.net.browser import Reply


def as_reply(response: Response) -> Reply:
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in fields_of(response.headers).items()
        for value in values
    ]
    return Reply(response.status, headers, response.body)
