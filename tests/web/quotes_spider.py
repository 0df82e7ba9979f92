"""A user's spider with a GET, three POSTs to one URL, and requests that go wrong."""

from tests.support.site import Says, html

QUOTE = "=1+1 <img src=x onerror=console.error('ran')> \x1b[2J"
_SOURCE = f"""
import scrapy

class Quotes(scrapy.Spider):
    name = "quotes"

    async def start(self):
        yield scrapy.Request(self.site)

    def parse(self, response):
        yield {{"text": {QUOTE!r}, "tags": ["a", "b"]}}
        yield response.follow("/gone?utm_source=x")
        yield response.follow("/odd", self.fail)
        for word in ("red", "bad", "worse"):
            yield scrapy.Request(response.urljoin("/find"), self.found, "POST", body=word)

    def found(self, response):
        yield {{"url": "its own"}}

    def fail(self, response):
        raise ValueError("odd")
"""


def quotes_site():
    return {
        "/": html("Home"),
        "/odd": html("Odd"),
        "/find": lambda asked: Says("Found", status=200 if asked.body == b"red" else 400),
    }


def start_quotes(cli, brand, site, *options):
    (cli.folder / "quotes.py").write_text(_SOURCE)
    arguments = [f"-a{pair}" for pair in (f"site={site.url}", f"brand={brand}", "rate=0")]
    # The log goes to a file, since the failing callback's traceback is expected.
    log = ["--logfile", cli.folder / "quotes.log"]
    return cli.start_scrapy("runspider", cli.folder / "quotes.py", *arguments, *log, *options)
