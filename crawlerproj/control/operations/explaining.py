"""Explains why a URL was or was not fetched."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from crawlerproj.control.operations.link_sources import LinkSources, Source
from crawlerproj.control.operations.lookups import (
    find_execution,
    on_the_crawlers_site,
    spellings_of,
)
from crawlerproj.control.operations.row_details import TRAP_ADVICE, describe_row, describe_sitemap
from crawlerproj.control.operations.unreached_urls import cut_short, over_the_limit, why_no_task
from crawlerproj.core.model.execution import Execution, iso
from crawlerproj.core.model.outcome import USABLE, Reason
from crawlerproj.core.model.page import Extraction, RequestRow, TaskRow
from crawlerproj.core.policy.action_links import EXPLANATIONS
from crawlerproj.core.policy.content_signals import Use
from crawlerproj.core.policy.machinery import describe
from crawlerproj.core.policy.scope import Refusal, Scope
from crawlerproj.core.policy.urls import normalize, origin_of, section_of, target_of, variants_of
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import load_machinery, load_scope

_MOST_SOURCES = 20
_MOST_REQUESTS = 20
_LEFT_OUT_OF = {Use.SEARCH: "search results", Use.AI_INPUT: "chunks and MCP tools"}


@dataclass(slots=True)
class Explanation:
    url: str
    reason: str | None
    detail: str
    row: TaskRow | None = None  # None if the URL never became a task.
    linked_from: list[str] = field(default_factory=list)
    duplicate_of: str | None = None
    requests: list[RequestRow] = field(default_factory=list)  # A user's spider made these.
    stored: bool = False  # Whether `cat` has a body for it.
    stored_as: str | None = None  # A stored page has nearly this URL.
    redirected_from: list[str] = field(default_factory=list)

    @property
    def attempts(self) -> list[tuple[datetime, str]]:
        if (row := self.row) is None or len(row.earlier_attempts) >= row.attempts:
            return list(row.earlier_attempts) if row else []
        last = row.reason if row.error or not row.status else f"http_{row.status}"
        return [*row.earlier_attempts, (row.at, last or "")]

    def as_json(self, *, all_links: bool = False) -> dict[str, object]:
        row, most = self.row, None if all_links else _MOST_SOURCES
        return {
            "url": self.url,
            "outcome": row and row.outcome,
            "reason": self.reason,
            "detail": self.detail,
            "duplicate_of": self.duplicate_of,
            "depth": row and row.depth,
            "found_on": row.found_on if row else next(iter(self.linked_from), None),
            "linked_from": self.linked_from[:most],
            "link_count": len(self.linked_from),
            "redirected_from": self.redirected_from[:most],
            "checked_at": row and iso(row.at),
            "attempts": [{"at": iso(at), "result": result} for at, result in self.attempts],
            "requests": [request.as_json() for request in self.requests],
            "stored": self.stored,
            "stored_as": self.stored_as,
        }


def explain(backends: Backends, execution: Execution, typed_url: str) -> Explanation:
    explainer = _explain_for_spider if execution.crawler.spider else _explain_link
    typed_url = on_the_crawlers_site(backends, execution.crawler, typed_url)
    found = explainer(backends, execution, typed_url)
    found.stored = _has_body(backends, execution, found.url)
    for use, results in _LEFT_OUT_OF.items() if found.stored else ():
        if not backends.records.signals.permission(execution.crawler.id, use).allows(found.url):
            found.detail += f"; it is left out of {results}, because {use.refusal}"
    return found


def _has_body(backends: Backends, execution: Execution, url: str) -> bool:
    pages = backends.records.pages.find([(execution.crawler.id, url)])
    return any(page.body for page in pages.values())


def _explain_for_spider(backends: Backends, execution: Execution, typed_url: str) -> Explanation:
    # A spider's URLs are not normalized, so the typed text is the likeliest spelling.
    spellings = list(dict.fromkeys([typed_url.strip(), *spellings_of(typed_url)]))
    of_requests = _explain_requests(backends, execution, spellings)
    if not execution.crawler.has_strategy:
        so_far = "" if execution.state.ended else " so far"
        detail = (
            f"the spider made no request for it{so_far}, or a filter such as allowed_domains "
            "dropped it"
        )
        return of_requests or Explanation(spellings_of(typed_url)[0], "not_requested", detail)
    of_link = _explain_link(backends, execution, typed_url)
    if not of_link.row:
        detail = f"{of_link.detail}; `parse_page` made no request for it in this execution"
        return of_requests or replace(of_link, detail=detail)
    return replace(of_link, requests=of_requests.requests if of_requests else [])


def _explain_requests(
    backends: Backends, execution: Execution, spellings: list[str]
) -> Explanation | None:
    """Explain the first of the spider's requests for a URL. Return None if it made none."""
    records = backends.records
    for url in spellings:
        found = records.rows.of_requests_for(execution.id, url, most=_MOST_REQUESTS)
        if rows := sorted((r for r in found if isinstance(r, RequestRow)), key=lambda r: r.at):
            linking, examples = LinkSources(records, execution).of({url})
            sources = [*(row.found_on for row in rows), *linking, *(each.url for each in examples)]
            linked_from = list(filter(None, dict.fromkeys(sources)))
            detail = _detail_of_request(backends, execution, rows[0])
            return Explanation(url, rows[0].reason, detail, rows[0], linked_from, requests=rows)
    for url in spellings:
        if task := records.requests.for_url(execution.id, url):
            reason, detail = cut_short(execution) or over_the_limit(execution)
            linked_from = [task.found_on] if task.found_on else []
            return Explanation(url, reason, f"the spider requested it; {detail}", None, linked_from)
    return None


