"""The operator's routes for brands, their tokens and their caps."""

from bisect import bisect
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Path, Response
from pydantic import BaseModel, Field

from crawlerproj.control.operations.brand_accounts import accounts_of
from crawlerproj.control.operations.conflicts import BadField, errors_in_field
from crawlerproj.core.model.caps import Caps
from crawlerproj.core.model.crawler import checked_name
from crawlerproj.core.model.search_access import SearchAccess
from crawlerproj.stores.records.tokens import Token, TokenKind
from crawlerproj.web import limits
from crawlerproj.web.authentication import CurrentCaller, Stores, router
from crawlerproj.web.error_responses import Json, Refused
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import SearchTokenKeys, Text
from crawlerproj.web.response_models import Listing


class Account(BaseModel):
    brand: str
    crawlers: int
    stored_bytes: int
    unfinished: int = Field(description="Its executions that have not ended.")
    tokens: int
    used_at: datetime | None = Field(description="When one of its tokens was last used.")
    caps: Caps


class NewBrand(BaseModel, extra="forbid"):
    brand: Text


class TokenKeys(SearchTokenKeys, frozen=True):
    """All but `label` and `kind` are only for a search token."""

    kind: TokenKind = TokenKind.FULL
    crawler: Text | None = Field(None, description="The only one that it may search.")


class TokenLabel(BaseModel, extra="forbid"):
    label: str = Field(max_length=limits.LABEL_LENGTH)


class ListedToken(BaseModel):
    """A search token has the keys that it was made with too."""

    id: str
    brand: str
    kind: TokenKind
    crawler: str | None
    label: str
    created_at: datetime
    used_at: datetime | None


class NewToken(ListedToken):
    token: str


async def _only_an_operator(caller: CurrentCaller) -> None:
    if caller.token.kind is not TokenKind.OPERATOR:
        raise Refused(403, "only an operator's token can manage brands")


def _brand(backends: Stores, brand: Annotated[str, Path(description="The brand.")]) -> str:
    if brand not in backends.records.brands.names():
        raise Refused(404, f"no brand is named {brand!r:.80}")
    return brand


KnownBrand = Annotated[str, Depends(_brand)]


def _token(
    backends: Stores, brand: KnownBrand, id: Annotated[str, Path(description="The token's id.")]
) -> Token:
    token = backends.records.tokens.with_id(id)
    if token is None or token.brand != brand:
        raise Refused(404, "this brand has no token with that id")
    return token


KnownToken = Annotated[Token, Depends(_token)]
routes = router("brands", "/v1/brands")
routes.dependencies.append(Depends(_only_an_operator))


@routes.get("", response_model=Listing[Account])
def list_brands(backends: Stores, pager: Paged) -> Response:
    """By name, each with what it uses."""
    names = backends.records.brands.names()
    rest = names[bisect(names, pager.after or "") :]
    return pager.page(accounts_of(backends, rest[: pager.wanted]), lambda a: a["brand"], dict)


@routes.post("", status_code=201, response_model=Account)
def add_brand(backends: Stores, new: NewBrand) -> Response:
    """Add a brand with the default caps and no token."""
    with errors_in_field("brand"):
        checked_name("brand", new.brand)
    if new.brand in backends.records.brands.names():
        raise Refused(409, f"a brand named {new.brand} exists", "brand")
    backends.records.brands.add(new.brand)
    return Json(accounts_of(backends, [new.brand])[0], 201)


@routes.get("/{brand}", response_model=Account)
def get_brand(backends: Stores, brand: KnownBrand) -> Response:
    """Its caps, and what it uses."""
    return Json(accounts_of(backends, [brand])[0])


@routes.patch("/{brand}/caps", response_model=Caps)
def set_caps(backends: Stores, brand: KnownBrand, caps: Caps) -> Response:
    """Set the caps that are given, and leave the others."""
    backends.records.brands.set_caps(brand, caps)
    return Json(backends.records.brands.caps(brand).model_dump())


@routes.get("/{brand}/tokens", response_model=Listing[ListedToken])
def list_tokens(backends: Stores, brand: KnownBrand, pager: Paged) -> Response:
    """Oldest first."""
    return pager.part_of([token.as_json() for token in backends.records.tokens.of_brand(brand)])


@routes.post("/{brand}/tokens", status_code=201, response_model=NewToken)
def make_token(backends: Stores, brand: KnownBrand, keys: TokenKeys) -> Response:
    """`token` is shown only this once."""
    given = keys.model_dump(exclude={"label", "kind"}, exclude_defaults=True)
    if given and keys.kind is not TokenKind.SEARCH:
        raise BadField(next(iter(given)), "is only for a search token")
    if (crawler := given.pop("crawler", None)) is not None:
        with errors_in_field("crawler"):
            checked_name("crawler", crawler)
    access = SearchAccess(**given) if keys.kind is TokenKind.SEARCH else None
    token = Token(brand, keys.kind, keys.label, crawler, access=access)
    return Json(token.as_json() | {"token": backends.records.tokens.add(token)}, 201)


@routes.patch("/{brand}/tokens/{id}", status_code=204)
def rename_token(backends: Stores, token: KnownToken, keys: TokenLabel) -> Response:
    """Give a token another label."""
    backends.records.tokens.rename(token.id, keys.label)
    return Response(status_code=204)


@routes.delete("/{brand}/tokens/{id}", status_code=204)
def revoke_token(backends: Stores, token: KnownToken) -> Response:
    """End a token at once."""
    backends.records.brands.add(token.brand)  # It may be known by this token alone.
    backends.records.tokens.revoke(token.id)
    return Response(status_code=204)
