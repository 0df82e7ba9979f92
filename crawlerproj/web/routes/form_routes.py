"""The routes that read what is typed into a crawler's form, and save nothing."""

from datetime import UTC, datetime

from fastapi import Response
from pydantic import Base64Bytes, BaseModel, Field

from crawlerproj.control.inputs.url_lists import NoUrls, UrlList, read_url_list
from crawlerproj.control.operations.conflicts import BadField, errors_in_field
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.schedules import first_run_time
from crawlerproj.web import limits
from crawlerproj.web.authentication import HEAVY, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.request_models import Text, not_too_often

routes = router("crawlers", "/v1")


class UrlListQuestion(BaseModel, extra="forbid"):
    text: str | None = None
    file: Base64Bytes | None = Field(None, description="A file's bytes, in place of `text`.")


class ReadUrlList(BaseModel):
    urls: list[str]
    problems: list[str] = Field(description=f"The first {limits.PAGE_SIZE:,} bad lines.")
    problem_count: int


class ScheduleQuestion(BaseModel, extra="forbid"):
    schedule: Text
    timezone: Text = "UTC"


class NextRun(BaseModel):
    next_run: datetime


@routes.post("/url-list", response_model=ReadUrlList, dependencies=[HEAVY])
def read_urls(question: UrlListQuestion) -> Response:
    """The URLs and the bad lines of a list or CSV, as `--urls-file` reads it."""
    if (question.text is None) == (question.file is None):
        raise BadField("text", "give either this or file")
    with errors_in_field("file" if question.text is None else "text"):
        try:
            found = read_url_list(question.file or (question.text or "").encode())
        except NoUrls as error:
            found = UrlList([], error.problems)
    shown = found.problems[: limits.PAGE_SIZE]
    return Json({"urls": found.urls, "problems": shown, "problem_count": len(found.problems)})


@routes.post("/schedule", response_model=NextRun)
def preview_schedule(question: ScheduleQuestion) -> Response:
    """When a crawler would first run, if it were saved with this schedule now."""
    now = datetime.now(UTC)
    with errors_in_field("timezone"):
        first_run_time(Options(timezone=question.timezone), now)
    try:
        not_too_often(question.schedule)
    except ValueError as error:
        raise BadField("schedule", str(error)) from None
    with errors_in_field("schedule"):
        turn = first_run_time(Options(**question.model_dump()), now)
    return Json({"next_run": turn and iso(turn)})
