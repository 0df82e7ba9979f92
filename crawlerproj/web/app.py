"""Builds the FastAPI application from the routes."""

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from crawlerproj.core import __version__
from crawlerproj.web import response_models, static
from crawlerproj.web.error_responses import Json, error_response
from crawlerproj.web.middleware import ResponseMiddleware
from crawlerproj.web.routes import (
    account_routes,
    apply_routes,
    bot_auth_routes,
    brand_routes,
    crawler_routes,
    download_routes,
    execution_routes,
    form_routes,
    item_routes,
    knowledge_routes,
    login_routes,
    map_routes,
    mcp_routes,
    notification_routes,
    page_routes,
    picking_routes,
    preview_routes,
    record_routes,
    search_box_routes,
    search_routes,
    table_routes,
)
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
        exception_handlers={HTTPException: error_response, RequestValidationError: error_response},
    )
    app.state.service = service
    app.add_middleware(ResponseMiddleware)

    @app.get(
        "/healthz",
        response_model=response_models.Health,
        responses={503: {"model": response_models.Failure}},
    )
    def health() -> Response:
        """Whether this server can reach its database."""
        service.backends.records.ping()
        return Json({"status": "ok"})

    for module in (
        search_routes,  # Routes are tried in order, and this one is called most.
        account_routes,
        brand_routes,
        map_routes,
        apply_routes,
        crawler_routes,
        login_routes,
        form_routes,
        execution_routes,
        page_routes,
        item_routes,
        knowledge_routes,
        picking_routes,
        record_routes,
        table_routes,
        preview_routes,
        search_box_routes,
        notification_routes,
        download_routes,
        mcp_routes,
        bot_auth_routes,
        static,
    ):
        app.include_router(module.routes)
    return app
