"""Serves the console's files, from a folder, a wheel or an egg."""

import hashlib
import re
from importlib.resources import files

from fastapi import APIRouter, Request, Response

from crawlerproj.web.error_responses import Refused

routes = APIRouter(include_in_schema=False)
_FILE = re.compile(r"(?:[\w-]{1,60}/){0,3}[\w-][\w.-]{0,60}\.(\w+)", re.ASCII)
_TYPES = {
    "css": "text/css",
    "html": "text/html",
    "ico": "image/x-icon",
    "js": "text/javascript",
    "png": "image/png",
    "svg": "image/svg+xml",
    "woff2": "font/woff2",
}
_POLICY = (
    "default-src 'self'; frame-src 'self'; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


@routes.api_route("/", methods=["GET", "HEAD"])
def front_page(request: Request) -> Response:
    return console_file(request, "index.html")


@routes.api_route("/console/{path:path}", methods=["GET", "HEAD"])
def console_file(request: Request, path: str) -> Response:
    named = _FILE.fullmatch(path)
    file = files("crawlerproj.web").joinpath(f"console/{path}")
    if not (named and named[1] in _TYPES and file.is_file()):
        raise Refused(404, "the console has no such file")
    content = file.read_bytes()
    tag = f'"{hashlib.sha256(content).hexdigest()[:20]}"'
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache", "ETag": tag}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=_TYPES[named[1]], headers=headers)
