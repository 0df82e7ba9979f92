"""Recognises links that change a site when they are requested, such as "Delete" or "Approve".

Many applications do such things on a plain GET, so a crawler with credentials must not follow
them. A page that is wrongly left out can be allowed by its owner, and a deleted one is lost.
The rules therefore lean towards leaving a link alone.
"""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from urllib.parse import parse_qsl, unquote

from crawlerproj.core.policy.urls import target_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These verbs are seldom the name of a page.
_VERBS = _set("""
    activate addtocart approve ban cancel deactivate decline del delete destroy disable disapprove
    discard dislike dismiss downvote enable erase flush impersonate logoff logout markread purge
    refund reject remove reopen resend reset restore revert revoke rollback signout suspend
    terminate toggle trash unapprove unarchive unassign unban unblock undelete unfavorite unflag
    unfollow unhide uninstall unlike unlock unpin unpublish unspam unstar unsubscribe untrash
    unwatch upvote wipe
    annuleren annuler apagar borrar cancelar cancella deaktivieren désactiver effacer elimina
    eliminar entfernen excluir loeschen löschen radera remover rimuovi slet slett stornieren
    supprimer usun usuń verwijder verwijderen удалить отменить 删除 刪除 削除 삭제
""")
# These are nouns or common titles too, so they count only where they are applied to something.
_WEAK_VERBS = _set("""
    accept add apply archive assign block bookmark clear clone close complete confirm copy create
    deny drop duplicate edit empty execute favorite favourite flag follow hide import install
    invite join kill leave like lock mark merge move mute new pay pin publish rebuild regenerate
    renew restart retry run save send set spam star start stop submit subscribe switch sync
    update upgrade vote watch
""")
# As a label or a parameter's name, the other weak verbs mostly lead to a page or filter a list.
_COMMANDS = _VERBS | _set("like mark publish spam subscribe vote")
_OBJECTS = _set("""
    account address all basket booking cache cart comment comments cookies entry favorites file
    history item items key list log logs message messages notification notifications order page
    password post product profile read record session sessions spam subscription task token
    topic trash unread user wishlist
""")
_FILLERS = _set("ajax as bulk do from hard my permanently quick soft this to")
# A path under one of these sections is named after its subject, so its verbs are rarely commands.
_READING_SECTIONS = _set("""
    article articles author authors blog category categories command commands doc docs
    documentation faq faqs glossary guide guides hc help hilfe howto kb knowledge learn library
    man manual news ref reference support tag tags topic topics tutorial tutorials wiki
""")
_ADMIN_AREAS = _set("""
    acp adm admin admincp adminer administration administrator backoffice cpanel modcp phpmyadmin
    siteadmin sitecore typo3 umbraco
""")
_SCRIPT_EXTENSIONS = _set("action ashx asp aspx cfm cgi do htm html json jsp php pl py")
_COMMAND_PARAMETER = re.compile(
    r"\w*action\d?|a|act|c|cmd|command|do|event|f|fn|func|function|m|_?method|mode|op|operation"
    r"|q|r|route|sa|step|task|todo"
)
_TOKEN_NAME = re.compile(
    r"(?:.*(?:nonce|[cx]srf.*|token|sesskey|form_?key|formhash|post_key|logouthash)"
    r"|_authenticator|crumb|sectok|sesc|signature|[0-9a-f]{32})"
)
_CURSOR_NAME = re.compile(r"(?:next|prev|pag(?:e|ing|ination)|continu|cursor|skip|start).*")
_TOKEN_IN_PATH = re.compile(r"/(form_key|uenc|nonce|csrf|key(?=/[0-9a-f]{32}))/[^/]{8}")
_ID = re.compile(r"\d+|[0-9a-f-]{24,}|[a-z]{1,10}[-_]\d+", re.IGNORECASE)
_ID_PARAMETER = re.compile(r"\w*ids?(?:\[\d*\])?|pk|item|post|user")
_DATE_FOLDERS = re.compile(r"/(?:19|20)\d\d/[01]?\d(?:/[0-3]?\d)?(?=/)")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+")
_MOST_WORDS = 3  # A longer name is a title, not a command.


class Sign(StrEnum):
    """The markup that shows a link to be an action. The values are stored with the page."""

    METHOD = "method"
    CONFIRM = "confirm"
    LABEL = "label"


EXPLANATIONS: Mapping[str, str] = {
    Sign.METHOD: "its link is meant to be sent as a POST or DELETE (data-method or the like)",
    Sign.CONFIRM: "its link asks for a confirmation before it is followed",
    Sign.LABEL: "its link is labelled as an action, such as Delete or Log out",
}


def action_in_url(url: str) -> str | None:
    """Describe the one-time token or the verb that makes this URL an action, if it has one."""
    return _token_in(url) or verb_in(url)


def verb_in(url: str) -> str | None:
    """Describe the verb in this URL that asks the site to do something, if it has one."""
    segments, parameters = _parts(url)
    for name, value in parameters:
        if _COMMAND_PARAMETER.fullmatch(name.lower()) and _is_a_command_value(name, value):
            return f"its parameter {name[:40]}={value[:40]} asks for an action"
        words = _words(name)
        if 0 < len(words) <= _MOST_WORDS and (
            words[0] in _COMMANDS or _names_an_action(words, strong_verbs=frozenset())
        ):
            return f"its parameter {name[:40]} asks for an action"
    has_id = any(_ID_PARAMETER.fullmatch(name.lower()) for name, _ in parameters)
    if segment := _command_in_path(segments, has_id=has_id):
        return f"the part {segment[:40]} of its path asks for an action"
    return None


