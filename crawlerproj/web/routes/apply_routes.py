"""The route that saves the crawlers of a TOML file."""

from typing import Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from crawlerproj.control.inputs.toml_files import read_toml
from crawlerproj.control.operations.brand_files import apply_for_brand
from crawlerproj.control.operations.conflicts import errors_in_field
from crawlerproj.control.operations.operator_files import crawler_tables
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.validation import validated
from crawlerproj.web import limits
from crawlerproj.web.authentication import HEAVY, CurrentCaller, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.json_body import check_values
from crawlerproj.web.request_models import CrawlerKeys
from crawlerproj.web.response_models import Listing

routes = router("crawlers", "/v1")


class CrawlersFile(BaseModel, extra="forbid"):
    toml: str = Field(description="`[[crawler]]` tables, each with a `name` and the keys of a PUT.")
    dry_run: bool = False


class Applied(BaseModel):
    action: Literal["create", "update", "keep"]
    name: str
    keys: list[str] = Field(description="Those that differ from the saved crawler's.")
    cancels_run: bool


@routes.post("/apply", response_model=Listing[Applied], dependencies=[HEAVY])
def apply(backends: Stores, caller: CurrentCaller, file: CrawlersFile) -> Response:
    """Create or replace all the crawlers of a file, or none if one has a mistake."""
    with errors_in_field("toml"):
        tables = _by_name(file.toml, caller.brand)
        changes = apply_for_brand(backends, caller.brand, tables, dry_run=file.dry_run)
    return Json({"items": changes, "next": None})


def _by_name(text: str, brand: str) -> dict[str, dict[str, Any]]:
    check_values(document := read_toml(text.encode()))
    if len(tables := crawler_tables(document)) > limits.CRAWLERS_IN_A_FILE:
        raise BadInput(f"a file takes at most {limits.CRAWLERS_IN_A_FILE:,} crawlers")
    found: dict[str, dict[str, Any]] = {}
    for number, table in enumerate(tables, 1):
        with errors_in_field(f"crawler {number}"):
            keys = validated(CrawlerKeys, table, quote_values=False)
            if not keys.name or keys.name in found:
                raise BadInput("it needs a name of its own")
            if keys.brand not in (None, brand):
                raise BadInput(f"brand must be {brand}, or left out")
        found[keys.name] = keys.as_toml()
    return found
