"""Names a body by its content."""

from itemadapter import ItemAdapter

from crawlerproj.core.model.page import hash_of
from crawlerproj.items import PageItem


class HashPipeline:
    def process_item(self, item: PageItem) -> PageItem:
        page = ItemAdapter(item)
        if page["hash"] is None and (body := page["body"]) is not None:
            page["hash"] = hash_of(body)
        return item