def admin_area_of(url: str) -> str | None:
    """Return the path of the administration area that this URL lies in, if any."""
    segments, parameters = _parts(url)
    for position, segment in enumerate(segments):
        name = (_stem(segment) or "").lower()
        if name == "wp-admin" or (
            name in _ADMIN_AREAS and not _is_for_reading(segments[:position], also="user users")
        ):
            return "/" + "/".join(segments[: position + 1])
    for name, value in parameters:
        if _COMMAND_PARAMETER.fullmatch(name.lower()) and name != "q" and value == "admin":
            return f"?{name}=admin"
    return None


def is_action_label(label: str, url: str) -> bool:
    """Tell whether a link's text is a bare command, and not the title of a page to read."""
    if not _names_an_action(_words(label), strong_verbs=_COMMANDS):
        return False
    segments, parameters = _parts(url)
    is_titled_so = bool(segments) and _words(label)[0] in _words(segments[-1])
    return bool(parameters) or not (is_titled_so and _is_for_reading(segments[:-1]))


def has_a_verb(label: str) -> bool:
    """Tell whether any word of a control's text is a command, as in "Show more and subscribe"."""
    return not _COMMANDS.isdisjoint(_words(label))


def _token_in(url: str) -> str | None:
    _, parameters = _parts(url)
    for name, value in parameters:
        if value and _TOKEN_NAME.fullmatch(name.lower()) and not _CURSOR_NAME.match(name.lower()):
            return f"it carries the one-time token {name[:40]}"
    if found := _TOKEN_IN_PATH.search(target_of(url)):
        return f"it carries the one-time token {found[1]}"
    return None


def _is_a_command_value(name: str, value: str) -> bool:
    if name.lower() in ("q", "r", "route"):  # These hold a search, or a front controller's path.
        return "/" in value and bool(_command_in_path(value.split("/"), has_id=True))
    words = _words(value)
    return (
        len(words) <= _MOST_WORDS
        and (
            not _VERBS.isdisjoint(words)
            or (words != ["archive"] and not _WEAK_VERBS.isdisjoint(words[:1] + words[-1:]))
            # Some applications write the verb and its object as one word, as in "deletecomment".
            or any(
                word[:cut] in _VERBS | _WEAK_VERBS and word[cut:] in _OBJECTS
                for word in words
                for cut in range(3, min(len(word), 12))
            )
        )
    )


def _command_in_path(segments: Sequence[str], *, has_id: bool) -> str | None:
    for position, segment in enumerate(segments):
        words, before = _words(_stem(segment) or ""), segments[:position]
        if not 0 < len(words) <= _MOST_WORDS or (len(words) > 1 and segment[0].isdigit()):
            continue
        follows_id = bool(before and _ID.fullmatch(before[-1]))
        applied = follows_id or has_id or any(map(_ID.fullmatch, segments[position + 1 :][:1]))
        if _is_for_reading(before):
            acts = len(words) == 1 and (
                (applied and words[0] in _VERBS) or (follows_id and words[0] in _WEAK_VERBS)
            )
        else:
            acts = (
                _names_an_action([*before[-1:], *words], strong_verbs=frozenset())
                or _names_an_action(words, strong_verbs=_VERBS)
                or (applied and len(words) == 2 and not _VERBS.isdisjoint(words))
                or ((follows_id or has_id) and len(words) == 1 and words[0] in _WEAK_VERBS)
            )
        if acts:
            return segment
    return None


def _names_an_action(words: Sequence[str], *, strong_verbs: frozenset[str]) -> bool:
    """Tell whether the words are a strong verb alone, or any verb with a typical object."""
    if len(words) == 1:
        return words[0] in strong_verbs
    rest = [word for word in words if word not in _OBJECTS]
    is_a_verb = len(rest) == 1 and (rest[0] in _VERBS or rest[0] in _WEAK_VERBS)
    return is_a_verb and len(words) <= _MOST_WORDS and rest[0] not in ("archive", "new", "start")


def _is_for_reading(folders: Sequence[str], also: str = "") -> bool:
    return any(name.lower() in _READING_SECTIONS or name in also.split() for name in folders)


def _parts(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    path, _, query = target_of(url).partition("?")
    # The folders of a dated permalink are no ids, and what follows them is an article.
    segments = [unquote(part) for part in _DATE_FOLDERS.sub("/blog", path).split("/") if part]
    return segments, parse_qsl(query.replace(";", "&"), keep_blank_values=True)


def _stem(segment: str) -> str | None:
    """Return a path segment without its script extension, or None if it names a static file."""
    stem, dot, extension = segment.partition(";")[0].rpartition(".")
    if not dot:
        return extension
    return stem if extension.lower() in _SCRIPT_EXTENSIONS else None


def _words(text: str) -> list[str]:
    words = _WORD.findall(_CAMEL_CASE.sub(" ", text[:100]).lower())
    return [word for word in words if word not in _FILLERS]
