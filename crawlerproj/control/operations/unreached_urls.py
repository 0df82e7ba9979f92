"""Finds the pages that lead to a URL, and from them why it never became a task."""

from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.outcome import USABLE, Reason
from crawlerproj.core.model.page import Page
from crawlerproj.core.policy.calendar_traps import shape_of
from crawlerproj.core.policy.redirect_chains import MOST_HOPS
from crawlerproj.core.policy.scope import Refusal, Scope
from crawlerproj.stores.records.mongo_records import Records

_MOST_REDIRECTS = 1000


class Source:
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


def sources_of(
    records: Records, execution: Execution, scope: Scope, urls: set[str]
) -> list[Source]:
    pages = records.links.leading_to(execution, urls, any_query=bool(scope.options.drop_params))
    return [
        Source(page, link)
        for page in pages
        if (link := next((u for u in outgoing_urls(page) if scope.identity(u) in urls), None))
    ]


def linking_pages(
    records: Records, execution: Execution, scope: Scope, url: str, sources: list[Source]
) -> tuple[list[str], list[str]]:
    """Return the pages that link to a URL, also through redirects, and the URLs that redirect."""
    addresses = {url}
    if any(source.row.redirects_to for source in sources):
        redirects = records.rows.redirects(execution.id)
        for _ in range(MOST_HOPS):
            addresses |= {old for old, new in redirects.items() if new in addresses}
        addresses = {url, *sorted(addresses)[:_MOST_REDIRECTS]}
        sources = sources_of(records, execution, scope, addresses)
    return [s.url for s in sources if not s.row.redirects_to], sorted(addresses - {url})


def outgoing_urls(page: Page) -> list[str]:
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


def why_no_task(
    url: str, sources: list[Source], scope: Scope, execution: Execution, *, is_start: bool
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
    if ending := cut_short(execution):
        return ending
    if sources:
        return (
            Reason.TRAP,
            f"the pages like it ({shape_of(url)}) differed only in numbers and dates",
        )
    return over_the_limit(execution)


def cut_short(execution: Execution) -> tuple[str, str] | None:
    """Return why the execution has not reached all of its URLs, or None if it has."""
    if not execution.state.ended:
        return "queued", "it has no result yet; the execution's progress says what it waits for"
    if execution.state is State.CANCELLED:
        return "cancelled", "the execution was cancelled before its turn"
    if execution.stop_reason == execution.crawler.options.limit_name:
        return over_the_limit(execution)
    if execution.stop_reason:
        return "closed", f"the spider was closed before its turn ({execution.stop_reason})"
    return None


def over_the_limit(execution: Execution) -> tuple[str, str]:
    options = execution.crawler.options
    cap = ", all that the operator's cap allows," if execution.page_cap else ""
    tasks = f"the execution's {options.task_limit:,} tasks{cap}"
    return options.limit_name, f"{tasks} went to other URLs"
