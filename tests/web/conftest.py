"""`api`: one real `serve --worker` for the package, which may crawl loopback."""

import os
import shutil
import time
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from crawlerproj.core.model.caps import Caps
from crawlerproj.net.browser.chromium import _FLAGS
from crawlerproj.stores.records.tokens import Token, TokenKind
from tests.conftest import temporary_home
from tests.support.cli import Cli


def until(condition, timeout_s=40):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


class Brand(httpx.Client):
    """A client that sends one token."""

    def __init__(self, url, name, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=30, trust_env=False)
        self.name, self.token = name, token

    def save(self, name, *urls, **keys):
        reply = self.put(f"/v1/crawlers/{name}", json={"urls": urls, "rate": 0, **keys})
        assert reply.is_success, reply.text
        return reply.json()

    def run(self, name):
        """Start an execution, and give its summary once it has ended."""
        path = f"/v1/crawlers/{name}/executions"
        assert self.post(path).status_code == 202
        until(lambda: self.get(path).json()["items"][0]["ended_at"])
        return self.get(f"{path}/latest").json()

    def all(self, path, **params):
        items, cursor = [], ""
        while cursor is not None:
            reply = self.get(path, params=params | {"cursor": cursor})
            assert reply.is_success, reply.text
            items, cursor = items + reply.json()["items"], reply.json()["next"]
        return items


class Api:
    """`url` is the server's, and `link` signs in as the operator."""

    def __init__(self, cli, *arguments):
        self.cli, self.records, self._clients = cli, cli.backends.records, []
        self.running = running = cli.start("serve", "--port", "0", *arguments)
        until(lambda: os.fstat(running._out.fileno()).st_size or running.process.poll())
        self.link = os.pread(running._out.fileno(), 1000, 0).decode().strip()
        assert self.link, running.stderr
        self.url, _, token = self.link.partition("/#token=")
        self.operator = self.client(token)

    def client(self, token, name="default"):
        self._clients.append(Brand(self.url, name, token))
        return self._clients[-1]

    def brand(self, name=None, kind="full", **caps):
        """With a new token, and caps that do not slow a test down."""
        name = name or f"brand-{uuid.uuid4().hex[:8]}"
        self.records.brands.set_caps(name, Caps(**{"rate": 1000, "calls": 100_000} | caps))
        return self.client(self.records.tokens.add(Token(name, TokenKind(kind))), name)

    def stop(self):
        for client in self._clients:
            client.close()
        self.running.process.terminate()
        return self.running.wait()


@contextmanager
def served(*arguments, **env):
    """In a home of its own, since a worker serves every execution that it finds."""
    with temporary_home() as home:
        cli = Cli(home, home)
        cli.env |= env
        try:
            api = Api(cli, *arguments)
            yield api
            assert api.stop().code == 0
        finally:
            cli.close()


@pytest.fixture(scope="package")
def api():
    with served(
        "--worker", ALLOWED_NETWORKS="127.0.0.0/8", OPERATOR_SECRET="not-for-brands"
    ) as api:
        yield api


@pytest.fixture(scope="module")
def browser(api):
    from playwright.sync_api import sync_playwright

    only_ours = f"--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE {urlsplit(api.url).hostname}"
    flags = [only_ours if flag.startswith("--host-resolver") else flag for flag in _FLAGS]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
