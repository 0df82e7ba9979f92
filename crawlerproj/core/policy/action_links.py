"""Recognises links that change a site when they are requested, such as "Delete" or "Approve".

Many applications do such things on a plain GET, so a crawler with credentials must not follow
them. A page that is wrongly left out can be allowed by its owner, and a deleted one is lost.
The rules therefore lean towards leaving a link alone.
"""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

from crawlerproj.core.policy.action_words import (
    COMMANDS,
    NOUN_VERBS,
    OBJECTS,
    PAGE_VERBS,
    STRONG_VERBS,
    VERBS,
    word_set,
    words_of,
)
from crawlerproj.core.policy.url_parts import Place, UrlParts

_ADMIN_AREAS = word_set("""
    acp adm admin admincp adminer administrator backoffice cpanel modcp phpmyadmin siteadmin
    sitecore typo3 umbraco
""")
COMMAND_PARAMETER = re.compile(
    r"\w*action\d?|a|act|c|cmd|command|do|event|f|fn|func|function|m|_?method|mode|op|operation"
    r"|q|r|route|sa|step|task|todo"
)
_NONCE_NAME = re.compile(
    r".*(?:nonce|[cx]srf.*|sesskey|form_?key|formhash|post_key|logouthash)"
    r"|_authenticator|crumb|sectok|sesc|[0-9a-f]{32}"
)
# A key in one of these parameters authorises an action, unless the URL is a download.
_KEY = re.compile(r".*token=.+|(?:auth|hash|sig|signature)=(?:[0-9a-f]{8,}|[\w+/=-]{20,})")
_CURSOR_NAME = re.compile(r"(?:next|prev|pag(?:e|ing|ination)|continu|cursor|skip|start).*")
_STORAGE_SIGNATURES = word_set("Signature X-Amz-Signature X-Goog-Signature")
_DOWNLOADS = word_set("attachment attachments download downloads")
_TOKEN_IN_PATH = re.compile(r"/(form_key|uenc|nonce|csrf|key(?=/[0-9a-f]{32}))/[^/]{8}")
_SLUG = re.compile(r"[^\W_]+(?:-[^\W_]+)+")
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
    parts = UrlParts(url)
    return _token_in(parts) or _verb_in(parts)


def verb_in(url: str) -> str | None:
    """Describe the verb in this URL that asks the site to do something, if it has one."""
    return _verb_in(UrlParts(url))


def admin_area_of(url: str) -> str | None:
    """Return the path of the administration area that this URL lies in, if any."""
    parts = UrlParts(url)
    for position in range(len(parts.segments)):
        name, folders = parts.stem(position).lower(), parts.segments[:position]
        if (
            name == "wp-admin"
            # Further down, "administration" is a department or a subject.
            or (position <= parts.top and (name in _ADMIN_AREAS or name == "administration"))
            or (
                name in _ADMIN_AREAS
                and parts.place(position) is Place.OTHER
                and folders[-1] not in ("user", "users")
            )
        ):
            return "/" + "/".join(parts.segments[: position + 1])
    for name, value in parts.parameters:
        if COMMAND_PARAMETER.fullmatch(name.lower()) and name != "q" and value == "admin":
            return f"?{name}=admin"
    return None


def is_action_label(label: str, url: str) -> bool:
    """Tell whether a link's text is a command, and not the title of a page to read."""
    words = words_of(label)
    is_certain = (len(words) == 1 and words[0] in COMMANDS) or _is_verb_and_object(words)
    if not (is_certain or (1 < len(words) <= _MOST_WORDS and words[0] in STRONG_VERBS)):
        return False
    parts = UrlParts(url)
    is_titled_so = bool(parts.segments) and words[0] in words_of(parts.segments[-1])
    if parts.is_a_document() and (is_titled_so or not is_certain):
        return False
    # A label that only repeats the URL, as "Remove stains" does, adds nothing to the URL's rules.
    return is_certain or not is_titled_so


def has_a_verb(label: str) -> bool:
    """Tell whether any word of a control's text is a command, as in "Show more and subscribe"."""
    return not COMMANDS.isdisjoint(words_of(label))