def _detail_of_request(backends: Backends, execution: Execution, row: RequestRow) -> str:
    is_stored = row.method == "GET" and _has_body(backends, execution, row.url)
    if is_stored or row.outcome not in USABLE:
        return describe_row(row)
    return f"the spider got the answer to its {row.method} request, and the body is not stored"


def _explain_link(backends: Backends, execution: Execution, typed_url: str) -> Explanation:
    records = backends.records
    scope, starts = load_scope(records, execution.crawler, execution)
    typed = spellings_of(typed_url)
    spellings = typed + [scope.identity(url) for url in typed]
    rows = records.rows.find(execution.id, spellings)
    pages = records.pages.find([(execution.crawler.id, url) for url in spellings]).values()
    if is_latest := find_execution(backends, execution.crawler).id == execution.id:
        # A fast pass may have fetched the page since this execution.
        rows |= {page.row.url: page.row for page in pages if page.serial > execution.serial}
    known = [*rows, *(page.row.url for page in pages)]
    url = min(spellings, key=lambda u: (u not in rows, u not in known, u != scope.identity(u)))
    links = LinkSources(records, execution)
    sources = links.of({url})
    if row := rows.get(url):
        found = _explain_row(records, execution, row)
    elif note := records.sitemaps.find(execution.id, url):
        return Explanation(url, "sitemap", describe_sitemap(note))
    else:
        reason, detail = _why_unreached(
            records, execution, scope, url, sources.examples, url in starts
        )
        found = Explanation(url, reason, detail)
        earlier = (p.row for p in pages if p.row.url == url and p.serial < execution.serial)
        if reason == "not_linked" and (last := next(earlier, None)) and _still_holds(last):
            then = f"that was on {last.at:%Y-%m-%d}, and nothing has led to it since"
            found = Explanation(url, last.reason, f"{describe_row(last)}; {then}", last)
    found.linked_from, found.redirected_from = links.through_redirects(url, sources)
    if not (found.linked_from or is_latest) and row and row.found_on:
        found.linked_from = [row.found_on]  # Only the pages' latest links are stored.
    if not (row and (row.outcome in USABLE or row.redirects_to)):
        found.stored_as = _stored_variant(records, execution, url)
        found.detail += f"; {found.stored_as} is stored" if found.stored_as else ""
    return found


def _explain_row(records: Records, execution: Execution, row: TaskRow) -> Explanation:
    extraction = records.texts.find(execution.crawler.id, [row.url]).get(row.url) or Extraction()
    unread = [f"reading it gave {reason}: {detail}" for reason, detail in extraction.problems]
    original = extraction.duplicate_of
    copy = [f"it is a duplicate of {original}, which stands for it in search and exports"]
    detail = "; ".join([describe_row(row), *(copy if original else ()), *unread])
    return Explanation(row.url, row.reason, detail, row, duplicate_of=original)


def _why_unreached(
    records: Records,
    execution: Execution,
    scope: Scope,
    url: str,
    sources: list[Source],
    is_start: bool,
) -> tuple[str, str]:
    # Depths come from the rows: a page keeps the depth of its first visit, but its row has the
    # smallest.
    shortest = records.rows.find(execution.id, [source.url for source in sources])
    for source in sources:
        source.depth += shortest.get(source.url, source.row).depth
    if scope.options.auth and not any(source.followed for source in sources):
        for sign in filter(None, (source.action_sign for source in sources)):
            scope.marked_actions[url] = EXPLANATIONS[sign]
    reason, detail = why_no_task(url, sources, scope, execution, is_start=is_start)
    # No link and no higher limit would help a URL that robots.txt forbids.
    robots = records.robots.rules(execution.crawler.id, origin_of(url))
    if not isinstance(reason, Refusal) and not robots.allows(url):
        return Reason.ROBOTS, robots.line_against(url)
    if not is_start and not scope.refusal(url, 1) and ("?" in url or sources):
        bare = records.rows.find(execution.id, [url.partition("?")[0]])
        if pattern := load_machinery(records, execution, scope).explains(url, bare):
            return Reason.TRAP, f"{describe(pattern)}; {TRAP_ADVICE}"
    # The URLs in a sitemap are not recorded, so only a crawl that ran to its end proves that no
    # sitemap lists this one.
    if (
        reason == "not_linked"
        and (cut := cut_short(execution))
        and any(note.pages for note in records.sitemaps.readable(execution.id))
    ):
        return cut[0], f"no page that was read links to it; if a sitemap does, {cut[1]}"
    return reason, detail


def _still_holds(last: TaskRow) -> bool:
    """Tell whether an earlier row is the site's own answer. Rules have been asked anew."""
    return last.outcome not in USABLE and last.status is not None


def _stored_variant(records: Records, execution: Execution, url: str) -> str | None:
    """Return a stored URL that differs only in scheme, www., case, last slash or index file."""
    origin, (path, mark, query) = origin_of(url), target_of(url).partition("?")
    section = section_of(url)
    others = [path.lower(), section or "/", section.lower() or "/", f"{section}/index.html"]
    forms = [url, *(normalize(origin + p + mark + query) or url for p in others if "#" not in url)]
    variants = [each for form in forms for each in (form, *variants_of(form)) if each != url]
    pages = records.pages.find([(execution.crawler.id, each) for each in variants])
    stored = {page.row.url for page in pages.values() if page.body}
    return next((each for each in variants if each in stored), None)
