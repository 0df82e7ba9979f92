"""Recognises a notice that a site sends with status 200 in place of the page that was asked for.

Words only raise a suspicion, so each kind also needs a page with next to no content of its own.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.cards import size_of
from crawlerproj.core.extract.html_tree import NEVER_SHOWN, copy_of
from crawlerproj.core.extract.surroundings import detach_surroundings
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.policy.urls import target_of
from crawlerproj.core.policy.wall_rules import Wall

_CHALLENGE = (
    r"just a moment|one moment,? please|checking (?:your browser|if the site connection)"
    r"|(?:verify|verifying|confirm|prove) (?:that )?you(?: are|'re) "
    r"(?:a |not a )?(?:human|(?:ro)?bot)"
    r"|are you a (?:human|robot)|making sure you.re not a bot|human verification|robot check"
    r"|pardon our interruption|unusual traffic|bot (?:verification|detection)"
    r"|security check(?:point)?\b"
    r"|attention required!|access (?:to this page has been )?denied|requested url was rejected"
    r"|request (?:rejected|blocked|unsuccessful)|you have been blocked|too many requests"
    r"|einen moment|kein roboter|un instant|pas un robot|un momento|no eres un robot"
    r"|client challenge|you are now in line|waiting room powered|не робот|安全验证|人机验证"
)
_MAINTENANCE = (
    r"(?:down|closed|offline|unavailable) for (?:\w+ )?maintenance|maintenance (?:mode|in progress)"
    r"|under(?:going)? (?:\w+ )?maintenance|(?:scheduled|site|website) maintenance"
    r"|back (?:soon|shortly)"
    r"|be right back|(?:temporarily|service) unavailable|temporarily (?:down|offline)"
    r"|error establishing a database connection|internal server error|bad gateway"
    r"|wartungs(?:arbeiten|modus)|en maintenance|en mantenimiento|in manutenzione|em manutenção"
    r"|in onderhoud|przerwa techniczna|технические работы|メンテナンス中|维护中"
    r"|critical error on this|fatal error: |too many connections|unexpected error (?:has )?occurred"
    r"|something went wrong|account (?:has been )?suspended|gleich wieder (?:da|für)|bak.mda"
    r"|unavailable in your (?:region|country)"
)
_CONSENT = (
    r"before you continue|(?:cookie|privacy) (?:consent|choices)|we value your privacy"
    r"|(?:accept|agree to|allow) (?:\w+ ){0,3}cookies|your consent|consent required"
    r"|age verification|verify your age|are you (?:over |at least )?(?:18|21)"
    r"|bevor sie|zustimmung|einwilligung|avant de continuer|consentement|antes de continuar"
    r"|prima di continuare|voordat je|cookiemuur"
)
_NOT_FOUND = (
    r"(?:^|\n|(?:err\w+|fehler|fout|oops\W?) )404(?![\w-])"
    r"|not found|(?:not|n.t|cannot) (?:be found|find|exist)|no longer exists"
    r"|nothing (?:found|here)|no such page|nicht gefunden|existiert nicht|introuvable|non trouvée"
    r"|n.existe pas|no encontrada|non trovata|não encontrada|niet gevonden|hittades inte"
    r"|nie znaleziono|не найдена|見つかりません|不存在|찾을 수 없"
)
_LOGIN = re.compile(
    r"\b(?:log|sign)[ -]?[io]n\b|password.protected|members only|anmeld|einloggen|connexion"
    r"|iniciar sesi|acced[ei]|entrar|inloggen|logga in|zaloguj|вход|ログイン|登录|로그인"
)
# "Page not found" is a notice, while "Printer not found" may be an article.
_OF_A_PAGE = re.compile(r"404|p[aá]g(?:e|ina)|seite|sidan?\b|stron|страниц|ページ|页面|^not found")
_HIDDEN = (
    "dialog, [role=dialog], [hidden], [aria-hidden=true], .modal, [style*='display:none'], "
    "[style*='display: none']"
)
_BUTTON = "button, input[type=submit], [role=button]"
_MOST_BESIDE_A_FORM = 40
_PHRASES = {
    Reason.BOT_CHALLENGE: re.compile(_CHALLENGE),
    Reason.MAINTENANCE: re.compile(_MAINTENANCE),
    Reason.CONSENT_WALL: re.compile(_CONSENT),
    Reason.SOFT_404: re.compile(_NOT_FOUND),
}
_ANY_PHRASE = re.compile("|".join(phrase.pattern for phrase in _PHRASES.values()))
# Cloudflare adds a script from challenge-platform/scripts to ordinary pages too.
_CHALLENGE_SCRIPT = re.compile(
    rb"challenge-platform/(?!scripts/|h/./scripts/)|_cf_chl_opt|captcha-delivery\.com|px-captcha"
    rb"|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI|xinfo)|sgcaptcha|anubis_challenge|gokuProps"
    rb"|sucuri_cloudproxy|ddos-guard/js-challenge|/_sec/cp_challenge"
)
_FEW_LINKS = 5
_MOST_CHARACTERS = {
    Reason.BOT_CHALLENGE: 800,
    Reason.MAINTENANCE: 500,
    Reason.CONSENT_WALL: 1500,
    Reason.LOGIN_WALL: 250,
    Reason.SOFT_404: 800,
}


def wall_in(
    tree: LexborHTMLParser,
    utf8: bytes,
    title: str | None,
    links: int,
    asked_for: str,
    *,
    thorough: bool = False,
) -> Wall | None:
    """Return what kind of notice the page looks like. `thorough` also reads below its headings."""
    heading = tree.css_first("h1")
    headings = f"{title or ''}\n{heading.text()[:200] if heading else ''}".lower()
    by_script = links <= _FEW_LINKS and _CHALLENGE_SCRIPT.search(utf8)
    may_be_a_login = tree.css_first("input[type=password i]") or _LOGIN.match(headings)
    if not (by_script or may_be_a_login or thorough or _ANY_PHRASE.search(headings)):
        return None
    if (own := _own_content(tree)) is None:
        return None
    for wall in _suspicions(own, headings, asked_for, thorough=thorough, by_script=bool(by_script)):
        if wall.kind is Reason.LOGIN_WALL:
            own.strip_tags(["label", "a", "button"])
        if len(" ".join(own.text().split())) <= _MOST_CHARACTERS[wall.kind]:
            return wall
    return None


def _own_content(tree: LexborHTMLParser) -> LexborNode | None:
    copy = copy_of(tree)
    copy.strip_tags(NEVER_SHOWN)
    if body := copy.body:
        detach_surroundings(body)
    return body


def _suspicions(
    own: LexborNode, headings: str, asked_for: str, *, thorough: bool, by_script: bool
) -> list[Wall]:
    found = [Wall(Reason.BOT_CHALLENGE, "it runs a firewall's check", 3)] if by_script else []
    if _is_a_login_form(own, headings):
        found.append(Wall(Reason.LOGIN_WALL, "it is only a login form", 2))
    text = " ".join(own.text(separator=" ").split()).lower()[:2000] if thorough else ""
    can_agree = own.css_first(f"{_BUTTON}, a") is not None
    # A page whose own address has the words is about them, as /rooms/404 is.
    subject = _letters(target_of(asked_for))
    for said, weight in ((headings, 2), (text, 1)):
        for kind, phrases in _PHRASES.items():
            phrase = next((p for p in phrases.findall(said) if _letters(p) not in subject), None)
            if phrase and (can_agree or kind is not Reason.CONSENT_WALL):
                found.append(
                    Wall(kind, f'it says "{phrase.strip()}"', weight, _is_vague(kind, said, own))
                )
    return found


def _is_a_login_form(own: LexborNode, headings: str) -> bool:
    for node in own.css(_HIDDEN):
        node.decompose(recursive=False)
    passwords = own.css("input[type=password i]")
    if _LOGIN.search(headings):
        return len(passwords) == 1 or (not passwords and bool(own.css("form input[type=email i]")))
    form = next((f for f in own.css("form") if f.css_first("input[type=password i]")), None)
    if form is None or len(passwords) != 1:
        return False
    return size_of(own) - size_of(form) <= _MOST_BESIDE_A_FORM


def _is_vague(kind: Reason, said: str, own: LexborNode) -> bool:
    if kind is Reason.CONSENT_WALL:
        return own.css_first(_BUTTON) is None
    return kind is Reason.SOFT_404 and not _OF_A_PAGE.search(said)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
