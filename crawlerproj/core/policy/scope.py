"""Decides which URLs belong to a crawler."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from fnmatch import translate
from functools import partial
from urllib.parse import unquote

from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.options import Options, Strategy
from crawlerproj.core.policy.action_links import action_in_url, admin_area_of, verb_in
from crawlerproj.core.policy.cart_links import cart_action_in
from crawlerproj.core.policy.domains import domain_of
from crawlerproj.core.policy.hash_routes import as_plain_url, document_of, route_in
from crawlerproj.core.policy.logins import is_login_page, is_logout
from crawlerproj.core.policy.url_parts import UrlParts
from crawlerproj.core.policy.urls import (
    origin_of,
    section_of,
    site_of,
    site_without_www,
    split_origin,
    target_of,
    without_noise,
)

LinkRule = Callable[["Scope", str], bool]
# A CDN puts these links into pages: for an e-mail address, as bait for bots, or for its own checks.
_CDN_STAND_IN = re.compile(r"/(?:cdn-cgi/(?:l/|content\b|challenge-platform/)|_Incapsula_Resource)")


class Refusal(StrEnum):
    OUT_OF_SCOPE = "out_of_scope"
    EXCLUDED = "excluded"
    ACTION = "action"
    MAX_DEPTH = "max_depth"


class Scope:
    def __init__(self, options: Options, roots: Iterable[str]) -> None:
        """`roots` are the start URLs and the places that they redirected to."""
        self.options = options
        self._strategy = options.strategy
        self._include = compile_globs(options.include)
        self._exclude = compile_globs(options.exclude)
        self._dropped = compile_globs(options.drop_params)
        # It gives a link as it counts in a fingerprint, and can be sent to a parser process.
        self.link_identity: Callable[[str], str] = partial(_link_identity, self._dropped)
        self._allowed = compile_globs(
            options.auth.allow_links if options.auth else options.always_fetch
        )
        self._always_fetched = compile_globs(options.always_fetch)
        self._sections: set[str] = set()
        self._sites: set[str] = set()
        self._admin_roots: set[tuple[str, str | None]] = set()
        # This holds URLs that are known from pages' markup to be actions, each with the evidence.
        self.marked_actions: dict[str, str] = {}
        for url in roots:
            self.add_root(url)

    @property
    def reads_sitemaps(self) -> bool:
        options = self.options
        return (
            options.sitemaps and self._strategy is not Strategy.SPECIFIC and options.max_depth != 0
        )

    def add_root(self, url: str) -> None:
        if self._strategy is Strategy.ALL:
            self._sites.add(self._site_of(url))
        else:
            self._sections.add(_section_of(url))
        if self.options.auth:
            self._admin_roots.add((site_of(url), admin_area_of(url)))

    def roots(self) -> list[str]:
        """Name the sites or sections that the start URLs give, for people."""
        return sorted(self._sites or (s.replace(":/", "/", 1).rstrip(":") for s in self._sections))

    def is_under_a_start_url(self, url: str) -> bool:
        # Walking up the path costs the same for one start URL as for 100,000.
        place = _section_of(url)
        while place and place not in self._sections:
            place = place.rpartition("/")[0]
        return bool(place)

    def is_on_a_start_site(self, url: str) -> bool:
        return self._site_of(url) in self._sites

    def covers(self, url: str) -> bool:
        """Apply the strategy where no spider runs: in a rebuild, in a removal and in `why`."""
        if self._strategy is Strategy.ALL:
            return self.options.any_site or self.is_on_a_start_site(url)
        return self._strategy is Strategy.SUB and self.is_under_a_start_url(url)

    def moves_with(self, url: str) -> bool:
        """Tell whether a start URL that redirects to `url` widens the scope."""
        return self._strategy is not Strategy.SPECIFIC and not self.covers(url)

    def identity(self, url: str) -> str:
        """Return a normalized URL without the parameters that this crawler drops."""
        return _without_parameters(self._dropped, url) if self._dropped else url

    def refusal(self, url: str, depth: int, follows: LinkRule = covers) -> Refusal | None:
        """Return why `url` is no task. Depth 0 is a start URL, or where one redirects to."""
        if depth > 0 and not follows(self, url):
            return Refusal.OUT_OF_SCOPE
        if depth > 0 and _CDN_STAND_IN.match(target_of(url)):
            return Refusal.EXCLUDED
        if "#" in url and self._rule_against_route(url):
            return Refusal.EXCLUDED
        if self._exclude and matches_globs(self._exclude, url):
            return Refusal.EXCLUDED
        if depth > 0 and self._include and not matches_globs(self._include, url):
            return Refusal.EXCLUDED
        if self.options.auth and self._ends_the_login(url, depth):
            return Refusal.EXCLUDED
        if depth > 0 and self._action_at(url):
            return Refusal.ACTION
        if self.options.max_depth is not None and depth > self.options.max_depth:
            return Refusal.MAX_DEPTH
        return None

    def is_always_fetched(self, url: str) -> bool:
        """Tell whether the owner vouches for this URL, against what the crawler has learned."""
        return bool(self._always_fetched and matches_globs(self._always_fetched, url))

    def may_cut(self, url: str) -> bool:
        return self.options.cut_traps and not self.is_always_fetched(url)

    def allows_action(self, url: str) -> bool:
        """Tell whether the owner has declared this URL safe to request, though it seems to act."""
        return bool(self._allowed and matches_globs(self._allowed, url))

    def refuses_to_scripts(self, url: str) -> bool:
        """Tell whether a page's script may not request this URL. Reading data may take a token."""
        acts = self.options.auth and (is_logout(url) or verb_in(url) or cart_action_in(url))
        return bool(acts) and not self.allows_action(url)

    def admits_image(self, url: str) -> bool:
        """Tell whether an image may be requested. Anyone who can post one chooses its URL."""
        if not self.options.images or (self._exclude and matches_globs(self._exclude, url)):
            return False
        if self.options.auth and self._ends_the_login(url, 1):
            return False
        return not self._action_at(url, is_image=True)

    def rule_against(self, url: str, depth: int) -> str:
        """Describe the rule behind a refusal, for people."""
        options, refusal = self.options, self.refusal(url, depth)
        if refusal is Refusal.MAX_DEPTH:
            return f"it lies {depth} links from a start URL, and max_depth is {options.max_depth}"
        if refusal is Refusal.ACTION and not options.auth:
            return f"{self._action_at(url)}; if it is only a page, add a glob to always_fetch"
        if refusal is Refusal.ACTION:
            return (
                f"{self._action_at(url)}, so requesting it while logged in could change the site; "
                "if it is only a page, add a glob for it to auth.allow_links"
            )
        if refusal is Refusal.OUT_OF_SCOPE:
            if self._strategy is Strategy.SPECIFIC:
                return "the strategy is specific, and it is not one of the start URLs"
            roots = self.roots()
            listed = ", ".join(roots[:3]) + (f" and {len(roots) - 3:,} more" if roots[3:] else "")
            return f"the strategy is {self._strategy}, which covers only {listed}"
        if _CDN_STAND_IN.match(target_of(url)):
            return "it is no page, but a link that a CDN has put in, as for an e-mail address"
        if "#" in url and (rule := self._rule_against_route(url)):
            return rule
        for glob in options.exclude:
            if matches_globs(re.compile(_translated(glob)), url):
                return f"it matches the exclude glob {glob}"
        if options.auth and self._ends_the_login(url, depth):
            return "a crawler that logs in follows no login or logout link"
        return f"it matches no include glob ({', '.join(options.include)})"

    def _rule_against_route(self, url: str) -> str | None:
        if not self.options.may_render:
            return "it is a hash route, which only a browser can show, and rendering is off"
        if self._exclude and matches_globs(self._exclude, document_of(url)):
            return "it is a hash route of a URL that matches an exclude glob"
        return None

    def _ends_the_login(self, url: str, depth: int) -> bool:
        assert self.options.auth is not None
        login_url = self.options.auth.login_url
        logs_out = is_logout(as_plain_url(url)) and not self.allows_action(url)
        return logs_out or bool(depth and login_url and is_login_page(url, login_url))

    def _action_at(self, url: str, *, is_image: bool = False) -> str | None:
        """Describe why a request for this URL may change the site, if it may."""
        if self.allows_action(url):
            return None
        if "#" in url:
            marked = self.marked_actions.get(url) or self._action_at(document_of(url))
            return marked or self._action_at(as_plain_url(url))
        if not self.options.auth:
            return cart_action_in(url)
        if evidence := cart_action_in(url) or action_in_url(url) or self.marked_actions.get(url):
            return evidence
        if is_image and UrlParts(url).names_a_file:  # An admin area holds ordinary images too.
            return None
        area = admin_area_of(url)
        if area and (site_of(url), area) not in self._admin_roots:
            return f"it lies in the administration area {area[:80]}"
        return None

    def _site_of(self, url: str) -> str:
        site = site_without_www(url)
        return domain_of(site) if self.options.subdomains else site


