"""The operator's limits on a brand's API calls and on the crawlers that it saves by the API."""

from pydantic import BaseModel, Field

from crawlerproj.core.model.options import MOST_PAGES, Options


class Caps(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    crawlers: int = Field(100, ge=0, le=1_000_000, description="Crawlers that it may have.")
    pages: int = Field(MOST_PAGES, ge=1, le=MOST_PAGES, description="Tasks in one execution.")
    rate: float = Field(10, ge=0.001, description="Requests a second to one site.")
    connections: int = Field(4, ge=1, le=100, description="Requests open at once on one site.")
    calls: int = Field(1200, ge=1, le=10_000_000, description="API calls a minute.")

    def applied_to(self, options: Options) -> Options:
        within = {
            "max_pages": min(options.max_pages, self.pages),
            "rate": min(options.rate or self.rate, self.rate),
            "connections": min(options.connections, self.connections),
        }
        return options.model_copy(update=within)

    def page_cap_on(self, options: Options) -> int | None:
        """Return the cap on pages if it limits these options, so that no option can raise it."""
        return self.pages if self.pages <= min(options.task_limit, MOST_PAGES - 1) else None
