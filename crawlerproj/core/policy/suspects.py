"""Judges the pages that might be notices, by comparing them with each other and with probes.

A probe asks for a URL that cannot exist, to learn what the site's "not found" looks like.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from crawlerproj.core.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.core.model.page import Suspicion, TaskRow
from crawlerproj.core.policy.removal import EXECUTIONS_THAT_MUST_AGREE
from crawlerproj.core.policy.urls import origin_of, site_of, target_of
from crawlerproj.core.policy.wall_rules import path_of

_MOST_PROBES = 20
_LIKE_A_PROBE = "a URL that cannot exist gives the same page"


class Suspect(NamedTuple):
    row: TaskRow
    suspicion: Suspicion
    stored_hash: str | None


def probe_urls(urls: Iterable[str], execution: str) -> list[str]:
    """Return one URL that cannot exist for each top folder that these URLs lie in."""
    # The name is the same for each call, so the frontier admits each probe once.
    name = "0" + blake2b(execution.encode(), digest_size=8).hexdigest()
    probes = set()
    for url in urls:
        top, slash, _ = target_of(url).partition("?")[0].strip("/").partition("/")
        probes.add(f"{origin_of(url)}/{top + slash if slash else ''}{name}")
    return sorted(probes)[:_MOST_PROBES]


def undecided(suspects: Sequence[Suspect]) -> list[str]:
    """Return the URLs for which a probe could change the verdict."""
    return [
        suspect.row.url
        for group in _groups(suspects)
        if not (_kind_of(group) and len(_paths(group)) > 1)
        for suspect in group
        if suspect.suspicion.kind or path_of(suspect.row.url)
    ]


def judge(
    suspects: Sequence[Suspect], not_found: Container[str], usable: Mapping[str, int]
) -> dict[str, Verdict]:
    """Return the verdicts on the notices. The other suspects are real pages.

    `not_found` has the signatures of the probes' answers, and `usable` each site's good pages.
    """
    verdicts: dict[str, Verdict] = {}
    for group in _groups(suspects):
        mostly_fine = usable.get(site_of(group[0].row.url), 0) >= len(group)
        if verdict := _verdict(group, group[0].suspicion.signature in not_found, mostly_fine):
            verdicts |= {suspect.row.url: verdict for suspect in group}
    return verdicts


def _verdict(group: Sequence[Suspect], like_a_probe: bool, mostly_fine: bool) -> Verdict | None:
    kind, paths = _kind_of(group), _paths(group)
    if kind and (like_a_probe or len(paths) > 1):
        detail = _LIKE_A_PROBE if like_a_probe else f"{len(paths):,} URLs give the same notice"
        return permanent(kind, detail) if kind == Reason.SOFT_404 else transient(kind, detail)
    # A site may well send its home page for any URL.
    if like_a_probe and paths != {""}:
        return transient(Reason.SOFT_404 if mostly_fine else Reason.OUTAGE, _LIKE_A_PROBE)
    were = len({suspect.stored_hash for suspect in group} - {None})
    # An editor may give a few pages one text, such as "Sold out", and then it stays.
    may_be_an_edit = mostly_fine and not any(suspect.suspicion.is_bare for suspect in group)
    has_lasted = max(suspect.suspicion.visits for suspect in group) >= EXECUTIONS_THAT_MUST_AGREE
    if len(paths) > 1 and were > 1 and not (may_be_an_edit and (were == 2 or has_lasted)):
        return transient(Reason.OUTAGE, f"{were:,} different pages turned into this one text")
    if all(suspect.suspicion.is_bare for suspect in group):
        return transient(Reason.OUTAGE, "a short text without the site's links replaced the page")
    return None


def _groups(suspects: Sequence[Suspect]) -> Collection[list[Suspect]]:
    groups = defaultdict(list)
    for suspect in suspects:
        groups[site_of(suspect.row.url), suspect.suspicion.signature].append(suspect)
    return groups.values()


def _kind_of(group: Sequence[Suspect]) -> str | None:
    return next((suspect.suspicion.kind for suspect in group if suspect.suspicion.kind), None)


def _paths(group: Sequence[Suspect]) -> set[str]:
    """Return the distinct pages. A query counts only where it is the page's whole name."""
    return {path_of(s.row.url) or s.row.url.partition("?")[2] for s in group}
