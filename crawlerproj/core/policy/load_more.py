"""Recognises the controls that only load more of a list, and the requests that only read."""

import json
import re
from collections.abc import Mapping

from crawlerproj.core.policy.action_links import has_a_verb, verb_in
from crawlerproj.core.policy.logins import is_logout

LONGEST_LABEL = 60
_LABEL = re.compile(
    r"(?:load|show|view|see|display) (?:\d+ )?(?:more|older|next)(?: \w+){0,3}"
    r"|(?:more|older) (?:articles|entries|items|news|posts|products|results|stories)"
    r"|(?:mehr|weitere|ältere)(?: \w+){0,2} (?:laden|anzeigen|zeigen)"
    r"|(?:charger|afficher|voir) (?:plus|davantage)(?: \w+){0,3}"
    r"|(?:cargar|mostrar|ver|carregar) (?:más|mais)(?: \w+){0,2}"
    r"|(?:carica|mostra) (?:altr[oie]|di più)(?: \w+)?"
    r"|meer(?: \w+)? (?:laden|tonen)|(?:laad|toon) meer(?: \w+)?|(?:visa|ladda) (?:fler|mer)"
    r"|(?:vis|indlæs) (?:flere|mere?)|(?:pokaż|załaduj|wczytaj) więcej|daha fazla (?:göster|yükle)"
    r"|(?:показать|загрузить) (?:ещ[её]|больше)(?: \w+){0,2}"
    r"|もっと見る|さらに(?:表示|読み込む)|(?:加载|查看|显示|載入|顯示)更多|더 ?보기"
)
_NAME = re.compile(r"(?:load|show)[-_]?more|infinite[-_]?scroll", re.IGNORECASE)
_NAMING_ATTRIBUTES = ("class", "id", "data-action", "data-testid")
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method", "formmethod")
_WRITING_ATTRIBUTE = re.compile(r"(?:data-)?hx-(?:post|put|patch|delete)|data-post$|.*confirm")
_WORD = re.compile(r"\w+")
_GRAPHQL_QUERY = re.compile(r"\s*(?:query\b|\{)")

Attributes = Mapping[str, str | None]


def loads_more(label: str, attributes: Attributes) -> bool:
    """Tell whether a control says, by its text or its name, that it loads more and no more."""
    label = label.strip() or attributes.get("aria-label") or attributes.get("value") or ""
    if len(label) > LONGEST_LABEL:
        return False
    says_so = _LABEL.fullmatch(" ".join(_WORD.findall(label.lower()))) or any(
        _NAME.search(attributes.get(name) or "") for name in _NAMING_ATTRIBUTES
    )
    return bool(says_so) and not has_a_verb(label) and not writes(attributes)


def writes(attributes: Attributes) -> bool:
    """Tell whether a control's markup asks for a confirmation, or for another method than GET."""
    return (
        any(map(_WRITING_ATTRIBUTE.match, attributes))
        or "confirm" in (attributes.get("onclick") or "")
        or any((attributes.get(name) or "get").lower() != "get" for name in _METHOD_ATTRIBUTES)
    )


def only_reads(method: str, url: str, body: bytes) -> bool:
    """Tell whether a request is a GET without a verb in its URL, or a GraphQL query."""
    if is_logout(url) or verb_in(url):
        return False
    return method in ("GET", "HEAD") or _is_a_graphql_query(body)


def _is_a_graphql_query(body: bytes) -> bool:
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return False
    query = message.get("query") if isinstance(message, dict) else None
    return isinstance(query, str) and bool(_GRAPHQL_QUERY.match(query)) and "mutation" not in query
