"""Shows the operator each brand with what it uses."""

from collections import Counter
from collections.abc import Sequence

from crawlerproj.core.model.execution import iso
from crawlerproj.stores.backends import Backends


def accounts_of(backends: Backends, brands: Sequence[str]) -> list[dict[str, object]]:
    records = backends.records
    unfinished = Counter(records.executions.brands_of_unfinished().values())

    def account(brand: str) -> dict[str, object]:
        tokens, use = records.tokens.of_brand(brand), records.brands.use(brand)
        used_at = max((token.used_at for token in tokens if token.used_at), default=None)
        return {
            "brand": brand,
            **use._asdict(),
            "unfinished": unfinished[brand],
            "tokens": len(tokens),
            "used_at": used_at and iso(used_at),
            "caps": records.brands.caps(brand).model_dump(),
        }

    return list(map(account, brands))
