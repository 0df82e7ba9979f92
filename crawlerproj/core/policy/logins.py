"""Decides where credentials may be sent and how often, since too many tries lock an account."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_plus

from crawlerproj.core.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.core.policy.urls import origin_of, split_origin, target_of

_MOST_REFUSALS = 3
_MOST_BOUNCES_UNSERVED = 10
_MOST_DOUBTFUL_LOGINS = 2
_MOST_LOGINS_FOR_A_PAGE = 3
_YOUNG_SESSION_S = 60
_RENEW_EARLY_S = 60
_LOGOUT_WORDS = (
    r"(?:log|sign)[-_ ]?(?:out|off)|abmelden|(?:se[- ])?d[eé]connect?(?:er|ion)|d[eé]connexion"
    r"|uitloggen|cerrar[-_ ]sesi[oó]n"
)
_LOGOUT_URL = re.compile(
    rf"(?:[/?&=:]|%3A)(?:(?:do|user|account|customer)[-_]?)?(?:{_LOGOUT_WORDS})"
    r"(?:!\w+)?(?:\.\w+)?(?:[/?&=;]|$)",
    re.IGNORECASE,
)
_FRONT_CONTROLLER = re.compile(r"^/$|/(index|default)\.\w+$", re.IGNORECASE)
_ABOUT_A_LOGIN = re.compile(r"next|return|redir|back|dest|continue|goto|error|expired|log", re.I)
_LOGIN_FLOW_URL = re.compile(
    r"(?<![a-z])(log-?[io]n|sign[-_]?in|o?auth(\d|n|orize|enticate)?|sso|saml|sessions?)(?![a-z])",
    re.IGNORECASE,
)
LOGOUT_LABEL = re.compile(rf"\W*(?:{_LOGOUT_WORDS})\W*(?:\(.*\))?\s*", re.IGNORECASE)


class OwnOrigins:
    """The origins that may receive a crawler's credentials.

    They are the origins of the start URLs, with or without www. An http start URL also allows
    https, but never the reverse.
    """

    def __init__(self, urls: Iterable[str]) -> None:
        keys = {_origin_key(origin) for origin in set(map(origin_of, urls))}
        self._keys = keys | {(True, site, port) for _, site, port in keys}

    def __contains__(self, url: str) -> bool:
        return _origin_key(origin_of(url)) in self._keys


def _origin_key(origin: str) -> tuple[bool, str, str]:
    site, port = split_origin(origin)
    return origin.startswith("https:"), site.removeprefix("www."), port


def is_logout(url: str) -> bool:
    return bool(_LOGOUT_URL.search(target_of(url)))


def is_login_page(url: str, login_url: str) -> bool:
    """Tell whether `url` is the login page.

    It may have extra parameters, such as ?next=, but it must have all the parameters of
    `login_url`.
    """
    (path, _, query), (own_path, _, own_query) = (
        target_of(address).partition("?") for address in (url, login_url)
    )
    given, own = set(filter(None, query.split("&"))), set(filter(None, own_query.split("&")))
    serves_all_pages = not own and _FRONT_CONTROLLER.search(own_path)
    return (
        _origin_key(origin_of(url))[1:] == _origin_key(origin_of(login_url))[1:]
        and path.partition(";")[0].rstrip("/").lower() == own_path.rstrip("/").lower()
        and own <= given
        and not (serves_all_pages and not all(map(_ABOUT_A_LOGIN.match, given)))
    )


def may_lead_to_a_login(url: str) -> bool:
    return bool(_LOGIN_FLOW_URL.search(url.partition("?")[0]))


def carries(password: str, url: str, body: bytes) -> bool:
    """Tell whether a request holds the password, as it is or encoded for a form or as JSON."""
    sent = f"{url} {body.decode(errors='replace')}"
    spellings = [password, *(json.dumps(password, ensure_ascii=a)[1:-1] for a in (True, False))]
    texts = (sent, unquote(sent), unquote_plus(sent))
    return any(spelling in text for spelling in spellings for text in texts)


def renewal_time(asked_at: float, lifetime_s: float) -> float:
    """Return when to replace a token, a little before it expires, or 0 if that is not known."""
    if not 0 < lifetime_s < math.inf:
        return 0
    return asked_at + lifetime_s - min(_RENEW_EARLY_S, lifetime_s / 4)


@dataclass(slots=True)
class Login:
    """Tracks whether one site accepts a crawler's credentials.

    A served page proves nothing, since it may be public. So when refusals raise doubt, a few *test
    pages* that were served earlier are requested again. The field names are stored in Redis.
    """

    proven: bool = False
    test_pages: list[str] = field(default_factory=list)

    def _keep_as_test_page(self, url: str) -> None:
        """Keep as test pages the first page served, and the latest two from different sections."""
        if not (self.proven and self.test_pages):
            later = [other for other in self.test_pages[1:] if _section(other) != _section(url)]
            self.test_pages = [*self.test_pages[:1], *later[-1:], url]


def _section(url: str) -> str:
    return target_of(url).partition("?")[0].rpartition("/")[0]


@dataclass(slots=True)
class HeaderLogin(Login):
    """The login state for credentials that are sent with every request."""

    refusals: int = 0  # Refusals since the credentials were last found to work.
    withheld: bool = False

    @property
    def sends_one_at_a_time(self) -> bool:
        return not self.test_pages or self.in_doubt

    @property
    def in_doubt(self) -> bool:
        return self.refusals >= _MOST_REFUSALS and not self.withheld

    def verdict_on(self, url: str) -> Verdict | None:
        if self.test_pages or self.refusals < _MOST_REFUSALS:
            return None
        return permanent(Reason.LOGIN, "not asked for, since the site refuses the credentials")

    def served(self, url: str) -> None:
        # The first page served clears earlier refusals, since robots.txt may be refused to
        # everyone.
        self.refusals *= bool(self.test_pages)
        self._keep_as_test_page(url)

    def tested(self, protected: str | None) -> None:
        """Record the result of requesting the test pages again.

        `protected` is the page that showed the credentials to work, or None if no page did.
        """
        if protected:
            self.proven, self.test_pages, self.refusals = True, [protected], 0
        else:
            self.withheld = True


@dataclass(slots=True)
class LoginSession(Login):
    """The login state for a form login, or for an OAuth token.

    A page *bounces* when the site answers it with the login page, or refuses the token.
    """

    number: int = 0  # How many logins there have been.
    live: bool = False
    since: float = 0
    has_served: bool = False  # Whether a page has been served since the latest login.
    bounces: int = 0
    failures: int = 0  # Consecutive logins that failed for a transient reason.
    given_up: str = ""
    form_fields: str = ""
    form_words: int = 0
    by_browser: bool = False
    storage: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict, repr=False)
    token: str = field(default="", repr=False)
    renew_at: float = 0
    was_used: bool = False

    @property
    def sends_one_at_a_time(self) -> bool:
        """Tell whether requests must be sent one at a time.

        The first request after a login goes alone, so that a bounce can be blamed on that page.
        """
        return not (self.live and self.has_served)

    @property
    def in_doubt(self) -> bool:
        """Tell whether another login is allowed only if a test page bounces too."""
        return not self.proven and self.number >= _MOST_DOUBTFUL_LOGINS

    def verdict_on(self, url: str) -> Verdict | None:
        if not self.given_up:
            return None
        return (transient if self.failures else permanent)(Reason.LOGIN, self.given_up)

    def logged_in(self, now: float) -> None:
        self.number, self.live, self.since = self.number + 1, True, now
        self.has_served, self.was_used, self.failures = False, False, 0

    def use(self, now: float) -> bool:
        """Tell whether a request may be sent now. Even the briefest token gets to send one."""
        if self.was_used and 0 < self.renew_at <= now:
            self.live = False
        self.was_used = True
        return self.live

    def continue_without_login(self, now: float) -> None:
        """Continue as if a login had just happened, so that the page fails if it bounces again."""
        self.live, self.since, self.has_served = True, now, False

    def give_up(self, detail: str) -> None:
        self.given_up, self.failures = detail, 0

    def served(self, url: str, number: int, *, bounced_before: bool) -> None:
        self._keep_as_test_page(url)
        self.has_served = self.has_served or number == self.number
        self.proven = self.proven or bounced_before

    def bounced(self, number: int, now: float, *, logins_caused: int) -> bool:
        """Record a bounce, and return whether to fetch the page again.

        If so, `live` is False when a login has to come first.
        """
        if number != self.number or not self.live:
            return True
        young = not self.has_served and now - self.since < _YOUNG_SESSION_S
        if not (young or logins_caused >= _MOST_LOGINS_FOR_A_PAGE):
            self.live = False
            return True
        self.bounces += 1
        if not self.test_pages and self.bounces >= _MOST_BOUNCES_UNSERVED:
            self.give_up("the site still asks for a login after logging in")
        return False
