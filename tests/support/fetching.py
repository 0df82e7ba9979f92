"""The downloader without Scrapy around it, so that a case costs milliseconds."""

import asyncio
import os
import ssl
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from unittest import mock

import trustme
import uvloop

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.engine.body_reader import BodyLimits, BodyReader
from crawlerproj.net.http.failures import FAILURES, verdict_on
from crawlerproj.net.http.pools import Pools
from crawlerproj.net.http.tls import tls_context
from crawlerproj.worker.scrapy_requests import TaskEnded

PAGES = BodyLimits(10_000_000, 50_000_000, refuses_media=True)


@dataclass
class Got:
    status: int
    body: bytes
    headers: dict = field(repr=False)


class Fetcher:
    def __init__(self, **settings):
        self.pools, self.bodies = Pools(Settings(**settings)), BodyReader()

    async def fetch(self, url, wanted=PAGES, held=None, **rules):
        """What came, or the verdict."""
        rules = {"private_allowed": True, "verify_tls": True} | rules
        try:
            with ExitStack() as until_done:
                async with asyncio.timeout(10):
                    with await self.pools.request("GET", url, {}, b"", **rules) as reply:
                        body = await self.bodies.read(reply, wanted, held or until_done)
                        return Got(reply.status, body, reply.head.fields)
        except TaskEnded as ended:
            return ended.verdict
        except TimeoutError:
            raise
        except FAILURES as error:
            return verdict_on(error)


def with_fetcher(scenario, **settings):
    async def run():
        fetcher = Fetcher(**settings)
        try:
            return await scenario(fetcher)
        finally:
            fetcher.pools.close()

    return uvloop.run(run())


def fetch(url, settings=None, **options):
    return with_fetcher(lambda fetcher: fetcher.fetch(url, **options), **(settings or {}))


@contextmanager
def trusted_authority(folder):
    """A certificate authority that the downloader trusts meanwhile, in this process."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with mock.patch.dict(os.environ, SSL_CERT_FILE=str(folder / "ca.pem")):
        tls_context.cache_clear()
        yield authority
    tls_context.cache_clear()


def presenting(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context
