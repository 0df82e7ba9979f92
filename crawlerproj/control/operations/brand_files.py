"""Applies the crawlers of a brand's file: all of them, or none."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from crawlerproj.control.operations import brand_crawlers
from crawlerproj.control.operations.conflicts import OverCap, errors_in_field
from crawlerproj.control.operations.crawler_management import check_replaceable
from crawlerproj.core.model.crawler import Crawler, CrawlerSpec
from crawlerproj.core.model.secrets import SecretMissing
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.secret_encryption import secrets_of


def apply_for_brand(
    backends: Backends, brand: str, tables: Mapping[str, Mapping[str, Any]], *, dry_run: bool
) -> list[dict[str, object]]:
    """Save each crawler that differs as a PUT would. `tables` has their keys by their names."""
    records = backends.records
    changes, specs, new = list[dict[str, object]](), [], 0
    for name, keys in tables.items():
        check_replaceable(saved := records.crawlers.find(brand, name))
        with errors_in_field(name):
            spec = brand_crawlers.spec_for_brand(backends, saved, brand, name, keys)
        differing = _differing_keys(backends, saved, spec) if saved else []
        action = "create" if saved is None else "update" if differing else "keep"
        cancels = bool(saved and differing and brand_crawlers.operators_run(backends, saved))
        changes.append({"action": action, "name": name, "keys": differing, "cancels_run": cancels})
        specs += [spec] * (action != "keep")
        new += saved is None
    most = records.brands.caps(brand).crawlers
    with brand_crawlers.SAVING:
        if new and records.crawlers.count(brand) + new > most:
            raise OverCap(f"{brand} may have {most:,} crawlers, and this file adds {new:,}")
        crawlers = [] if dry_run else records.crawlers.save_all(specs)
    for crawler in crawlers:
        brand_crawlers.after_saving(backends, crawler)
    return changes


def _differing_keys(backends: Backends, saved: Crawler, spec: CrawlerSpec) -> list[str]:
    keys = ["urls"] * (saved.url_list != spec.url_list)
    keys += [key for key, value in spec.options if value != getattr(saved.options, key)]
    if keys or not spec.encrypted_secrets:
        return keys
    given = replace(saved, encrypted_secrets=spec.encrypted_secrets)
    with suppress(SecretMissing):
        if secrets_of(saved, backends.settings) == secrets_of(given, backends.settings):
            return []
    return ["secrets"]
