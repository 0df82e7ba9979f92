"""A scripted site on a loopback address of its own, which logs what it is asked."""

import contextlib
import itertools
import math
import os
import socketserver
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

_numbers = itertools.count()
_UNLINKED = ("/robots.txt", "/sitemap.xml")


@dataclass
class Asked:
    path: str
    headers: dict
    nth: int
    at: float
    method: str = "GET"
    body: bytes = b""
    until: float | None = None


@dataclass
class Says:
    body: bytes | str = b""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    after_s: float = 0
    raw: object = None  # An iterable of bytes that replaces the response; then it hangs up.


def html(title, *links, head=""):
    anchors = "".join(f'<a href="{link}">{link}</a>' for link in links)
    return f"<!doctype html><head><title>{title}</title>{head}</head><body>{anchors}</body>"


def unlabelled(*links):
    return "".join(f'<a href="{link}">More</a>' for link in links)


def moved(to, status=302, **headers):
    return Says(status=status, headers={"Location": to, **headers})


def robots(text):
    return Says(text, type="text/plain")


def tree(pages, *, branches=8, after_s=0):
    """Pages /, /1, /2 ..., each linking to the next few."""
    paths = ["/", *(f"/{n}" for n in range(1, pages))]
    return {
        path: Says(html(f"Page {n}", *paths[n * branches + 1 :][:branches]), after_s=after_s)
        for n, path in enumerate(paths)
    }


def gaps(requests):
    return [later.at - earlier.at for earlier, later in itertools.pairwise(requests)]


def too_early(requests, gap_s, *, since):
    """List the paths that arrived sooner than one request every `gap_s` from `since` allows.

    `since` is a moment before the first request was sent. Load can shorten the gap between two
    arrivals by delaying the first, but it cannot make a request early by this measure.
    """
    return [r.path for n, r in enumerate(requests) if r.at < since + 0.98 * n * gap_s]


def most_open(requests):
    events = sorted([(r.at, 1) for r in requests] + [(r.until or r.at, -1) for r in requests])
    return max(itertools.accumulate(change for _, change in events))


class Site:
    """`routes` maps a path to text, to a Says, or to a function of the request that gives one."""

    def __init__(self, routes, *, host=None, tls=None):
        self.routes = dict(routes)
        self.log = []
        self.counts = Counter()
        number, pid = next(_numbers), os.getpid()
        self.host = (
            host or f"127.{1 + pid % 250}.{(pid // 250 + number // 250) % 250}.{1 + number % 250}"
        )
        self.port = 0
        self._tls = tls
        self._gate = threading.Condition()
        self._answers_up_to = math.inf
        self.start()
        self.origin = f"{'https' if tls else 'http'}://{self.host}:{self.port}"
        self.url = self.origin + "/"

    def start(self):
        self._server = _Server((self.host, self.port), _Handler)
        self._server.site, self._server.stopped = self, False
        self.port = self._server.server_address[1]
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()

    def stop(self):
        self._server.stopped = True
        self._server.shutdown()
        self._server.server_close()
        self.release()

    def hold_after(self, count):
        """Answer the first `count` requests of the log, and keep later ones open."""
        with self._gate:
            self._answers_up_to = count
            self._gate.notify_all()

    def release(self):
        """Answer the requests that are held, and all later ones."""
        self.hold_after(math.inf)

    def receive(self, asked):
        """Log the request, and return once it may be answered."""
        with self._gate:
            self.log.append(asked)
            position = len(self.log)
            self._gate.wait_for(lambda: position <= self._answers_up_to)

    def requests(self, path=None):
        """Those for one path, or else all but the ones for robots.txt and /sitemap.xml."""
        return [r for r in self.log if (r.path == path if path else r.path not in _UNLINKED)]

    @property
    def fetched(self):
        return sorted(request.path for request in self.requests())

    def answer(self, asked):
        fallback = None if asked.path in _UNLINKED else self.routes.get("*")
        route = self.routes.get(asked.path, fallback)
        if route is None:
            return Says("Not found", 404)
        says = route(asked) if callable(route) else route
        return says if isinstance(says, Says) else Says(says)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass  # Crawlers hang up, and get killed.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        if self.server.stopped:
            self.close_connection = True
            return
        path = self.requestline.split(" ")[1]
        site.counts[path] += 1
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = self.rfile.read(int(headers.get("content-length", 0)))
        asked = Asked(path, headers, site.counts[path], time.monotonic(), self.command, sent)
        site.receive(asked)
        says = site.answer(asked)
        time.sleep(says.after_s)
        asked.until = time.monotonic()
        if says.raw is not None:
            self.close_connection = True
            with contextlib.suppress(OSError):
                for chunk in says.raw:
                    self.wfile.write(chunk)
            return
        body = says.body.encode() if isinstance(says.body, str) else says.body
        fields = {"Content-Type": says.type, "Content-Length": len(body), **says.headers}
        lines = "".join(
            f"{name}: {value}\r\n" for name, value in fields.items() if value is not None
        )
        self.wfile.write(f"HTTP/1.1 {says.status} -\r\n{lines}\r\n".encode("latin-1") + body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