def _token_in(parts: UrlParts) -> str | None:
    is_a_download = (
        parts.names_a_file
        or not _DOWNLOADS.isdisjoint(map(parts.stem, range(len(parts.segments))))
        or any(name in _STORAGE_SIGNATURES for name, _ in parts.parameters)
    )
    for name, value in parts.parameters:
        is_a_nonce = value and _NONCE_NAME.fullmatch(name.lower())
        is_a_key = not is_a_download and _KEY.fullmatch(f"{name}={value[:200]}".lower())
        if (is_a_nonce or is_a_key) and not _CURSOR_NAME.match(name.lower()):
            return f"it carries the one-time token {name[:40]}"
    if found := _TOKEN_IN_PATH.search("/" + "/".join(parts.segments)):
        return f"it carries the one-time token {found[1]}"
    return None


def _verb_in(parts: UrlParts) -> str | None:
    for name, value in parts.parameters:
        if COMMAND_PARAMETER.fullmatch(name.lower()) and _is_a_command_value(name.lower(), value):
            return f"its parameter {name[:40]}={value[:40]} asks for an action"
        words = words_of(name)
        if (0 < len(words) <= _MOST_WORDS and words[0] in COMMANDS) or _is_verb_and_object(words):
            return f"its parameter {name[:40]} asks for an action"
    for position, segment in enumerate(parts.segments):
        if _is_a_command_segment(parts, position):
            return f"the part {segment[:40]} of its path asks for an action"
    return None


def _is_a_command_value(name: str, value: str) -> bool:
    if name in ("q", "r", "route"):  # These hold a search, or a front controller's path.
        return "/" in value and bool(verb_in(f"http://route/{value.partition('?')[0]}?id=1"))
    words = words_of(value)
    # A parameter of one letter holds a category or a filter as often as a command.
    verbs = VERBS - NOUN_VERBS if len(name) == 1 else VERBS
    return not STRONG_VERBS.isdisjoint(words) or (
        len(words) <= _MOST_WORDS
        and words != ["archive"]
        and not verbs.isdisjoint(words[:1] + words[-1:])
    )


def _is_a_command_segment(parts: UrlParts, position: int) -> bool:
    """Weigh a segment's verb against its place: the likelier a title, the more it takes."""
    stem = parts.stem(position)
    words = words_of(stem)
    verb = _verb_of(words, most_words=6 if parts.has_id_parameter else _MOST_WORDS)
    if verb is None or (len(words) > 1 and stem[0].isdigit()):
        return False
    place, is_strong = parts.place(position), verb in STRONG_VERBS
    if parts.is_id(position - 1) and (len(words) == 1 or place is not Place.MANUAL):
        return True
    has_id = parts.has_id_parameter or parts.is_id(position + 1)
    is_last = position == len(parts.segments) - 1
    # The folder is the object in /account/delete, also on a site whose URLs all end in .html.
    with_folder = [*parts.segments[max(position - 1, 0) : position], *words]
    if place is Place.MANUAL:
        return (is_strong and has_id) or (position == 1 and _is_verb_and_object(with_folder))
    if place is Place.TITLE:
        if is_strong:
            return parts.has_arguments or not is_last or "all" in words
        return verb not in NOUN_VERBS and ((has_id and len(words) == 1) or "all" in words)
    if _is_verb_and_object(words) or _is_verb_and_object(with_folder):
        return True
    if is_strong:
        is_a_top_level_slug = position <= parts.top and is_last and _SLUG.fullmatch(stem)
        return parts.has_arguments or len(words) == 1 or not is_a_top_level_slug
    if verb in PAGE_VERBS:
        return parts.has_id_parameter and position > parts.top
    return has_id or (place is Place.UNDER_A_TITLE and len(words) == 1 and verb not in NOUN_VERBS)


def _verb_of(words: Sequence[str], *, most_words: int) -> str | None:
    """Return the verb, if the words have the shape of a command."""
    if not 0 < len(words) <= most_words:
        return None
    if strong := next((word for word in (words[0], words[-1]) if word in STRONG_VERBS), None):
        return strong
    if _is_verb_and_object(words):
        return next(word for word in words if word not in OBJECTS)
    if len(words) == 1:
        return words[0] if words[0] in VERBS else None
    is_short = len(words) <= most_words - 1
    return words[0] if is_short and words[0] in VERBS and words[0] not in PAGE_VERBS else None


def _is_verb_and_object(words: Sequence[str]) -> bool:
    rest = [word for word in words if word not in OBJECTS]
    if not 1 < len(words) <= _MOST_WORDS or len(rest) != 1:
        return False
    return rest[0] in VERBS and rest[0] not in PAGE_VERBS
