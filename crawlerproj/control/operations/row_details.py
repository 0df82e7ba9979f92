"""Puts what a task's row or a sitemap's note records into words."""

from crawlerproj.core.model.outcome import USABLE, Outcome, Reason, Warn
from crawlerproj.core.model.page import SitemapNote, TaskRow

TRAP_ADVICE = "if it is a real page, add a glob to always_fetch"
_DETAILS: dict[str, str] = {
    Outcome.NEW: "it was fetched and stored for the first time",
    Outcome.CHANGED: "it was fetched and stored again",
    Outcome.UNCHANGED: "it is as it was when it was stored",
    Reason.IGNORED: "a downloader middleware dropped the request",
    Reason.EMPTY: "the answer had no body",
    Reason.NOINDEX: "a robots meta tag or X-Robots-Tag says noindex",
    Reason.REDIRECT_LOOP: "its redirects go round in a circle, or on for over 20 hops",
    Warn.BLOCKED: "the site sent a notice in place of the page, so any stored version is kept",
    Warn.EMPTY_SHELL: "it looks like an empty shell that needs `render` set to auto",
    Warn.REMOVAL_HELD: "the removal guard keeps it stored, since an outage could look the same",
}
_HIDDEN = {
    Warn.SOFT_404: "a URL that cannot exist gives the same page",
    Warn.BLOCKED: "most stored pages redirect to it for now, as they would in an outage",
}


def describe_row(row: TaskRow) -> str:
    if row.outcome is Outcome.REDIRECTED:
        usual = f"it redirects to {row.redirects_to}"
    else:
        usual = _DETAILS.get(row.reason or row.outcome, f"the site answered HTTP {row.status}")
    said = [usual, row.detail] if row.outcome in USABLE else [row.detail or usual]
    if row.reason == Reason.TRAP:
        said.append(TRAP_ADVICE)
    if row.outcome in USABLE and row.warning in _HIDDEN:
        hidden = _HIDDEN[Warn(row.warning)]
        return f"{usual}; {hidden}, so it is left out of results unless always_fetch names it"
    return "; ".join(filter(None, [*said, _DETAILS.get(row.warning or "")]))


def describe_sitemap(note: SitemapNote) -> str:
    if not (note.pages or note.sitemaps):
        return f"it was tried as a sitemap and passed over: {note.problem or 'it lists nothing'}"
    counts = f"{note.sitemaps:,} sitemaps" if note.sitemaps else f"{note.pages:,} URLs"
    return f"it was read as a sitemap of {counts}" + (f" ({note.problem})" if note.problem else "")
