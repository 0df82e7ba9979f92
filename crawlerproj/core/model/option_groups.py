"""The crawler options that `read` and `map` take."""

_FETCH_OPTIONS = ("render", "rate", "timeout", "max_bytes", "retries", "verify_tls", "legacy_tls")
READ_OPTIONS = (*_FETCH_OPTIONS, "keep_selectors", "drop_selectors")
MAP_OPTIONS = (
    *("strategy", "subdomains", "any_site", "include", "exclude", "drop_params", "sitemaps"),
    *("cut_traps", "always_fetch", "max_pages", "max_depth", "connections", *_FETCH_OPTIONS),
)
