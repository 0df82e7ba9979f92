"""The routes for a search box's owner: its tokens, its visitors' queries, synonyms and pins."""

from typing import Annotated

from fastapi import Path, Query, Response

from crawlerproj.control.operations import search_rules
from crawlerproj.control.operations.conflicts import OverCap
from crawlerproj.control.operations.visitor_queries import MOST_QUERIES, frequent_queries
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.search_access import SearchAccess
from crawlerproj.processing.embedding.progress import pages_to_embed
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.tokens import Token, TokenKind
from crawlerproj.web import limits, response_models
from crawlerproj.web.authentication import HEAVY, CurrentService, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json, Refused
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import SearchRules, SearchTokenKeys
from crawlerproj.web.response_models import Listing

routes = router("search box")


@routes.get("/queries", response_model=Listing[response_models.LoggedQuery], dependencies=[HEAVY])
def list_queries(
    service: CurrentService,
    crawler: OwnCrawler,
    pager: Paged,
    found_nothing: Annotated[bool, Query(description="Only if the latest had no hit.")] = False,
    days: Annotated[int | None, Query(ge=1, description="Only the last days, by UTC.")] = None,
) -> Response:
    """What visitors searched for: the 1,000 most frequent queries at most."""
    service.query_log.write()
    limit = min((pager.after or 0) + pager.wanted, MOST_QUERIES)
    return pager.part_of(
        frequent_queries(
            service.backends, crawler, limit=limit, days=days, found_nothing=found_nothing
        )
    )


@routes.post("/search-rules", status_code=204)
def add_search_rules(backends: Stores, crawler: OwnCrawler, rules: SearchRules) -> Response:
    """Add synonyms and pins. Unlike a PUT, this changes nothing else about the crawler."""
    search_rules.add_search_rules(backends, crawler, rules.synonyms, rules.pins)
    return Response(status_code=204)


@routes.get("/search-status", response_model=response_models.SearchStatus)
def search_status(backends: Stores, crawler: OwnCrawler) -> Response:
    """How far indexing has got, and whether a search token needs `behind_login` for all pages."""
    records = backends.records
    is_private = crawler.may_log_in or records.login_history.urls_behind_login(crawler.id) is None
    return Json(
        {
            "pages_to_process": records.marks.count(crawler.id),
            "pages_to_embed": pages_to_embed(records, backends.settings, crawler.id),
            "applying_changes": records.holds.has_requests(crawler.id),
            "behind_login": is_private,
        }
    )


@routes.get("/tokens", response_model=Listing[response_models.SearchToken])
def list_search_tokens(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """The search tokens that are for this crawler alone, oldest first."""
    return pager.part_of([token.as_json() for token in _tokens_of(backends, crawler)])


@routes.post("/tokens", status_code=201, response_model=response_models.NewSearchToken)
def make_search_token(backends: Stores, crawler: OwnCrawler, keys: SearchTokenKeys) -> Response:
    """Make a search token for this crawler. `token` is shown only this once."""
    if len(_tokens_of(backends, crawler)) >= limits.SEARCH_TOKENS:
        raise OverCap(f"a crawler may have {limits.SEARCH_TOKENS} search tokens; revoke one")
    access = SearchAccess(**keys.model_dump(exclude={"label"}))
    token = Token(crawler.brand, TokenKind.SEARCH, keys.label, crawler.name, access=access)
    return Json(token.as_json() | {"token": backends.records.tokens.add(token)}, 201)


@routes.delete("/tokens/{id}", status_code=204)
def revoke_search_token(
    backends: Stores, crawler: OwnCrawler, id: Annotated[str, Path(description="The token's id.")]
) -> Response:
    """Revoke a search token of this crawler."""
    if all(token.id != id for token in _tokens_of(backends, crawler)):
        raise Refused(404, "this crawler has no search token with that id")
    backends.records.tokens.revoke(id)
    return Response(status_code=204)


def _tokens_of(backends: Backends, crawler: Crawler) -> list[Token]:
    return [t for t in backends.records.tokens.of_brand(crawler.brand) if t.crawler == crawler.name]
