"""Prints an execution's closing summary, and suggests what to try next."""

import shlex
import sys
from dataclasses import dataclass
from datetime import UTC, datetime

from crawlerproj.cli import INTERRUPTED
from crawlerproj.cli.terminal import amount, counted, say, show, show_json
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.execution import Execution, State, Summary
from crawlerproj.core.model.options import MOST_PAGES, Strategy
from crawlerproj.core.model.outcome import Outcome, Reason, Warn
from crawlerproj.core.policy.removal import EXECUTIONS_THAT_MUST_AGREE
from crawlerproj.core.policy.urls import section_of
from crawlerproj.core.policy.wall_rules import WALLS

_MOST_REASONS = 12
_MOST_TRAPS = 25
_LET_US_IN = "The site turns crawlers away; ask its owner to admit this user agent or address."
_NEEDS_A_LOGIN = "The site wants a login: give the crawler an auth table in a TOML file."
_ADVICE: dict[str, str] = {
    Reason.BOT_CHALLENGE: _LET_US_IN,
    Reason.BROWSER: "The worker needs Chromium and the extra `render`.",
    Reason.CONNECTION: "Check the URL's port and scheme, and that the site is up.",
    Reason.CONSENT_WALL: "Give the crawler the site's consent cookie, in an auth table.",
    Reason.DNS: "Check the spelling of the host name.",
    Reason.LOGIN: "Check the crawler's auth table and its variables, with `try-login`.",
    Reason.LOGIN_WALL: _NEEDS_A_LOGIN,
    Reason.MAINTENANCE: "The site is down for maintenance; run again when it is back.",
    Reason.OUTAGE: "Run again when the site is back. If those are its real pages now, "
    "name them with --always-fetch.",
    Reason.PRIVATE_ADDRESS: "Only a crawl that starts on a private address may reach one, "
    "and none may reach a link-local one.",
    Reason.ROBOTS: "The site's robots.txt forbids these pages.",
    Reason.ROBOTS_UNAVAILABLE: "Run again when the site is back: nothing may be fetched until "
    "it serves robots.txt, or a 404.",
    Reason.TIMEOUT: "A longer --timeout may help.",
    Reason.TLS: "SSL_CERT_FILE can name a private authority. If you trust the site, "
    "--legacy-tls allows obsolete TLS, and --no-verify-tls skips the check of its certificate.",
    Reason.TOO_LARGE: "A higher --max-bytes would admit larger pages.",
    "http_401": _NEEDS_A_LOGIN,
    "http_403": _LET_US_IN,
    "http_429": "The site asks for a lower --rate.",
}
_PLAIN_SPIDER_ADVICE: dict[str, str] = {
    Reason.TIMEOUT: "A longer DOWNLOAD_TIMEOUT may help.",
    Reason.TLS: "Check the site's certificate, or try http://.",
    Reason.TOO_LARGE: "A higher DOWNLOAD_MAXSIZE would admit larger pages.",
    "http_401": "The site wants a login.",
}
_SPIDER_ADVICE: dict[str, str] = {
    Reason.INTERNAL: "A callback, middleware or pipeline raised an error; see the spider's log.",
    Reason.UNSTORABLE: "A request or an item could not be saved; the spider's log says why.",
}


@dataclass(frozen=True, slots=True)
class Ending:
    summary: Summary
    interrupted: bool = False
    searchable: bool = False

    @property
    def exit_code(self) -> int:
        state = self.summary.execution.state
        if self.interrupted and not state.ended:
            return INTERRUPTED
        return 0 if state is State.FINISHED else 1


def report(ending: Ending, *, as_json: bool) -> int:
    if as_json:
        show_json(ending.summary.as_json())
    else:
        show(describe(ending.summary))
        sys.stdout.flush()
        say(next_steps(ending.summary, searchable=ending.searchable))
    return ending.exit_code


def describe(summary: Summary) -> str:
    execution, tally = summary.execution, summary.tally
    seconds = ((execution.ended_at or datetime.now(UTC)) - execution.created_at).total_seconds()
    took = f" in {_duration(seconds)}" if execution.state is State.FINISHED else ""
    no_page = execution.state is State.FAILED and tally.total and not tally.usable
    why = ": no usable page" if no_page else ""
    counts = ", ".join(f"{n:,} {outcome}" for outcome, n in tally.counts.items() if n)
    stored = amount(tally.stored_bytes) if tally.stored_bytes else "nothing"
    noun = "URL" if execution.crawler.has_strategy else "request"
    source = " from new or changed pages" if execution.crawler.has_strategy else ""
    items = f"{counted(tally.items, 'item')}{source}. " if execution.crawler.spider else ""
    lines = [
        f"Execution {execution.number} of {execution.crawler.name} {execution.state}{took}{why}.",
        f"{counted(tally.total, noun)}{counts and ': '}{counts}. {items}Stored {stored}.",
    ]
    if execution.stop_reason:
        lines.append(_why_it_stopped(execution))
    groups = sorted(tally.reasons, key=lambda group: group.outcome is not Outcome.FAILED)
    groups = [group for group in groups if group.reason != Reason.TRAP]
    width = max((len(group.reason) for group in groups), default=0)
    for group in groups[:_MOST_REASONS]:
        example = ("e.g. " if group.count > 1 else "") + group.example[:200]
        detail = f" ({group.detail})" if group.detail else ""
        lines.append(
            f"{group.count:>7,} {group.outcome:<7}  {group.reason:<{width}}  {example}{detail}"
        )
    if len(groups) > _MOST_REASONS:
        lines.append(f"        and {len(groups) - _MOST_REASONS} more reasons")
    lines += [f"{n:,} cut as a trap: {pattern}" for pattern, n in tally.traps[:_MOST_TRAPS]]
    if len(tally.traps) > _MOST_TRAPS:
        lines.append(f"and {len(tally.traps) - _MOST_TRAPS} more patterns, which --json lists")
    if blocked := tally.warnings.get(Warn.BLOCKED):
        kinds = ", ".join(sorted({g.reason for g in tally.reasons if g.reason in WALLS}))
        lines.append(
            f"Warning: {blocked:,} {'URL' if blocked == 1 else 'URLs'} gave a notice in place of "
            f"a page ({kinds or Reason.OUTAGE}). Pages that were stored before are kept."
        )
    if hidden := tally.warnings.get(Warn.SOFT_404):
        lines.append(
            f"{hidden:,} URLs give the site's page for any unknown URL. They are left out of "
            "search and exports, unless --always-fetch names them."
        )
    if held := tally.warnings.get(Warn.REMOVAL_HELD):
        lines.append(
            f"{held:,} stored pages look gone, but an outage could look the same. They stay until "
            f"{EXECUTIONS_THAT_MUST_AGREE} executions in a row agree, or you confirm."
        )
    if held := execution.records_held:
        lines.append(f"{counted(held, 'record')} would be removed or lose values, which is held.")
    if shells := tally.warnings.get(Warn.EMPTY_SHELL):
        these = "1 page looks" if shells == 1 else f"{shells:,} pages look"
        lines.append(
            f"{these} empty without JavaScript; with Chromium, --render auto would run it."
        )
    return "\n".join(lines)


