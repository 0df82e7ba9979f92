"""Compares a page with the stored one, so that an unchanged page is not stored again."""

from itemadapter import ItemAdapter

from crawlerproj.items import PageItem
from crawlerproj.model.outcome import Outcome
from crawlerproj.model.page import Content


class DedupePipeline:
    """The stored page came with the task, in one query for a whole batch."""

    def process_item(self, item: PageItem) -> PageItem:
        page = ItemAdapter(item)
        stored = item.visit.known.content if item.visit.known else None
        if page["verdict"]:
            page["outcome"] = page["verdict"].outcome
        elif stored is None:
            page["outcome"] = Outcome.NEW
        # A 304 has no hash.
        elif page["hash"] in (None, stored.hash) or _differs_only_in_noise(item, stored):
            page.update(outcome=Outcome.UNCHANGED, hash=stored.hash, body=None)
        else:
            page["outcome"] = Outcome.CHANGED
        return item


def _differs_only_in_noise(item: PageItem, stored: Content) -> bool:
    fingerprint = item.content and item.content.fingerprint
    return fingerprint is not None and fingerprint == stored.fingerprint
