"""The routes that describe the caller, and show the fleet to an operator."""

from dataclasses import asdict

from fastapi import Response

from crawlerproj.control.operations.fleet_status import FleetStatus, fleet_status
from crawlerproj.stores.records.tokens import TokenKind
from crawlerproj.web import response_models
from crawlerproj.web.authentication import CurrentCaller, Stores, router
from crawlerproj.web.error_responses import Json, Refused

routes = router("account", "/v1")


@routes.get("/me", response_model=response_models.Me)
def me(backends: Stores, caller: CurrentCaller) -> Response:
    """The token's brand and kind, and the brand's caps."""
    caps = backends.records.brands.caps(caller.brand).model_dump()
    shown = {"brand": caller.brand, "kind": caller.token.kind, "caps": caps}
    is_operator = caller.token.kind is TokenKind.OPERATOR
    return Json(shown | {"brands": backends.records.brands.names() if is_operator else []})


@routes.get("/fleet", response_model=FleetStatus)
def fleet(backends: Stores, caller: CurrentCaller) -> Response:
    """Executions, workers, waiting sites and each brand's share. Only for an operator."""
    if caller.token.kind is not TokenKind.OPERATOR:
        raise Refused(403, "only an operator's token can see the fleet")
    return Json(asdict(fleet_status(backends, None)))
