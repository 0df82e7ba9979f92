"""Schemathesis. No worker or processor shares this home, so no generated URL is ever asked."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.site import html, tree
from tests.web.conftest import served

EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))
CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.mark.long
def test_generated_requests_get_documented_answers(serve):
    site, answered = serve(tree(3) | {"/2": html("Page 2", "/gone")}), set()
    with served() as api:
        api.cli.processes = True
        api.cli.crawl(site.url)  # It has ended before anything is generated.
        schema = schemathesis.openapi.from_dict(api.operator.get("/openapi.json").json())
        operations = [result.ok() for result in schema.get_all_operations()]
        headers = {"Authorization": f"Bearer {api.operator.token}", "X-Brand": "default"}

        def call(case, *, aimed):
            """Aimed at what exists, a request gets past the 404."""
            if "name" in (case.path_parameters or {}) and (aimed or case.method != "PUT"):
                case.path_parameters["name"] = "new" if case.method == "PUT" else api.cli.name
            if aimed:
                case.path_parameters = (case.path_parameters or {}) | {"id": "latest"}
                if "{brand}" in case.path:
                    case.path_parameters["brand"] = "default"
                case.query = {"url": site.url, "q": "page"}
                if case.method == "PUT" and isinstance(case.body, dict):
                    case.body |= {"urls": [site.url], "name": None, "brand": None}
            if case.path.endswith("/webhook/test") and isinstance(case.body, dict):
                case.body["url"] = site.url  # The server itself asks this URL.
            if case.path.endswith("/login-trial"):  # It would ask a generated login's URLs too.
                case.body = {}
            reply = case.call(base_url=api.url, headers=headers, allow_redirects=False)
            case.validate_response(reply, checks=CHECKS)
            if reply.status_code < 300:
                answered.add(case.operation.label)

        for operation in sorted(
            operations, key=lambda o: (o.method != "get", o.method == "delete")
        ):
            for mode in GenerationMode:

                @settings(
                    max_examples=EXAMPLES,
                    phases=[Phase.generate],
                    suppress_health_check=list(HealthCheck),
                )
                @given(operation.as_strategy(generation_mode=mode))
                def check(case):
                    call(case, aimed=False)
                    call(case, aimed=True)

                if mode is GenerationMode.POSITIVE or "{" in operation.path:
                    check()
        unanswered = {o.label for o in operations if o.method == "get"} - answered
        unanswered = {label for label in unanswered if "{id}" not in label or "executions" in label}
        assert unanswered == {"GET /v1/crawlers/{name}/items"}  # This crawler has no spider.
