"""Serves a stored page to the connector editor's frame.

Three things keep it harmless. Its markup is rewritten from a list of plain tags. The policy allows
no request, and no script or style but ours. The sandbox gives it no origin, so not even our script
could reach the console's token.
"""

import hashlib
from base64 import b64encode
from html import escape
from importlib.resources import files

from fastapi.responses import HTMLResponse

from crawlerproj.processing.connectors.picking.nodes import NumberedPage
from crawlerproj.processing.connectors.picking.plain_view import plain_view


def framed_page(page: NumberedPage) -> HTMLResponse:
    folder = files("crawlerproj.web").joinpath("page_view")
    script, styles = (folder.joinpath(name).read_text("utf-8") for name in ("pick.js", "page.css"))
    policy = (
        f"sandbox allow-scripts; default-src 'none'; script-src {_hash(script)}; "
        f"style-src {_hash(styles)}; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    )
    document = (
        f'<!doctype html><meta charset="utf-8"><title>Stored page</title><style>{styles}</style>'
        f'<script type="module">{script}</script>'
        f'<body data-version="{escape(page.version)}">{plain_view(page)}'
    )
    headers = {"Content-Security-Policy": policy, "X-DNS-Prefetch-Control": "off"}
    return HTMLResponse(document, headers=headers)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
