"""Explains why a URL was or was not fetched, and finds the pages that link to broken URLs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime

from crawlerproj.control.operations.lookups import method_of, spellings_of
from crawlerproj.core.model.crawler import CrawlerSpec
from crawlerproj.core.model.execution import Execution, State, iso
from crawlerproj.core.model.outcome import USABLE, Outcome, Reason, Warn
from crawlerproj.core.model.page import Page, RequestRow, SitemapNote, TaskRow
from crawlerproj.core.policy.calendar_traps import shape_of
from crawlerproj.core.policy.content_signals import Use
from crawlerproj.core.policy.machinery import describe
from crawlerproj.core.policy.redirect_chains import end_of
from crawlerproj.core.policy.scope import Refusal, Scope
from crawlerproj.core.policy.urls import start_url, variants_of
from crawlerproj.core.policy.wall_rules import WALLS
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.scopes import learn_marked_actions, load_machinery, load_scope

_MOST_SOURCES = 20
_MOST_REQUESTS = 20
_OVERRULE = "if it is a real page, add a glob to always_fetch"
_DETAILS: dict[str, str] = {
    Outcome.NEW: "it was fetched and stored for the first time",
    Outcome.CHANGED: "it was fetched and stored again",
    Outcome.UNCHANGED: "it is as it was when it was stored",
    Reason.IGNORED: "a downloader middleware dropped the request",
    Reason.EMPTY: "the answer had no body",
    Reason.NOINDEX: "a robots meta tag or X-Robots-Tag says noindex",
    Reason.REDIRECT_LOOP: "its redirects go round in a circle, or on for over 20 hops",
    Warn.BLOCKED: "the site sent a notice in place of the page, so any stored version is kept",
    Warn.EMPTY_SHELL: "it looks like an empty shell that needs `render` set to auto",
    Warn.REMOVAL_HELD: "the removal guard keeps it stored, since an outage could look the same",
}
_LEFT_OUT_OF = {Use.SEARCH: "search results", Use.AI_INPUT: "chunks and MCP tools"}
_HIDDEN = {
    Warn.SOFT_404: "a URL that cannot exist gives the same page",
    Warn.BLOCKED: "most stored pages redirect to it for now, as they would in an outage",
}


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

    @property
    def attempts(self) -> list[tuple[datetime, str]]:
        if (row := self.row) is None or len(row.earlier_attempts) >= row.attempts:
            return list(row.earlier_attempts) if row else []
        last = row.reason if row.error or not row.status else f"http_{row.status}"
        return [*row.earlier_attempts, (row.at, last or "")]

    def as_json(self) -> dict[str, object]:
        row = self.row
        return {
            "url": self.url,
            "outcome": row and row.outcome,
            "reason": self.reason,
            "detail": self.detail,
            "duplicate_of": self.duplicate_of,
            "depth": row and row.depth,
            "found_on": row.found_on if row else next(iter(self.linked_from), None),
            "linked_from": self.linked_from[:_MOST_SOURCES],
            "link_count": len(self.linked_from),
            "attempts": [{"at": iso(at), "result": result} for at, result in self.attempts],
            "requests": [request.as_json() for request in self.requests],
            "stored": self.stored,
        }


@dataclass(frozen=True, slots=True)
class BrokenLink:
    row: TaskRow
    linked_from: list[str]

    def as_json(self) -> dict[str, object]:
        failure = {name: getattr(self.row, name) for name in ("url", "reason", "error", "status")}
        return failure | {"method": method_of(self.row), "linked_from": self.linked_from}


def scope_verdict(spec: CrawlerSpec, typed_url: str) -> dict[str, object]:
    """Report whether a link to the URL would be followed, judging by the options alone."""
    scope = Scope(spec.options, spec.urls)
    url = scope.identity(start_url(typed_url))
    depth = 0 if url in map(scope.identity, spec.urls) else 1
    if refusal := scope.refusal(url, depth):
        detail = scope.rule_against(url, depth)
    else:
        detail = "it is fetched if a page or sitemap leads to it" if depth else "it is a start URL"
    return {
        "url": url,
        "in_scope": refusal is None,
        "reason": refusal,
        "detail": detail,
        "roots": scope.roots(),
    }


def explain(backends: Backends, execution: Execution, typed_url: str) -> Explanation:
    explainer = _explain_for_spider if execution.crawler.spider else _explain_link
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
            pages = records.links.leading_to(execution, url, any_query=False)
            sources = [*(row.found_on for row in rows), *(page.row.url for page in pages)]
            linked_from = list(filter(None, dict.fromkeys(sources)))
            detail = _detail_of_request(backends, execution, rows[0])
            return Explanation(url, rows[0].reason, detail, rows[0], linked_from, requests=rows)
    for url in spellings:
        if task := records.requests.for_url(execution.id, url):
            reason, detail = _cut_short(execution) or _over_the_limit(execution)
            linked_from = [task.found_on] if task.found_on else []
            return Explanation(url, reason, f"the spider requested it; {detail}", None, linked_from)
    return None


def _detail_of_request(backends: Backends, execution: Execution, row: RequestRow) -> str:
    is_stored = row.method == "GET" and _has_body(backends, execution, row.url)
    if is_stored or row.outcome not in USABLE:
        return _detail_of(row)
    return f"the spider got the answer to its {row.method} request, and the body is not stored"


def _explain_link(backends: Backends, execution: Execution, typed_url: str) -> Explanation:
    records = backends.records
    scope, starts = load_scope(records, execution.crawler, execution)
    typed = spellings_of(typed_url)
    spellings = typed + [scope.identity(url) for url in typed]
    rows = records.rows.find(execution.id, spellings)
    for page in records.pages.find([(execution.crawler.id, url) for url in spellings]).values():
        if page.serial > execution.serial:  # A fast pass has fetched the page since this execution.
            rows[page.row.url] = page.row
    url = next((url for url in spellings if url in rows), spellings[len(typed)])
    any_query = bool(execution.crawler.options.drop_params)
    sources = [
        _Source(page, link)
        for page in records.links.leading_to(execution, url, any_query=any_query)
        if (link := next((u for u in _outgoing_urls(page) if scope.identity(u) == url), None))
    ]
    if url in rows:
        row = rows[url]
        extraction = records.texts.find(execution.crawler.id, [url]).get(url)
        unread = [
            f"reading it gave {r}: {d}" for r, d in (extraction.problems if extraction else ())
        ]
        original = extraction.duplicate_of if extraction else None
        copy = [f"it is a duplicate of {original}, which stands for it in search and exports"]
        detail = "; ".join([_detail_of(row), *(copy if original else ()), *unread])
        return Explanation(url, row.reason, detail, row, [s.url for s in sources], original)
    if note := records.sitemaps.find(execution.id, url):
        return Explanation(url, "sitemap", _about_a_sitemap(note))
    # Depths come from the rows: a page keeps the depth of its first visit, but its row has the
    # smallest.
    shortest = records.rows.find(execution.id, [source.url for source in sources])
    for source in sources:
        source.depth += shortest.get(source.url, source.row).depth
    if not any(source.followed for source in sources):
        learn_marked_actions(records, execution, scope, {source.link for source in sources})
    reason, detail = _why_no_task(url, sources, scope, execution, is_start=url in starts)
    if url not in starts and not scope.refusal(url, 1) and ("?" in url or sources):
        bare = records.rows.find(execution.id, [url.partition("?")[0]])
        if pattern := load_machinery(records, execution, scope).explains(url, bare):
            reason, detail = Reason.TRAP, f"{describe(pattern)}; {_OVERRULE}"
    # The URLs in a sitemap are not recorded, so only a crawl that ran to its end proves that no
    # sitemap lists this one.
    if (
        reason == "not_linked"
        and (cut := _cut_short(execution))
        and any(note.pages for note in records.sitemaps.readable(execution.id))
    ):
        reason, detail = cut[0], f"no page that was read links to it; if a sitemap does, {cut[1]}"
    if variant := next(iter(records.rows.find(execution.id, variants_of(url))), None):
        detail += f"; {variant} was a task"
    return Explanation(url, reason, detail, None, [source.url for source in sources])


class _Source:
    """A page that links or redirects to the URL being explained."""

    def __init__(self, page: Page, link: str) -> None:
        self.row, self.url, self.link = page.row, page.row.url, link
        redirects = link == page.row.redirects_to
        self.depth = 0 if redirects else 1
        self.offers_it_as_an_action = link in page.actions_offered()
        self.in_a_trap = page.row.reason == Reason.TRAP
        self.followed = not self.in_a_trap and (
            redirects
            or link in page.links_to_follow()
            or any(link == url for url, _ in page.images_shown())
        )


def _outgoing_urls(page: Page) -> list[str]:
    links = page.content.links if page.content and page.row.outcome in USABLE else []
    redirect = [page.row.redirects_to] if page.row.redirects_to else []
    return [
        *redirect,
        *links,
        *(url for url, _ in page.images_shown()),
        *page.passing_links,
        *page.withheld_links,
        *(url for url, _ in page.action_links or ()),
    ]


def _why_no_task(
    url: str, sources: list[_Source], scope: Scope, execution: Execution, *, is_start: bool
) -> tuple[str, str]:
    followed = [
        source
        for source in sources
        if source.followed or (source.offers_it_as_an_action and scope.allows_action(url))
    ]
    depth = 0 if is_start else min((source.depth for source in followed), default=1)
    refusal = scope.refusal(url, depth)
    if refusal and (refusal is not Refusal.MAX_DEPTH or followed):
        return refusal, scope.rule_against(url, depth)
    if sources and not (followed or is_start):
        if any(source.in_a_trap for source in sources):
            return Reason.TRAP, f"only pages in a trap link to it ({shape_of(sources[0].url)})"
        return "nofollow", "the pages that link to it say nofollow, or only redirect"
    if not (followed or is_start):
        so_far = "" if execution.state.ended else " so far"
        cut = (
            f" before the execution stopped ({execution.stop_reason})"
            if execution.stop_reason
            else so_far
        )
        return "not_linked", f"no page or sitemap that was read{cut} led to it"
    if ending := _cut_short(execution):
        return ending
    if sources:
        return (
            Reason.TRAP,
            f"the pages like it ({shape_of(url)}) differed only in numbers and dates",
        )
    return _over_the_limit(execution)


def _cut_short(execution: Execution) -> tuple[str, str] | None:
    """Return why the execution has not reached all of its URLs, or None if it has."""
    if not execution.state.ended:
        return "queued", "it has no result yet; the execution's progress says what it waits for"
    if execution.state is State.CANCELLED:
        return "cancelled", "the execution was cancelled before its turn"
    if execution.stop_reason == execution.crawler.options.limit_name:
        return _over_the_limit(execution)
    if execution.stop_reason:
        return "closed", f"the spider was closed before its turn ({execution.stop_reason})"
    return None


def _over_the_limit(execution: Execution) -> tuple[str, str]:
    options = execution.crawler.options
    return options.limit_name, f"the execution's {options.task_limit:,} tasks went to other URLs"


def _detail_of(row: TaskRow) -> str:
    if row.outcome is Outcome.REDIRECTED:
        usual = f"it redirects to {row.redirects_to}"
    else:
        usual = _DETAILS.get(row.reason or row.outcome, f"the site answered HTTP {row.status}")
    said = [usual, row.detail] if row.outcome in USABLE else [row.detail or usual]
    if row.reason == Reason.TRAP:
        said.append(_OVERRULE)
    if row.outcome in USABLE and row.warning in _HIDDEN:
        hidden = _HIDDEN[Warn(row.warning)]
        return f"{usual}; {hidden}, so it is left out of results unless always_fetch names it"
    return "; ".join(filter(None, [*said, _DETAILS.get(row.warning or "")]))


def _about_a_sitemap(note: SitemapNote) -> str:
    if not (note.pages or note.sitemaps):
        return f"it was tried as a sitemap and passed over: {note.problem or 'it lists nothing'}"
    counts = f"{note.sitemaps:,} sitemaps" if note.sitemaps else f"{note.pages:,} URLs"
    return f"it was read as a sitemap of {counts}" + (f" ({note.problem})" if note.problem else "")


def broken_links(backends: Backends, execution: Execution) -> list[BrokenLink]:
    """Return each failed or vanished URL, with the pages that link to it, also by redirects."""
    records = backends.records
    broken = {
        row.name: row
        for outcome in (Outcome.FAILED, Outcome.REMOVED)
        for row in records.rows.of_execution(execution.id, outcome=outcome)
        if row.reason not in (Reason.ROBOTS, Reason.NOINDEX, Reason.OUT_OF_SCOPE, *WALLS)
    }
    if not broken:
        return []
    identity = load_scope(records, execution.crawler, execution)[0].identity
    redirects = records.rows.redirects(execution.id)
    ends = {url: end_of(url, redirects) for url in redirects}
    # A link leads to a GET, so any other request has only the page whose callback made it.
    linkable = {row.url for row in broken.values() if method_of(row) == "GET"}
    sources: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for page in records.links.pages_read_by(execution):
        links = () if page.row.redirects_to else map(identity, _outgoing_urls(page))
        for url in linkable & {ends.get(link, link) for link in links}:
            sources["GET", url].append(page.row.url)
    return [
        BrokenLink(row, sources[method_of(row), row.url] or list(filter(None, [row.found_on])))
        for _, row in sorted(broken.items())
    ]
