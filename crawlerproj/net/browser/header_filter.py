"""Filters the headers that pass between the crawler and the browser."""

from collections.abc import Mapping

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.net.browser.browser_contract import Reply

_DROPPED_FROM_REQUESTS = frozenset(
    {"accept-encoding", "connection", "content-length", "cookie", "host", "priority", "user-agent"}
)
_DROPPED_PREFIXES = (":", "if-", "proxy-", "sec-")
# These headers describe bytes that the crawler has decoded, or would send the browser elsewhere.
_DROPPED_FROM_REPLIES = frozenset(
    {
        "alt-svc", "content-disposition", "content-encoding", "content-length", "location", "nel",
        "refresh", "report-to", "reporting-endpoints", "transfer-encoding",
    }
)  # fmt: skip


def for_the_crawler(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [
        (name.title(), value)
        for name, value in headers.items()
        if name.lower() not in _DROPPED_FROM_REQUESTS
        and not name.lower().startswith(_DROPPED_PREFIXES)
    ]


def for_the_browser(reply: Reply) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in reply.headers:
        if (name := name.lower()) not in _DROPPED_FROM_REPLIES:
            joint = "\n" if name == "set-cookie" else ", "
            headers[name] = headers[name] + joint + value if name in headers else value
    # Without this header Playwright allows every origin, and any page could read any site.
    headers.setdefault("access-control-allow-origin", "none")
    return headers


def of_the_document(document: Reply) -> dict[str, str]:
    headers = for_the_browser(document)
    headers.pop("set-cookie", None)  # The crawl's cookies are preloaded.
    declared = headers.get("content-type", "")
    media_type = "application/xhtml+xml" if "xhtml" in declared.lower() else "text/html"
    # The charset is stated because Chromium, unlike the crawler, does not guess UTF-8.
    is_utf8 = as_utf8(document.body, declared)[1] == "utf-8"
    parameters = "charset=utf-8" if is_utf8 else declared.partition(";")[2]
    return headers | {"content-type": f"{media_type};{parameters}"}
