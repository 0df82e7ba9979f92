"""Searches a crawler's pages, by keywords and by meaning."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from crawlerproj.control.operations.search_signals import within_signals
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.search import Hit, SearchRequest, link_to
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.core.policy.urls import start_url
from crawlerproj.processing.embedding.model_choice import loaded_model
from crawlerproj.processing.index_follower import IndexFollower
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.search.index_contract import Meaning

MOST_HITS = 1000
PATIENT_S, IMPATIENT_S = 5, 0.05
_followers: WeakKeyDictionary[Backends, IndexFollower] = WeakKeyDictionary()


def search(
    backends: Backends, crawler: Crawler, request: SearchRequest, *, patience_s: float = PATIENT_S
) -> list[Hit]:
    """Search with the crawler's synonyms and pins. An index that is behind gets `patience_s`."""
    _check(request)
    options = crawler.options
    pins = [(query, _link(url)) for query, url in options.pinned_urls]
    request = replace(request, synonyms=options.synonym_groups, pins=pins)
    request = within_signals(backends, crawler, request)
    follower = _followers.get(backends) or _followers.setdefault(backends, IndexFollower(backends))
    space = follower.freshen(crawler.id, patience_s)
    meaning = _meaning(backends, crawler, space) if space else None
    return backends.index.search(crawler.id, request, meaning)


def _link(typed: str) -> str:
    """Spell a pin's URL as the index does, and keep its hash route or its anchor."""
    url, route = start_url(typed).partition("#")[0], route_in(typed)
    return url + route if route else link_to(url, typed.partition("#")[2])


def _check(request: SearchRequest) -> None:
    from crawlerproj.stores.search.languages import code_of

    if request.limit < 1 or request.offset < 0 or request.limit + request.offset > MOST_HITS:
        raise BadInput(f"a search gives from 1 to {MOST_HITS:,} results")
    if request.language and not code_of(request.language):
        raise BadInput(f"language must be a code such as de or pt-BR, not {request.language!r:.40}")


def _meaning(backends: Backends, crawler: Crawler, space: str) -> Meaning | None:
    if (model := loaded_model(backends.settings)) is None:
        return None
    from crawlerproj.processing.embedding.meaning import ModelMeaning

    return ModelMeaning(model, backends.index.vectors(crawler.id, space))


def hit_as_json(hit: Hit) -> dict[str, object]:
    return {
        "url": hit.url,
        "link": hit.link,
        "title": hit.title,
        "headings": list(hit.headings),
        "snippet": hit.snippet,
        "score": hit.score,
        "highlights": [list(span) for span in hit.highlights],
        "snippet_html": hit.snippet_html,
        "type": hit.type,
        "entity": hit.entity,
        "answer": hit.answer,
        "language": hit.language,
        "pinned": hit.pinned,
    }
