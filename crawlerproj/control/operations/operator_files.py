"""Reads start URLs and crawlers from the operator's files."""

import logging
from pathlib import Path
from typing import Any

from crawlerproj.control.inputs.toml_files import read_toml
from crawlerproj.control.inputs.url_lists import MOST_LIST_BYTES, read_url_list
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.crawler import CrawlerSpec
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import full_path
from crawlerproj.core.model.options import TABLES, Options
from crawlerproj.core.model.validation import unknown_key

logger = logging.getLogger(__name__)
_MOST_TOML_BYTES = 20_000_000
_MOST_PROBLEMS_SHOWN = 20
_KEYS = ["name", "brand", "urls", "urls_file", "no_process", *Options.model_fields]


def read_urls_file(path: Path) -> list[str]:
    """Return the valid URLs of a file, and log its bad lines."""
    data = _read(path, MOST_LIST_BYTES)
    try:
        found = read_url_list(data)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if found.problems:
        logger.warning("%s: left out\n%s", path, _listed(found.problems))
    return found.urls


def read_crawlers_file(path: Path, brand: str) -> list[CrawlerSpec]:
    """Return the crawlers of a TOML file, or raise one BadInput with the mistakes of them all."""
    data = _read(path, _MOST_TOML_BYTES)
    try:
        tables = crawler_tables(read_toml(data))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    specs: dict[tuple[str, str], CrawlerSpec] = {}
    problems = []
    for number, table in enumerate(tables, 1):
        try:
            spec = _spec(dict(table), brand, path.parent)
            if specs.setdefault((spec.brand, spec.name), spec) is not spec:
                raise BadInput("an earlier crawler has the same name")
        except BadInput as error:
            name = f" ({table['name']!s:.64})" if "name" in table else ""
            problems.append(f"crawler {number}{name}: {error}")
    if problems:
        raise BadInput(f"{path} was not applied:\n{_listed(problems)}")
    return list(specs.values())


def crawler_tables(document: dict[str, Any]) -> list[dict[str, Any]]:
    for key in document.keys() - {"crawler"}:
        if key in TABLES:
            raise BadInput(f"write [crawler.{key}], not [{key}]")
        if key in _KEYS:
            raise BadInput(f"{key} has to stand below a [[crawler]] line")
        raise BadInput(unknown_key(key, ["crawler"]))
    tables = document.get("crawler")
    tables = [tables] if isinstance(tables, dict) else tables
    if not (tables and isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
        raise BadInput("it has no [[crawler]] table")
    return tables


def _spec(table: dict[str, Any], brand: str, folder: Path) -> CrawlerSpec:
    if unknown := [key for key in table if key not in _KEYS]:
        raise BadInput("; ".join(unknown_key(key, _KEYS) for key in unknown))
    for key in ("name", "brand", "urls_file"):
        if not isinstance(table.get(key, ""), str):
            raise BadInput(f"{key} must be text in quotes")
    urls = table.pop("urls", [])
    urls = [urls] if isinstance(urls, str) else urls
    if not (isinstance(urls, list) and all(isinstance(url, str) for url in urls)):
        raise BadInput('urls must be a list such as ["https://example.com/"]')
    if listed := table.pop("urls_file", None):
        urls = urls + read_urls_file(
            full_path(listed) if listed.startswith("~") else folder / listed
        )
    if not urls:
        raise BadInput("urls is missing")
    brand, name = table.pop("brand", brand), table.pop("name", None)
    return check_crawler(urls, table, brand=brand, name=name, with_tables=True)


def _read(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > most_bytes else file.read(most_bytes + 1)
            if max(len(data), path.stat().st_size) > most_bytes:
                raise BadInput(f"{path} is larger than {most_bytes // 1_000_000} MB")
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return data


def _listed(problems: list[str]) -> str:
    lines = problems[:_MOST_PROBLEMS_SHOWN]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines):,} more")
    return "\n".join(f"  {line}" for line in lines)
