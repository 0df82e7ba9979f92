"""Deletes the lists of start URLs that no crawler or execution uses any more."""

from datetime import datetime, timedelta

from crawlerproj.stores.records.database import Database, Document, owned_by, paged, reports_outages


class ReplacedUrlLists:
    def __init__(self, database: Database) -> None:
        self._database = database

    @reports_outages
    def collect(self, now: datetime, grace: timedelta, crawler: str | None) -> int:
        """Mark the unused lists, and delete those marked `grace` ago. Return how many went.

        The wait is for a process that has stored or read a list, but has not yet written the
        crawler or the execution. Saving a list again removes its mark.
        """
        lists, deleted = self._database.url_lists, 0
        query = owned_by(crawler) if crawler else {"_id": {"$gt": ""}}
        crawlers = self._database.crawlers.find({"_id": crawler} if crawler else {}, ["url_list"])
        current = {(each["_id"], each["url_list"]) for each in crawlers}
        for part in paged(lists, query, fields=["unused_since"]):
            owner, digest, number = part["_id"].split(" ")
            since: datetime | None = part.get("unused_since")
            unchanged = {"_id": part["_id"], "unused_since": since}
            if (owner, digest) in current or self._is_used(owner, digest):
                if since:
                    lists.update_one(unchanged, {"$set": {"unused_since": None}})
            elif since is None:
                lists.update_one(unchanged, {"$set": {"unused_since": now}})
            elif now - since >= grace:
                deleted += lists.delete_one(unchanged).deleted_count * (int(number) == 0)
        return deleted

    def _is_used(self, crawler: str, digest: str) -> bool:
        explainable: Document = {"crawler.url_list": digest, "rows_expired": {"$ne": True}}
        return bool(
            self._database.pending_saves.find_one({}, [])
            or self._database.crawlers.find_one({"_id": crawler, "url_list": digest}, [])
            or self._database.executions.find_one({"crawler.id": crawler} | explainable, [])
        )
