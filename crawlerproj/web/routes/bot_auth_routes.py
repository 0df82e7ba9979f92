"""The directory of the keys with which the crawler signs its requests. It needs no token."""

from fastapi import APIRouter, Response

from crawlerproj.web.authentication import CurrentService
from crawlerproj.web.error_responses import Refused

routes = APIRouter(include_in_schema=False)


@routes.api_route("/.well-known/http-message-signatures-directory", methods=["GET", "HEAD"])
def key_directory(service: CurrentService) -> Response:
    if service.bot_auth is None:
        raise Refused(404, "this crawler does not sign its requests, as BOT_AUTH_KEYS is not set")
    body, headers = service.bot_auth.directory()
    headers |= {"Cache-Control": "max-age=86400", "Access-Control-Allow-Origin": "*"}
    media_type = "application/http-message-signatures-directory+json"
    return Response(body, headers=headers, media_type=media_type)
