"""The commands `token`, `tokens`, `revoke` and `caps`."""

from argparse import Namespace

from crawlerproj.cli.context import backends_of
from crawlerproj.cli.flags import flag
from crawlerproj.cli.terminal import say, show, show_json, show_table
from crawlerproj.core.model.caps import Caps
from crawlerproj.core.model.crawler import checked_name
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput, NotFound
from crawlerproj.core.model.search_access import SearchAccess
from crawlerproj.core.model.validation import validated
from crawlerproj.stores.records.tokens import Token, TokenKind

_LONGEST_LABEL = 200


def token(arguments: Namespace) -> int:
    if len(arguments.label) > _LONGEST_LABEL:
        raise BadInput(f"--label takes at most {_LONGEST_LABEL} characters")
    kind, crawler = (
        TokenKind(arguments.kind),
        arguments.crawler and checked_name("crawler", arguments.crawler),
    )
    if crawler and kind is not TokenKind.SEARCH:
        raise BadInput("--crawler goes with --kind search")
    brand, access = checked_name("brand", arguments.brand), _access(arguments, kind)
    made = Token(brand, kind, arguments.label, crawler or None, access=access)
    records = backends_of(arguments).records
    secret = records.tokens.add(made)
    if arguments.json:
        show_json(made.as_json() | {"token": secret})
    else:
        show(secret)
    if access and not crawler:
        but = "also any" if access.behind_login else "except any"
        say(f"It searches all of the brand's crawlers, {but} behind a login; --crawler names one.")
    elif access and not access.behind_login:
        found = records.crawlers.find(brand, crawler)
        if found and found.may_log_in:
            say(f"{crawler} may crawl behind a login, so its token needs --behind-login.")
    say(f"It is shown only this once. To end it: {program()} revoke {made.id}")
    return 0


def _access(arguments: Namespace, kind: TokenKind) -> SearchAccess | None:
    given = {k: v for k in SearchAccess.model_fields if (v := getattr(arguments, k)) is not None}
    if kind is TokenKind.SEARCH:
        return validated(SearchAccess, given, _access_flag)
    if given:
        raise BadInput(f"{_access_flag(next(iter(given)))} goes with --kind search")
    return None


def _access_flag(key: str) -> str:
    return flag("origin" if key == "origins" else key)


def _described(access: SearchAccess | None) -> str:
    if access is None:
        return ""
    calls, login = access.calls and f"{access.calls:,} a minute", access.behind_login
    return ", ".join(filter(None, [*access.origins, calls or "", "behind login" if login else ""]))


def tokens(arguments: Namespace) -> int:
    found = backends_of(arguments).records.tokens.of_brand(arguments.brand)
    if arguments.json:
        for each in found:
            show_json(each.as_json())
    elif not show_table(
        ["ID", "BRAND", "KIND", "CRAWLER", "MADE (UTC)", "LAST USED", "LABEL", "ACCESS"],
        (
            (
                t.id,
                t.brand,
                t.kind,
                t.crawler,
                f"{t.created_at:%Y-%m-%d %H:%M}",
                t.used_at and f"{t.used_at:%Y-%m-%d %H:%M}",
                t.label,
                _described(t.access),
            )
            for t in found
        ),
    ):
        say(f"No tokens yet. Make one with: {program()} token BRAND")
    return 0


def revoke(arguments: Namespace) -> int:
    # The id is not quoted, since a whole token may have been given in its place.
    if (ended := backends_of(arguments).records.tokens.revoke(arguments.id)) is None:
        raise NotFound(f"no token has this id; `{program()} tokens` lists them")
    if arguments.json:
        show_json(ended.as_json())
    say(f"Revoked the {ended.kind} token {ended.id} of {ended.brand}.")
    return 0


def caps(arguments: Namespace) -> int:
    brand = checked_name("brand", arguments.brand)
    given = {k: v for k in Caps.model_fields if (v := getattr(arguments, k)) is not None}
    wanted = validated(Caps, given, flag)
    brands = backends_of(arguments).records.brands
    brands.set_caps(brand, wanted)
    now = brands.caps(brand)
    if arguments.json:
        show_json({"brand": brand, **now.model_dump()})
    else:
        rows = [(key, value, Caps.model_fields[key].description) for key, value in now]
        show_table(["CAP", "VALUE", "MEANING"], rows)
    return 0
