"""The route that tries a login."""

from fastapi import Response
from pydantic import BaseModel, Field

from crawlerproj.control.operations.brand_crawlers import with_draft_login
from crawlerproj.control.operations.conflicts import errors_in_field
from crawlerproj.core.model.login_trial import LoginTrial
from crawlerproj.web.authentication import TRIAL, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.request_models import AuthKeys

routes = router("logins")


class LoginDraft(BaseModel, extra="forbid"):
    auth: AuthKeys | None = Field(None, description="Left out: the saved login.")


@routes.post("/login-trial", response_model=LoginTrial, dependencies=[TRIAL])
def login_trial(backends: Stores, crawler: OwnCrawler, draft: LoginDraft | None = None) -> Response:
    """Log in and open the first start URL, within a minute. Nothing is stored."""
    from crawlerproj.engine.logins.trial import try_login  # It loads Scrapy.

    if draft and draft.auth:
        crawler = with_draft_login(backends, crawler, draft.auth.model_dump(mode="json"))
    with errors_in_field("auth"):
        return Json(try_login(backends, crawler).as_json())
