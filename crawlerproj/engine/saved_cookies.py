"""Scrapy's cookie jars, shared between a spider's processes and kept through a crash."""

import json
from collections.abc import Iterable
from hashlib import blake2b
from http.cookiejar import Cookie
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http.cookies import CookieJar

from crawlerproj.engine.tagged_json import TaggedJson
from crawlerproj.stores.secret_encryption import cipher_for, secret_key
from crawlerproj.worker.assignment import worker_of


class SavedCookiesMiddleware(CookiesMiddleware):
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware._attach(crawler)
        return middleware

    def _attach(self, crawler: Crawler) -> None:
        worker = worker_of(crawler)
        assert crawler.spider and worker.state.outbox
        self._outbox, settings = worker.state.outbox, worker.backends.settings
        self._outbox.on_cookie = self._restore
        self._values = TaggedJson(crawler.spider)
        self._cipher, self._key = cipher_for(settings), secret_key(settings)[:64]
        self._saved: dict[str, str] = {}

    def _process_cookies(
        self, cookies: Iterable[Cookie], *, jar: CookieJar, request: Request
    ) -> None:
        cookies = list(cookies)
        super()._process_cookies(cookies, jar=jar, request=request)
        for cookie in cookies:
            if jar._cookies.get(cookie.domain, {}).get(cookie.path, {}).get(cookie.name) is cookie:
                self._save(request.meta.get("cookiejar"), cookie)

    def _save(self, jar: Any, cookie: Cookie) -> None:
        place = [self._values.write(jar), cookie.domain, cookie.path, cookie.name]
        name = blake2b(json.dumps(place).encode(), key=self._key, digest_size=12).hexdigest()
        text = json.dumps([name, place[0], self._values.write(vars(cookie))])
        if self._saved.get(name) != text:
            self._saved[name] = text
            self._outbox.add_cookie(name, self._cipher.encrypt(text.encode()))

    def _restore(self, saved: bytes) -> None:
        text = self._cipher.decrypt(saved).decode()
        name, jar, fields = json.loads(text, object_hook=self._values.read)
        self._saved[name] = text
        self.jars[jar].set_cookie(Cookie(rest=fields.pop("_rest"), **fields))
