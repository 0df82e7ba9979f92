"""Tells a user's spider's own arguments from the crawler options that are given beside them."""

import inspect
import json
import re
from collections.abc import Mapping
from contextlib import suppress

from scrapy import Spider

from crawlerproj.core.model.crawler import Crawler, SpiderRef
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.secret_encryption import cipher_for

_LIBRARIES = ("builtins", "scrapy.", "scrapy_redis.")


def is_read_by(spider: type[Spider], argument: str) -> bool:
    """Tell whether the spider's own code has a use for an argument of this name."""
    name = re.escape(argument)
    use = re.compile(
        rf"\b(?:self|spider)\.{name}\b|attr\(\s*(?:self|spider),\s*['\"]{name}['\"]"
        rf"|\b(?:kw|kwargs|kwds)(?:\[|\.get\(|\.pop\()['\"]{name}['\"]"
    )
    for kind in spider.__mro__:
        if kind.__module__.startswith(_LIBRARIES):
            continue
        if argument in vars(kind):
            return True
        if "__init__" in vars(kind) and argument in inspect.signature(kind).parameters:
            return True
        with suppress(OSError, TypeError):
            if use.search(inspect.getsource(kind)):
                return True
    return False


def name_for_spider(spider: str) -> str:
    """Return the name of a spider's crawler, which allows fewer characters."""
    return re.sub(r"[^a-z0-9._-]+", "-", spider.lower()).strip("._-")[:64] or "spider"


def reference_to(spider: Spider, arguments: Mapping[str, object], settings: Settings) -> SpiderRef:
    # Other values come from a script, and may differ in each process.
    plain = {k: v for k, v in arguments.items() if isinstance(v, str | int | float)}
    return SpiderRef(spider.name, cipher_for(settings).encrypt(json.dumps(plain).encode()).decode())


def check_may_resume(backends: Backends, brand: str, name: str, mine: SpiderRef) -> None:
    """Raise if the crawler has an unfinished execution that another command has started."""
    saved = backends.records.crawlers.find(brand, name)
    latest = backends.records.executions.latest(saved) if saved else None
    if latest is None or latest.state.ended:
        return
    running = latest.crawler
    if running.spider != mine or running.spider is None:
        raise _in_use(running, "another spider")
    theirs, ours = (_arguments_of(ref, backends.settings) for ref in (running.spider, mine))
    if theirs is None or ours is None:
        raise BadInput(
            f"the requests of {name}'s unfinished execution are encrypted with another key: "
            "set the same SECRET_KEY on every machine"
        )
    if differing := sorted(k for k in theirs.keys() | ours.keys() if theirs.get(k) != ours.get(k)):
        raise _in_use(running, f"other values of {', '.join(differing)}")


def _arguments_of(spider: SpiderRef, settings: Settings) -> dict[str, object] | None:
    from cryptography.fernet import InvalidToken

    try:
        return dict(json.loads(cipher_for(settings).decrypt(spider.arguments)))
    except InvalidToken:
        return None


def _in_use(crawler: Crawler, difference: str) -> BadInput:
    return BadInput(
        f"{crawler.name} has an unfinished execution with {difference}. Run this beside it with "
        f"-a crawler_name=NAME, or end that one: {program()} cancel {crawler.reference}"
    )
