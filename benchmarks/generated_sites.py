"""Serves generated sites from a process of its own, each at its own loopback address."""

import asyncio
import multiprocessing
import resource
import ssl
import tempfile
import time
import weakref
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

import certifi
import trustme
import uvloop
from aiohttp import web

from benchmarks.generated_pages import number_at, page

_FIRST_ADDRESS = IPv4Address("127.254.0.1")


class CacheValidators(NamedTuple):
    at: float  # When it was sent, by time.monotonic().
    site: int
    page: int  # -1 for a 404.
    size: int
    new_connection: int


@dataclass
class Sites:
    count: int
    pages_each: int
    answer_s: float
    tls: bool
    folder: Path
    urls: list | None = None

    @property
    def pages(self):
        return self.count * self.pages_each

    @property
    def env(self):
        """Makes a crawler trust their authority, beside the usual ones."""
        return {"SSL_CERT_FILE": str(self.folder / "roots.pem")} if self.tls else {}

    def answers(self):
        lines = map(str.split, (self.folder / "log").read_text().splitlines())
        return [CacheValidators(float(at), *map(int, rest)) for at, *rest in lines]


@contextmanager
def generated_sites(count, pages_each, *, answer_s=0, tls=False):
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    with tempfile.TemporaryDirectory(prefix="sites-") as folder:
        sites = Sites(count, pages_each, answer_s, tls, Path(folder))
        server = spawning.Process(target=_run, args=(sites, theirs))
        server.start()
        theirs.close()
        try:
            sites.urls = ours.recv()
            yield sites
        finally:
            server.kill()
            server.join()


def _run(sites, pipe):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (sites.folder / "log").open("w", buffering=1) as log:
        uvloop.run(_serve(sites, log, pipe))


async def _serve(sites, log, pipe):
    loop, urls, connections = asyncio.get_running_loop(), [], weakref.WeakSet()

    def handler_for(site):
        async def handle(request):
            is_new = request.task not in connections
            connections.add(request.task)
            await asyncio.sleep(sites.answer_s)
            number = number_at(request.path, sites.pages_each)
            body = b"" if number is None else page(site, number, sites.pages_each)
            log.write(
                f"{time.monotonic()} {site} {number if body else -1} {len(body)} {is_new:d}\n"
            )
            headers = {"Content-Type": "text/html; charset=utf-8", "ETag": f'"{site}-{number}"'}
            return web.Response(status=200 if body else 404, body=body, headers=headers)

        return web.Server(handle, access_log=None)

    issuer = _new_issuer(sites.folder) if sites.tls else None
    for site in range(sites.count):
        host = str(_FIRST_ADDRESS + site)
        context = _context_for(host, issuer) if issuer else None
        server = await loop.create_server(handler_for(site), host, 0, ssl=context)
        port = server.sockets[0].getsockname()[1]
        urls.append(f"{'https' if context else 'http'}://{host}:{port}/")
    pipe.send(urls)
    await asyncio.Event().wait()


def _new_issuer(folder):
    """An intermediate authority, so that a chain is as long as on the web."""
    root = trustme.CA()
    (folder / "roots.pem").write_bytes(Path(certifi.where()).read_bytes() + root.cert_pem.bytes())
    return root.create_child_ca()


def _context_for(host, issuer):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert(host).configure_cert(context)
    return context
