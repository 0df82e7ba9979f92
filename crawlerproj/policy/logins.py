"""Where credentials may go, and how often they may be tried. Too many tries lock an account."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from crawlerproj.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.policy.urls import origin_of, split_origin, target_of

_MOST_REFUSALS = 3
_MOST_SECTIONS = 200
_MOST_BOUNCES_UNSERVED = 10
_MOST_DOUBTFUL_LOGINS = 3
_MOST_LOGINS_FOR_A_PAGE = 3
_YOUNG_SESSION_S = 60
_LEAVING = (
    r"(?:log|sign)[-_ ]?(?:out|off)|abmelden|(?:se[- ])?d[eé]connect?(?:er|ion)|d[eé]connexion"
    r"|uitloggen|cerrar[-_ ]sesi[oó]n"
)
_LOGOUT_URL = re.compile(
    rf"[/?&=](?:(?:do|user|account|customer)[-_]?)?(?:{_LEAVING})(?:\.\w+)?(?:[/?&=;]|$)", re.I
)
LOGOUT_LABEL = re.compile(rf"\W*(?:{_LEAVING})\W*(?:\(.*\))?\s*", re.IGNORECASE)


class OwnOrigins:
    """Those of the start URLs, with or without www., and https for http; never the reverse."""

    def __init__(self, urls: Iterable[str]) -> None:
        places = {_place(origin) for origin in set(map(origin_of, urls))}
        self._places = places | {(True, site, port) for _, site, port in places}

    def __contains__(self, url: str) -> bool:
        return _place(origin_of(url)) in self._places


def _place(origin: str) -> tuple[bool, str, str]:
    site, port = split_origin(origin)
    return origin.startswith("https:"), site.removeprefix("www."), port


def is_logout(url: str) -> bool:
    return bool(_LOGOUT_URL.search(target_of(url)))


def is_login_page(url: str, login_url: str) -> bool:
    """Parameters may be added, such as ?next=, but those of `login_url` must be there."""
    (path, _, query), (own_path, _, own_query) = (
        target_of(address).partition("?") for address in (url, login_url)
    )
    return (
        _place(origin_of(url))[1:] == _place(origin_of(login_url))[1:]
        and path.partition(";")[0].rstrip("/").lower() == own_path.rstrip("/").lower()
        and set(filter(None, own_query.split("&"))) <= set(query.split("&"))
    )


@dataclass(slots=True)
class Challenges:
    """What one site has said to credentials that go with every request."""

    accepted: bool = False
    refusals: dict[str, int] = field(default_factory=dict)  # By section; -1 where it worked.

    @property
    def needs_care(self) -> bool:
        return not self.accepted

    def verdict_on(self, url: str) -> Verdict | None:
        """A public home page proves nothing, so each top folder gets its own few tries."""
        tries = (
            self.refusals.get(_section(url), 0) if self.accepted else sum(self.refusals.values())
        )
        if tries < _MOST_REFUSALS:
            return None
        return permanent(Reason.LOGIN, f"not asked for: the credentials were refused {tries} times")

    def refused(self, url: str, *, is_page: bool) -> None:
        count = self.refusals.get(section := _section(url), 0)
        if count >= 0 and (is_page or not self.accepted):
            self.refusals[section] = count + 1

    def served(self, url: str, *, is_start: bool) -> None:
        if not self.accepted:
            self.accepted, self.refusals = True, {}
        if not is_start and len(self.refusals) < _MOST_SECTIONS:
            self.refusals[_section(url)] = -1


def _section(url: str) -> str:
    first, slash, _ = target_of(url).partition("?")[0][1:].partition("/")
    return first[:50] if slash else ""


@dataclass(slots=True)
class FormSession:
    """One site's login by a form. A page *bounces* when the site answers it with the login."""

    number: int = 0  # Of the logins so far.
    live: bool = False
    since: float = 0
    certain: bool = False  # The site showed that it took the password.
    has_served: bool = False  # Since this login.
    ever_served: bool = False
    bounces: int = 0
    doubtful_logins: int = 0
    failures: int = 0  # Transient ones, in a row.
    given_up: str = ""
    form_fields: str = ""
    form_words: int = 0

    @property
    def needs_care(self) -> bool:
        """The first request after a login goes alone, so that its bounce is the page's own."""
        return not (self.live and self.has_served)

    def verdict_on(self, url: str) -> Verdict | None:
        if not self.given_up:
            return None
        return (transient if self.failures else permanent)(Reason.LOGIN, self.given_up)

    def logged_in(self, now: float, *, certain: bool) -> None:
        self.number, self.live, self.since, self.certain = self.number + 1, True, now, certain
        self.has_served, self.failures = False, 0
        self.doubtful_logins += not (certain and self.ever_served)

    def give_up(self, detail: str) -> None:
        self.given_up, self.failures = detail, 0

    def served(self, number: int, *, bounced_before: bool) -> None:
        self.has_served, self.ever_served = self.has_served or number == self.number, True
        if bounced_before:
            self.doubtful_logins = 0

    def bounced(self, number: int, now: float, *, logins_caused: int) -> bool:
        """Return whether to fetch the page again; `live` then says if a login comes first."""
        if number != self.number or not self.live:
            return True
        young = not self.has_served and now - self.since < _YOUNG_SESSION_S
        spent = self.doubtful_logins >= _MOST_DOUBTFUL_LOGINS
        if not (young or spent or logins_caused >= _MOST_LOGINS_FOR_A_PAGE):
            self.live = False
            return True
        self.bounces += 1
        if not self.ever_served and self.bounces >= _MOST_BOUNCES_UNSERVED:
            self.give_up("the site still asks for a login after logging in")
        return False
