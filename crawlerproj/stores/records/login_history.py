"""Tells which of a crawler's pages may have been fetched under a login that it had earlier."""

from crawlerproj.stores.records.database import Database, owned_by, reports_outages


class LoginHistory:
    def __init__(self, database: Database) -> None:
        self._executions, self._pages = database.executions, database.pages

    @reports_outages
    def last_serial(self, crawler: str) -> int:
        query = {"crawler.id": crawler}
        last = self._executions.find_one(query, ["serial"], sort=[("serial", -1)])
        return int(last["serial"]) if last else 0

    @reports_outages
    def urls_behind_login(self, crawler: str) -> frozenset[str] | None:
        """Return the URLs whose text may date from a login, or None if that goes for all."""
        own = {"crawler.id": crawler}
        with_login = own | {"crawler.options.auth": {"$ne": None}}
        last = self._executions.find_one(with_login, ["serial"], sort=[("serial", -1)])
        if last is None:
            return frozenset()
        later = own | {"serial": {"$gt": last["serial"]}}
        following = self._executions.find_one(later, ["created_at"], sort=[("serial", 1)])
        if following is None:
            return None
        since = following["created_at"]
        # Until the processor has read a page's new body, the index has the text of the old one.
        stale = [{"fetched_at": {"$lt": since}}, {"unprocessed_for": crawler}]
        pages = self._pages.find(owned_by(crawler) | {"$or": stale}, ["_id"])
        return frozenset(page["_id"].partition(" ")[2] for page in pages)