def _section_of(url: str) -> str:
    site, port = split_origin(origin_of(url))
    return f"{site.removeprefix('www.')}:{port}{section_of(url)}"


def compile_globs(globs: Sequence[str]) -> re.Pattern[str] | None:
    return re.compile("|".join(map(_translated, globs))) if globs else None


def _translated(glob: str) -> str:
    # Only * is special: ? and [ are ordinary characters of a URL.
    return translate(re.sub(r"[?\[]", r"[\g<0>]", glob))


def matches_globs(globs: re.Pattern[str], url: str) -> bool:
    target = target_of(url)
    return bool(globs.match(target) or ("%" in target and globs.match(unquote(target))))


def applies(connector: Connector, url: str) -> bool:
    globs = compile_globs(connector.pages)
    return globs is not None and matches_globs(globs, url)


def _without_parameters(dropped: re.Pattern[str], url: str) -> str:
    if "?" not in url:
        return url
    if "#" in url:
        document, _, route = url.partition("#")
        kept_route = route_in("#" + _without_parameters(dropped, route))
        return _without_parameters(dropped, document) + kept_route
    page, _, query = url.partition("?")
    kept = [p for p in query.split("&") if not dropped.match(unquote(p.split("=")[0]))]
    return f"{page}?{'&'.join(kept)}" if kept else page


def _link_identity(dropped: re.Pattern[str] | None, href: str) -> str:
    link = without_noise(href)
    return _without_parameters(dropped, link) if dropped else link
