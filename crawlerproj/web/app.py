"""Puts the routes together."""

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from crawlerproj import __version__
from crawlerproj.web import answers, static
from crawlerproj.web.envelope import Envelope
from crawlerproj.web.errors import Json, answer_to
from crawlerproj.web.routes import account, crawlers, downloads, executions, knowledge, pages
from crawlerproj.web.service import Service


def make_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="crawlerproj",
        summary="Save and run a brand's crawlers, and use what they found.",
        version=__version__,
        docs_url=None,  # These two pages would load scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: answer_to, RequestValidationError: answer_to},
    )
    app.state.service = service
    app.add_middleware(Envelope)

    @app.get("/healthz", response_model=answers.Health, responses={503: {"model": answers.Failure}})
    def health() -> Response:
        """Whether this server can reach its database."""
        service.backends.records.ping()
        return Json({"status": "ok"})

    for module in (account, crawlers, executions, pages, knowledge, downloads, static):
        app.include_router(module.routes)
    return app
