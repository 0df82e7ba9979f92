"""The requests and responses of the connector editor's routes."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, field_validator

from crawlerproj.web import limits
from crawlerproj.web.request_models import Text, Url

Selector = Annotated[str, Field(min_length=1, max_length=limits.TEXT_LENGTH)]


class ClickedNode(BaseModel, extra="forbid"):
    url: Url
    node: Text | None = Field(description="Its `data-n`. Null: this page has no such value.")
    version: Text | None = Field(None, description="The `hash` of the page as it was shown.")


class ItemClicks(BaseModel, extra="forbid"):
    pages: list[Text] = Field(["*"], max_length=limits.GLOBS, description="The sister pages.")
    clicks: list[ClickedNode] = Field(min_length=1, max_length=10)
    level: int | None = Field(None, ge=0, description="How far the pick is widened.")

    @field_validator("clicks")
    @classmethod
    def _first_has_a_node(cls, clicks: list[ClickedNode]) -> list[ClickedNode]:
        if clicks[0].node is None:
            raise ValueError("the first must have a node")
        return clicks


class FieldClicks(ItemClicks):
    each: Selector | None = None
    take: Text | None = Field(None, description="`text`, or an attribute among the `offers`.")
    all: bool = False
    extends: Selector | None = Field(None, description="A selector to keep where it matches.")


class MarkedField(BaseModel, extra="forbid"):
    select: Selector
    all: bool = False


class MarksQuestion(BaseModel, extra="forbid"):
    url: Url
    each: Selector | None = None
    fields: dict[Text, MarkedField] = Field({}, max_length=100)


class StoredPage(BaseModel):
    url: str
    title: str | None


class PageGroup(StoredPage):
    pages: list[str] = Field(description="Globs for a connector. `url` is one of the pages.")
    count: int
    is_list: bool = Field(description="These are the numbered pages of one list.")


class PickedItems(BaseModel):
    each: str
    level: int
    levels: int


class Offer(BaseModel):
    take: str
    value: str


class PickedField(BaseModel):
    name: str
    rule: dict[str, Any]
    level: int
    levels: int
    take: str
    offers: list[Offer]


class Marks(BaseModel):
    item_count: int
    items: list[str]
    fields: dict[str, list[str]]
