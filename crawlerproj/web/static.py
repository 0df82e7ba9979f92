"""Serves the console's files and the search box, from a folder, a wheel or an egg."""

import hashlib
import json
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
_FOR_ANY_SITE = {
    "Access-Control-Allow-Origin": "*",
    "Cache-Control": "public, max-age=3600",
    "Cross-Origin-Resource-Policy": "cross-origin",
}


@routes.api_route("/", methods=["GET", "HEAD"])
def front_page(request: Request) -> Response:
    return console_file(request, "index.html")


@routes.api_route("/console/{path:path}", methods=["GET", "HEAD"])
def console_file(request: Request, path: str) -> Response:
    named = _FILE.fullmatch(path)
    file = files("crawlerproj.web").joinpath(f"console/{path}")
    if not (named and named[1] in _TYPES and file.is_file()):
        raise Refused(404, "the console has no such file")
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
    return _unless_cached(request, file.read_bytes(), _TYPES[named[1]], headers)


@routes.api_route("/search-box.js", methods=["GET", "HEAD"])
def search_box(request: Request) -> Response:
    """Serve the script with its styles in it, so that a site's policy need not allow those."""
    folder = files("crawlerproj.web").joinpath("search_box")
    styles = json.dumps(folder.joinpath("box.css").read_text("utf-8"))
    script = folder.joinpath("box.js").read_text("utf-8").replace('"box.css"', styles)
    return _unless_cached(request, script.encode(), _TYPES["js"], _FOR_ANY_SITE)


def _unless_cached(
    request: Request, content: bytes, media_type: str, headers: dict[str, str]
) -> Response:
    tag = f'"{hashlib.sha256(content).hexdigest()[:20]}"'
    headers = headers | {"ETag": tag}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=media_type, headers=headers)
