"""The route that tries a draft of a connector."""

from typing import Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from crawlerproj.control.operations.connector_preview import checked_draft, preview
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.request_models import Url

routes = router("knowledge")


class Draft(BaseModel, extra="forbid"):
    connector: dict[str, Any] = Field(description="One table of a crawler's `connector`.")
    replaces: int | None = Field(None, description="The saved connector's index, from 0.")
    url: Url | None = Field(None, description="A stored page to read first.")


class PreviewRecord(BaseModel):
    id: str
    type: str
    url: str
    fields: dict[str, Any]


class PreviewFill(BaseModel):
    pages: int
    records: int
    defaults: int = Field(description="Further records, in which the field has only its default.")


class PreviewProblem(BaseModel):
    url: str
    detail: str


class PreviewExample(BaseModel):
    id: str
    url: str
    outcome: Literal["new", "changed", "removed"]
    fields: dict[str, dict[Literal["before", "after"], Any]]


class PreviewDifference(BaseModel):
    new: int
    changed: int
    removed: int
    unchanged: int
    examples: list[PreviewExample]


class Preview(BaseModel):
    pages_matching: int
    pages_read: int
    records_found: int
    records: list[PreviewRecord] = Field(description="The first of those found.")
    filled: dict[str, PreviewFill]
    filtered_out: int
    problems: list[PreviewProblem]
    difference: PreviewDifference


@routes.post("/preview", response_model=Preview, dependencies=[HEAVY])
def preview_connector(backends: Stores, crawler: OwnCrawler, draft: Draft) -> Response:
    """What a connector would find on a sample of the stored pages. Nothing is saved."""
    connector = checked_draft(draft.connector)
    return Json(preview(backends, crawler, connector, replaces=draft.replaces, url=draft.url))
