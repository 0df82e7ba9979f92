"""Works out which tasks a page or a sitemap leads to."""

from collections.abc import Iterator, Mapping

from crawlerproj.core.model.outcome import Outcome, Verdict
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.calendar_traps import (
    LONGEST_STREAK,
    CalendarTraps,
    shape_of,
    streak_of,
)
from crawlerproj.core.policy.machinery import Machinery
from crawlerproj.core.policy.scope import LinkRule, Refusal, Scope
from crawlerproj.core.policy.url_patterns import Pattern
from crawlerproj.core.policy.urls import origin_of

_MOST_REMEMBERED = 150_000
_NEVER = -1
_LINKS_PER_STEP = 300


class Admission:
    """Drops links that are out of scope or were offered before, so Redis sees few twice."""

    def __init__(
        self,
        scope: Scope,
        *,
        fast: bool = False,
        cut_short_at: float = 0,
        machinery: Machinery | None = None,
    ) -> None:
        """`cut_short_at` is the start of the last full execution, if that hit a limit.

        A fast pass then follows only the links and sitemap entries that are newer.
        """
        self._fast, self._cut_short_at = fast, cut_short_at
        self.scope = scope
        self.machinery = machinery or Machinery()
        self._chains = CalendarTraps()
        self._offered: dict[str, int] = {}  # It has the least depth that each URL was offered at.
        self.unsaved_moves: list[str] = []  # Save these before admitting what they led to.

    def widen(self, roots: list[str]) -> None:
        for url in roots:
            self.scope.add_root(url)
        self._offered.clear()

    def starts(self, urls: list[str]) -> list[Task]:
        return [Task(url) for url in urls if not self.scope.refusal(url, 0)]

    def listed(
        self,
        urls: list[str],
        sitemap: str,
        dates: Mapping[str, float],
        follows: LinkRule = Scope.covers,
    ) -> Iterator[list[Task]]:
        """Yield the tasks for a sitemap's URLs, a short step at a time."""
        if self._cut_short_at:
            urls = [url for url in urls if dates.get(url, 0) > self._cut_short_at]
        for some in _in_steps(urls):
            for url in some:
                self.machinery.vouch_for(self.scope.identity(url))
            yield []
        for some in _in_steps(urls):
            tasks = self._tasks_for(some, 1, sitemap, {}, follows)
            for task in tasks:
                task.modified_at = dates.get(task.url, 0)
            yield tasks

    def tasks_after(self, page: Page, follows: LinkRule = Scope.covers) -> list[Task]:
        """Return the tasks for the page's redirect, images and links. A spider passes its rule."""
        return [task for step in self.steps_after(page, follows) for task in step]

    def steps_after(self, page: Page, follows: LinkRule) -> Iterator[list[Task]]:
        """Yield what `tasks_after` returns, a short step at a time."""
        row, hop = page.row, page.redirect
        if hop and hop.kind == Kind.IMAGE:
            yield [hop] if self.scope.admits_image(hop.url) else []
            return
        if hop and self.scope.refusal(hop.url, hop.depth, follows):
            hop = None
        if hop and hop.depth == 0 and self.scope.moves_with(hop.url):
            self.widen([hop.url])
            self.unsaved_moves.append(hop.url)
        # The end of a chain waits for `chain_ends`, since a plain link may yet lead there.
        trap_states = {
            link: trap_state if trap_state and streak_of(trap_state) < LONGEST_STREAK else None
            for link, trap_state in self._trap_states(page, self._chains).items()
        }
        buttons = {url for url, _ in page.action_links or () if not self.scope.allows_action(url)}
        tasks = [
            Task(url, row.depth + 1, row.url, kind=Kind.IMAGE, alt=alt or None)
            for url, alt in page.images_shown()
            if url not in buttons and self.scope.admits_image(url)
        ]
        links = page.links_to_follow()
        if page.action_links:
            links = links + list(filter(self.scope.allows_action, page.actions_offered()))
        if self._cut_short_at:
            fresh = set(page.fresh_links)
            links = [link for link in links if link in fresh]
        elif self._fast and row.outcome in (Outcome.CHANGED, Outcome.UNCHANGED):
            # The page's old links along a calendar were followed or cut at an earlier visit.
            old = trap_states.keys() - page.fresh_links
            links = [link for link in links if link not in old]
        if hop:
            tasks.insert(0, hop)
        # Only now is it known where the start URL leads, and so what its sitemaps may add.
        elif row.depth == 0 and self.scope.reads_sitemaps and not self._fast:
            tasks.insert(0, Task(f"{origin_of(row.url)}/sitemap.xml", kind=Kind.SITEMAP_SEARCH))
        for some in _in_steps(links):
            yield tasks + self._tasks_for(some, row.depth + 1, row.url, trap_states, follows)
            tasks = []

    def chain_ends(self, page: Page) -> list[Task]:
        """Return tasks for the links that a chain was cut at, so that their rows name the trap."""
        url, trap_states = page.row.url, self._trap_states(page, CalendarTraps())
        ends = [
            link
            for link in page.links_to_follow()
            if streak_of(trap_states.get(link) or "") >= LONGEST_STREAK
            and shape_of(link) == shape_of(url)
        ]
        return self._tasks_for(ends, page.row.depth + 1, url, trap_states, Scope.covers)

    def has_offered(self, url: str) -> bool:
        return url in self._offered

    def pattern_against(self, url: str) -> Pattern | None:
        return self.machinery.pattern_against(url, self._offered)

    def machinery_verdict(self, task: Task, known: Page | None) -> Verdict | None:
        return self.machinery.verdict_on(task, known, self._offered)

    def _trap_states(self, page: Page, chains: CalendarTraps) -> Mapping[str, str | None]:
        if not (page.content and page.content.template_hash and self.scope.may_cut(page.row.url)):
            return {}
        return chains.trap_states_from(
            page.row.url, page.content.links, page.trap_state, page.content.template_hash
        )

    def _tasks_for(
        self,
        links: list[str],
        depth: int,
        found_on: str,
        trap_states: Mapping[str, str | None],
        follows: LinkRule,
    ) -> list[Task]:
        if len(self._offered) > _MOST_REMEMBERED:
            self._offered.clear()
        offered, tasks = self._offered, []
        for link in links:
            if (
                offered.get(link, depth + 1) > depth
                and (trap_state := trap_states.get(link, "")) is not None
            ):
                url = self.scope.identity(link)
                refusal = self.scope.refusal(url, depth, follows)
                # A dropped link is not remembered, since its pattern may yet be unlearned.
                if refusal is None and self.machinery.drops(url, found_on, offered):
                    continue
                offered[link] = depth if refusal in (None, Refusal.MAX_DEPTH) else _NEVER
                if refusal is None:
                    tasks.append(Task(url, depth, found_on, trap_state=trap_state))
        return tasks


def _in_steps(urls: list[str]) -> list[list[str]]:
    starts = range(0, len(urls), _LINKS_PER_STEP)
    return [urls[start : start + _LINKS_PER_STEP] for start in starts] or [[]]
