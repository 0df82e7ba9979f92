"""Names the one cause that kept a run from a site's pages, in an editor's words."""

from collections import Counter
from collections.abc import Sequence

from crawlerproj.core.model.alerts import AlertKind, Condition
from crawlerproj.core.model.execution import Execution, ReasonCount, State
from crawlerproj.core.model.outcome import Outcome, Reason

FEWEST_PAGES = 3  # A fault on fewer pages may be the pages' own.
_LOST_TO_A_LOGIN_SHARE = 0.1

_LOGINS: dict[str, str] = {
    Reason.LOGIN: "The crawler's login did not work",
    Reason.LOGIN_WALL: "The site showed a login form",
    "http_401": "The site asked for a login",
}
_BLOCKS: dict[str, str] = {
    Reason.BOT_CHALLENGE: "The site showed a check against bots",
    Reason.CONSENT_WALL: "The site asked for consent first",
    Reason.OUTAGE: "The site showed one and the same notice",
    Reason.ROBOTS: "The site's robots.txt forbade crawling",
    Reason.CRAWL_DELAY: "The site's robots.txt asked for longer waits than the crawler can keep",
    "http_403": "The site refused access",
    "http_429": "The site said that the crawler asks too often",
    "http_451": "The site refused access for legal reasons",
}
_OUTAGES: dict[str, str] = {
    Reason.BROWSER: "JavaScript could not be run",
    Reason.CONNECTION: "The site could not be reached",
    Reason.DNS: "The site's name was not found",
    Reason.MAINTENANCE: "The site showed a maintenance notice",
    Reason.PRIVATE_ADDRESS: "The site's address was not allowed",
    Reason.ROBOTS_UNAVAILABLE: "The site's robots.txt could not be read",
    Reason.TIMEOUT: "The site was too slow to answer",
    Reason.TLS: "No secure connection to the site could be made",
    **{f"http_{status}": "The site answered with an error" for status in range(500, 600)},
}
_KINDS = {AlertKind.LOGIN: _LOGINS, AlertKind.BLOCKED: _BLOCKS, AlertKind.RUN_FAILED: _OUTAGES}
_WORDS = {
    **_LOGINS,
    **_BLOCKS,
    **_OUTAGES,
    **dict.fromkeys(("http_404", "http_410", Reason.SOFT_404), "The site had nothing"),
}
_ADVICE = {
    AlertKind.LOGIN: "Check the login, and then run the crawler again.",
    AlertKind.BLOCKED: "Ask whoever runs the site to let the crawler in, and then run it again.",
    AlertKind.RUN_FAILED: "Check that the site works, and then run the crawler again.",
}


def kind_of(group: ReasonCount, usable: int) -> AlertKind | None:
    """Return what these rows would be a sign of, if there were enough of them."""
    # Most sites keep crawlers from some pages, and link to a login form.
    if group.outcome is not Outcome.FAILED and usable:
        return None
    if group.reason == Reason.ROBOTS_UNAVAILABLE and "HTTP 429" in (group.detail or ""):
        return AlertKind.BLOCKED
    return next((kind for kind, reasons in _KINDS.items() if group.reason in reasons), None)


def fault_of(
    execution: Execution, usable: int, groups: Sequence[ReasonCount], lost_to_login: int = 0
) -> Condition | None:
    """Return the main cause if the run failed, or missed more pages than it got.

    `lost_to_login` counts the stored pages that now need a login. Fewer of those suffice, because
    most of a site may be public.
    """
    signs = [(kind, group) for group in groups if (kind := kind_of(group, usable))]
    counts = Counter[AlertKind]()
    for kind, group in signs:
        counts[kind] += group.count
    missed, has_failed = counts.total(), execution.state is State.FAILED
    if counts and (has_failed or missed > usable):
        ((kind, _),) = counts.most_common(1)
    elif lost_to_login >= max(FEWEST_PAGES, _LOST_TO_A_LOGIN_SHARE * (usable + missed)):
        kind = AlertKind.LOGIN
    elif has_failed:
        kind = AlertKind.RUN_FAILED
    else:
        return None
    if execution.is_fast and not _shows_in_a_pass(kind, missed, groups):
        return None
    own = [group for sign, group in signs if sign is kind] or groups
    cause = _described(max(own, key=lambda group: group.count)) if own else ""
    got = f"{usable:,} {'page' if usable == 1 else 'pages'}" if usable else "no page"
    run = "A check for changes" if execution.is_fast else f"Run {execution.number}"
    path = f"crawlers/{execution.crawler.name}" + "/settings/login" * (kind is AlertKind.LOGIN)
    return Condition(kind, "", f"{run} read {got}. {cause}{_ADVICE[kind]}", path)


def _shows_in_a_pass(kind: AlertKind, missed: int, groups: Sequence[ReasonCount]) -> bool:
    """A fast pass asks for few pages, and often, so a short outage must not count."""
    is_refused = any(group.reason == Reason.LOGIN for group in groups)
    return kind is not AlertKind.RUN_FAILED and (missed >= FEWEST_PAGES or is_refused)


def _described(group: ReasonCount) -> str:
    words = _WORDS.get(group.reason, "Nothing could be stored")
    code = group.reason.replace("http_", "HTTP ").replace("_", " ")
    detail = " ".join((group.detail or code).split())[:200]
    pages = "" if group.count == 1 else f"{group.count:,} pages, such as "
    why = "" if group.reason == Reason.LOGIN_WALL else f" ({detail})"  # It repeats the words.
    return f"{words} for {pages}{group.example[:200]}{why}. "