def _why_it_stopped(execution: Execution) -> str:
    options = execution.crawler.options
    limit, name = options.task_limit, options.limit_name
    if execution.stop_reason == "start_error":
        return "The spider's `start` raised an error; see its log."
    if execution.stop_reason != name:
        return f"The spider was closed early: {execution.stop_reason:.200}."
    if execution.page_cap:
        return (
            f"It stopped at the brand's cap of {limit:,} pages; more URLs are linked. The operator "
            f"raises it with `{program()} caps {execution.crawler.brand} --pages N`."
        )
    option = name if execution.crawler.spider else "--" + name.replace("_", "-")
    which = "the limit of" if limit == MOST_PAGES else option
    return f"It stopped at {which} {limit:,}; more URLs are linked."


def _advice_for(reason: str, crawler: Crawler) -> str | None:
    if not crawler.spider:
        return _ADVICE.get(reason)
    plain = {} if crawler.has_strategy else _PLAIN_SPIDER_ADVICE
    return (_ADVICE | _SPIDER_ADVICE | plain).get(reason)


def next_steps(summary: Summary, *, searchable: bool) -> str:
    execution, tally = summary.execution, summary.tally
    crawler = execution.crawler
    telling = [g for g in tally.reasons if g.outcome is Outcome.FAILED or not tally.usable]
    walls = [g for g in tally.reasons if g.reason in WALLS and Warn.BLOCKED in tally.warnings]
    reasons = [group.reason for group in walls + telling[:2]]
    advice = list(dict.fromkeys(filter(None, (_advice_for(r, crawler) for r in reasons))))
    if _is_a_lone_page(summary):
        advice.append("Only one page lies under that URL; --strategy all takes the whole site.")
    if tally.traps:
        advice.append(
            "If those are real pages, --always-fetch GLOB or --no-cut-traps fetches them."
        )
    if crawler.options.auth and tally.usable:
        advice.append("Links that could change the site were left alone; `why` names the rule.")
    if crawler.spider and any(" --" in line for line in advice):
        advice.append("A spider takes such an option as -a name=value.")
    steps = []
    if crawler.spider and (tally.items or crawler.has_strategy):
        steps.append((f"items {crawler.reference}", "list the spider's items"))
    if execution.records_held:
        steps.append((f"held {crawler.reference}", "see what would change, and why"))
    if Warn.REMOVAL_HELD in tally.warnings or execution.records_held:
        steps.append((f"confirm {crawler.reference}", "remove them now"))
    if not (execution.state.ended or crawler.spider):
        steps.append((f"run {crawler.reference}", "go on from here"))
    if searchable and tally.usable:
        steps.append((f"search {crawler.reference} WORDS", "search the pages"))
    if tally.counts[Outcome.FAILED]:
        steps.append((f"broken {crawler.reference}", "see each failure, and what links to it"))
    if tally.total > tally.counts[Outcome.FAILED]:
        steps.append((f"pages {crawler.reference}", "list every URL"))
    if tally.usable < tally.total:
        steps.append((f"why {crawler.reference} URL", "ask about any URL"))
    if execution.state.ended and not crawler.spider:
        if tally.usable and tally.usable == tally.total:
            steps.append(
                (f"cat {crawler.reference} {shlex.quote(crawler.first_url)}", "print a page")
            )
        again = "store what has changed" if tally.usable else "try again"
        steps.append((f"run {crawler.reference}", again))
    width = max((len(command) for command, _ in steps), default=0)
    commands = [f"  {program()} {command:<{width}}  # {purpose}" for command, purpose in steps]
    if crawler.spider:
        goal = "crawl again" if execution.state.ended else "go on from here"
        commands.append(f"  To {goal}, run the same scrapy command.")
    return "\n".join(["", *advice, "Next:", *commands])


def _is_a_lone_page(summary: Summary) -> bool:
    execution, options = summary.execution, summary.execution.crawler.options
    if not execution.crawler.has_strategy:
        return False
    cut_short = execution.stop_reason or options.max_depth is not None or options.include
    below_the_root = section_of(execution.crawler.first_url) != ""
    lone = execution.state is State.FINISHED and summary.tally.usable == 1
    return lone and options.strategy is Strategy.SUB and below_the_root and not cut_short


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
