"""Learns which URL patterns give no pages of their own, such as filters and edit views.

A pattern is cut after enough samples, and sampled again in each execution so it can be unlearned.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from crawlerproj.core.model.outcome import Reason, Verdict, skipped
from crawlerproj.core.model.page import SPARE, Page, Worth
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.novelty import Novelty
from crawlerproj.core.policy.path_filters import COMBINATIONS, PathFilters, section_pattern
from crawlerproj.core.policy.sitemap_rules import looks_like_a_sitemap
from crawlerproj.core.policy.url_patterns import ANY_PATH, Pattern, patterns_of

FEWEST_SAMPLES = 5
_SAMPLES_OF_NAMED_PAGES = 20
_SAMPLES_OF_ONE_PARAMETER = 30
_MORE_FOR_EACH_FIND = 10
_FEWEST_PATHS = 3
_FIRST_GAP = 25
_MOST_PATTERNS = 50_000
_MOST_REMEMBERED = 300_000
_COMBINED = ("*", "*", "*")


@dataclass(slots=True)
class Evidence:
    """What the URLs of one pattern gave in one execution."""

    useless: int = 0
    selections: int = 0  # These are among the useless ones.
    pages: int = 0  # Its URLs were pages of their own, or the first to lead to one.
    leads: int = 0  # Its URLs had links that were new and not known to be useless.
    paths: int = 0
    cut: int = 0  # So many links were dropped without a row.
    condemned: bool = False  # An earlier execution found nothing but useless URLs.
    had_pages: bool = False  # An earlier execution found pages, which counts as one of `pages`.
    serial: int = 0


class Machinery:
    def __init__(
        self,
        serial: int = 0,
        saved: Iterable[tuple[Pattern, Evidence]] = (),
        is_exempt: Callable[[str], bool] = lambda url: False,
    ) -> None:
        """`saved` may come from earlier executions, or from the one with this `serial`."""
        self.novelty = Novelty()
        self._path_filters = PathFilters()
        self.unsaved: set[Pattern] = set()
        self.evidence = {p: e if e.serial == serial else _carried(p, e, serial) for p, e in saved}
        self._serial, self._is_exempt = serial, is_exempt
        self._decisions: dict[int, Pattern | None] = {}
        self._refusals: dict[Pattern, int] = {}

    def observe(self, task: Task, worth: Worth, new_links: Sequence[Task]) -> None:
        if worth is Worth.PAGE and task.found_on:
            self._path_filters.note_page(task.url, task.found_on)
            for pattern in patterns_of(task.found_on):
                if evidence := self.evidence.get(pattern):
                    evidence.pages += 1
                    self._note_change(pattern, evidence)
        if worth is Worth.UNKNOWN:
            return
        leads_on = worth is not Worth.PAGE and any(self._promises(task, t.url) for t in new_links)
        patterns = patterns_of(task.url)
        is_a_new_path = bool(patterns) and not self.evidence.get(patterns[0], Evidence()).useless
        for pattern in patterns:
            if pattern not in self.evidence and len(self.evidence) >= _MOST_PATTERNS:
                continue
            evidence = self._evidence_of(pattern)
            evidence.paths += is_a_new_path
            if worth is Worth.PAGE:
                evidence.pages += 1
            elif leads_on:
                evidence.leads += 1
            else:
                evidence.useless += 1
                evidence.selections += worth is Worth.SELECTION
            self._note_change(pattern, evidence)

    def note_links_of(self, url: str, worth: Worth) -> None:
        """Say what a page was worth, before its links are judged."""
        if worth in SPARE:
            self._path_filters.note_useless(url)

    def vouch_for(self, url: str) -> None:
        """Never cut a URL that a sitemap lists."""
        if "?" in url or self._cut_pattern(url, ()):
            self._decisions[hash(url)] = None

    def drops(self, url: str, found_on: str, known_urls: Container[str]) -> bool:
        """Tell whether a link is left out of the frontier."""
        is_new = hash(url) not in self._decisions
        if "?" in url:
            pattern = None if _is_linear(url) else self._decide(url, known_urls)
        elif pattern := self._path_filters.pattern_against(url, found_on):
            pattern = (
                None if self._is_exempt(url) else self._decisions.setdefault(hash(url), pattern)
            )
        if pattern and is_new:
            self._evidence_of(pattern).cut += 1
            self.unsaved.add(pattern)
        return pattern is not None

    def verdict_on(
        self, task: Task, known: Page | None, known_urls: Container[str]
    ) -> Verdict | None:
        """Return the verdict on a task whose pattern was cut while it waited for its turn."""
        if not (task.is_page and task.depth and task.found_on) or task.second_visit or task.chain:
            return None
        if known and known.content and known.content.worth not in SPARE:
            return None
        if known is None and _is_linear(task.url):
            return None
        if task.depth == 1 and looks_like_a_sitemap(task.found_on):
            return None
        pattern = self._decide(task.url, known_urls)
        return verdict_for(pattern) if pattern else None

    def explains(self, url: str, known_urls: Container[str]) -> Pattern | None:
        """Return the pattern that a link without a row was probably dropped for."""
        if "?" in url:
            return self.pattern_against(url, known_urls)
        evidence = self.evidence.get(pattern := section_pattern(url))
        return pattern if evidence and evidence.cut else None

    def pattern_against(self, url: str, known_urls: Container[str]) -> Pattern | None:
        """Return the cut pattern that this URL has, if any."""
        pattern = self._cut_pattern(url, known_urls)
        return None if pattern is None or self._is_exempt(url) else pattern

    def _decide(self, url: str, known_urls: Container[str]) -> Pattern | None:
        """Return the pattern that cuts the URL, unless the URL is taken as a sample."""
        if (pattern := self.pattern_against(url, known_urls)) is None:
            return None
        if (key := hash(url)) not in self._decisions:
            if len(self._decisions) > _MOST_REMEMBERED:
                self._decisions.clear()
            count = self._refusals[pattern] = self._refusals.get(pattern, 0) + 1
            # The gaps double, and each execution starts them at another URL.
            gaps, rest = divmod(count + 7 * self._serial % _FIRST_GAP, _FIRST_GAP)
            self._decisions[key] = None if not rest and gaps.bit_count() == 1 else pattern
        return self._decisions[key]

    def _cut_pattern(self, url: str, known_urls: Container[str]) -> Pattern | None:
        patterns = patterns_of(url)
        if patterns and (own := self.evidence.get(patterns[0])) and own.pages:
            patterns = patterns[:1]
        for pattern in patterns:
            # On another path the same names may pick pages, unless that path is a page by itself.
            if pattern.path == ANY_PATH and url.partition("?")[0] not in known_urls:
                continue
            if self._is_cut(pattern):
                return pattern
            if self._combines_cut_patterns(pattern):
                return pattern._replace(names=_COMBINED)
        return None

    def _is_cut(self, pattern: Pattern) -> bool:
        if (evidence := self.evidence.get(pattern)) is None or not evidence.useless:
            return False
        return (evidence.condemned and not evidence.pages) or _is_proven(pattern, evidence)

    def _combines_cut_patterns(self, pattern: Pattern) -> bool:
        names, own = pattern.names, self.evidence.get(pattern)
        if len(names) < len(_COMBINED) or (own and own.pages):
            return False
        pairs = (p for p in combinations(names, 2) if self._is_cut(pattern._replace(names=p)))
        return len({name for pair in pairs for name in pair}) == len(names)

    def _promises(self, task: Task, link: str) -> bool:
        """Tell whether a new link may be a page, going by its pattern so far."""
        found = [e for pattern in patterns_of(link) if (e := self.evidence.get(pattern))]
        if found and found[0].pages:
            return True
        same_path = link.partition("?")[0] == task.url.partition("?")[0]
        return not same_path and not any(e.useless and not e.pages for e in found)

    def _evidence_of(self, pattern: Pattern) -> Evidence:
        if pattern not in self.evidence:
            self.evidence[pattern] = Evidence(serial=self._serial)
        return self.evidence[pattern]

    def _note_change(self, pattern: Pattern, evidence: Evidence) -> None:
        if evidence.condemned or evidence.useless >= FEWEST_SAMPLES:
            self.unsaved.add(pattern)


def verdict_for(pattern: Pattern) -> Verdict:
    return skipped(Reason.TRAP, describe(pattern))


def describe(pattern: Pattern) -> str:
    if pattern.names == _COMBINED or pattern.path.endswith(COMBINATIONS):
        return f"{pattern} combines filters that give no pages of their own"
    return f"{pattern} gives no pages of its own (only copies, noindex or redirects)"


def _is_linear(url: str) -> bool:
    return all(pattern.is_linear for pattern in patterns_of(url))


def _is_proven(pattern: Pattern, evidence: Evidence) -> bool:
    """Tell whether this execution's samples are enough by themselves."""
    is_single = len(pattern.names) <= 1
    if pattern.is_linear or (is_single and evidence.pages) or not _is_general(pattern, evidence):
        return False
    needed = _SAMPLES_OF_NAMED_PAGES if pattern.may_name_pages else FEWEST_SAMPLES
    needed = _SAMPLES_OF_ONE_PARAMETER if is_single else needed
    return evidence.useless >= needed + _MORE_FOR_EACH_FIND * (evidence.pages + evidence.leads)


def _is_general(pattern: Pattern, evidence: Evidence) -> bool:
    return pattern.path != ANY_PATH or evidence.paths >= _FEWEST_PATHS


def _mostly_selects(evidence: Evidence) -> bool:
    return 2 * (evidence.selections + evidence.leads) > evidence.useless


def _carried(pattern: Pattern, earlier: Evidence, serial: int) -> Evidence:
    """Return what a later execution starts from. It cuts nothing until one sample agrees."""
    if earlier.pages > earlier.had_pages:
        return Evidence(pages=1, had_pages=True, serial=serial)
    # A new product may appear behind any one filter, so those are only cut for their numbers.
    selects = len(pattern.names) == 1 and _mostly_selects(earlier)
    enough = earlier.useless >= FEWEST_SAMPLES and _is_general(pattern, earlier) and not selects
    condemned = earlier.condemned or enough or _is_proven(pattern, earlier)
    return Evidence(condemned=condemned, serial=serial)
