"""Gives access to all MongoDB collections through one object."""

from collections import Counter
from dataclasses import replace

from pymongo.errors import OperationFailure

from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, Summary, Tally
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.records.alerts import AlertStore
from crawlerproj.stores.records.analyses import Analyses
from crawlerproj.stores.records.api_calls import ApiCalls
from crawlerproj.stores.records.body_index import Bodies
from crawlerproj.stores.records.brands import Brands
from crawlerproj.stores.records.changes import Changes
from crawlerproj.stores.records.claims import Claims
from crawlerproj.stores.records.copies import Copies
from crawlerproj.stores.records.crawlers import Crawlers
from crawlerproj.stores.records.database import owned_id, reports_outages
from crawlerproj.stores.records.entities import Entities
from crawlerproj.stores.records.executions import Executions
from crawlerproj.stores.records.handled_messages import HandledMessages
from crawlerproj.stores.records.holds import Holds
from crawlerproj.stores.records.inbound_links import Links
from crawlerproj.stores.records.login_history import LoginHistory
from crawlerproj.stores.records.marks import Marks
from crawlerproj.stores.records.mongo_connection import open_database
from crawlerproj.stores.records.notices import Notices
from crawlerproj.stores.records.old_versions import OldVersions
from crawlerproj.stores.records.pages import Pages
from crawlerproj.stores.records.patterns import Patterns
from crawlerproj.stores.records.private_values import PrivateValues
from crawlerproj.stores.records.queries import Queries
from crawlerproj.stores.records.removals import Removals
from crawlerproj.stores.records.replaced_url_lists import ReplacedUrlLists
from crawlerproj.stores.records.revisit_times import Revisits
from crawlerproj.stores.records.robots_files import RobotsFiles
from crawlerproj.stores.records.rows import MOST_TRAPS, Rows
from crawlerproj.stores.records.search_rules import SearchRules
from crawlerproj.stores.records.sharding import shard_collections
from crawlerproj.stores.records.signals import Signals
from crawlerproj.stores.records.site_blocks import SiteBlocks
from crawlerproj.stores.records.site_waits import SiteWaits
from crawlerproj.stores.records.sitemap_notes import SitemapNotes
from crawlerproj.stores.records.spider_cookies import SpiderCookies
from crawlerproj.stores.records.spider_items import SpiderItems
from crawlerproj.stores.records.spider_requests import SpiderRequests
from crawlerproj.stores.records.summaries import Summaries
from crawlerproj.stores.records.temporary_crawlers import TemporaryCrawlers
from crawlerproj.stores.records.text_numbers import TextNumbers
from crawlerproj.stores.records.texts import Texts
from crawlerproj.stores.records.tokens import Tokens
from crawlerproj.stores.records.vector_log import VectorLog
from crawlerproj.stores.records.webhook_log import WebhookLog


class Records:
    """Every call blocks, and raises Unavailable when MongoDB fails."""

    def __init__(self, uri: str, settings: Settings) -> None:
        self._database = database = open_database(uri)
        private = PrivateValues(database, settings)
        private.migrate()
        self.crawlers = Crawlers(database, private)
        self.executions = Executions(database, private)
        self.pages = Pages(database)
        self.rows = Rows(database)
        self.bodies = Bodies(database)
        self.old_versions = OldVersions(database)
        self.replaced_url_lists = ReplacedUrlLists(database)
        self.marks = Marks(database)
        self.texts = Texts(database)
        self.text_numbers = TextNumbers(database)
        self.index_clearing = Claims(database.index_clearing)
        self.site_blocks = SiteBlocks(database)
        self.entities = Entities(database)
        self.holds = Holds(database)
        self.changes = Changes(database)
        self.processing = Claims(database.processing)
        self.embedding = Claims(database.embedding)
        self.vectors = VectorLog(database)
        self.deliveries = Claims(database.deliveries)
        self.alerts = AlertStore(database)
        self.webhook_log = WebhookLog(database)
        self.brands = Brands(database)
        self.tokens = Tokens(database)
        self.calls = ApiCalls(database)
        self.queries = Queries(database)
        self.search_rules = SearchRules(database)
        self.login_history = LoginHistory(database)
        self.analyses = Analyses(database)
        self.summaries = Summaries(database)
        self.revisits = Revisits(database)
        self.links = Links(database)
        self.copies = Copies(database)
        self.patterns = Patterns(database)
        self.signals = Signals(database)
        self.robots = RobotsFiles(database)
        self.temporary_crawlers = TemporaryCrawlers(database, private)
        self.notices = Notices(database)
        self.removals = Removals(database)
        self.site_waits = SiteWaits(database)
        self.sitemaps = SitemapNotes(database)
        self.requests = SpiderRequests(database)
        self.items = SpiderItems(database)
        self.cookies = SpiderCookies(database)
        self.handled_messages = HandledMessages(database)

    def within_caps(self, crawler: Crawler) -> Crawler:
        """Return the crawler with its brand's current caps applied, if it was made by the API.

        The caps may have changed since the crawler was saved.
        """
        if not crawler.api_made:
            return crawler
        return replace(crawler, options=self.brands.caps(crawler.brand).applied_to(crawler.options))

    def tally(self, execution: str) -> Tally:
        tally, found = self.rows.count(execution), self.executions.get(execution)
        traps = Counter(dict(tally.traps))
        traps.update(self.patterns.cut_in(found.crawler.id, found.serial) if found else {})
        stored_bytes = self.bodies.stored_bytes(execution)
        if found and found.crawler.spider:
            tally = replace(tally, items=self.items.count(found, only_its_own=True))
        return replace(tally, traps=tuple(traps.most_common(MOST_TRAPS)), stored_bytes=stored_bytes)

    def summary(self, execution: Execution) -> Summary:
        return Summary(execution, execution.tally or self.tally(execution.id))

    def delete_rows(self, execution: str) -> None:
        for store in (self.rows, self.sitemaps, self.requests, self.items, self.cookies):
            store.delete_all(execution)

    def delete_data(self, crawler: str) -> None:
        """Delete all of a crawler's records except its configuration."""
        executions = self.executions.ids_of_all(crawler)
        for execution in executions:
            self.delete_rows(execution)
        for store in (
            self.pages,
            self.bodies,
            self.texts,
            self.text_numbers,
            self.site_blocks,
            self.patterns,
            self.signals,
            self.robots,
            self.entities,
            self.changes,
            self.webhook_log,
            self.alerts,
            self.analyses,
            self.summaries,
            self.queries,
            self.vectors,
            self.items,
        ):
            store.delete_all(crawler)
        for execution in executions:
            self.executions.delete(execution)
        self.processing.delete(crawler)
        self.embedding.delete(crawler)
        self.index_clearing.delete(crawler)
        self.deliveries.delete(crawler)
        for channel in Channel:
            self.deliveries.delete(owned_id(crawler, channel))

    def shard(self) -> None:
        shard_collections(self._database)

    @reports_outages
    def ping(self) -> None:
        self._database.command("ping")

    @reports_outages
    def disk_space(self) -> tuple[int, int] | None:
        """Return the free bytes and all bytes of MongoDB's disk, or of its fullest shard's."""
        try:
            stats = self._database.command("dbStats")
        except OperationFailure:  # The user may lack the right to ask.
            return None
        disks = [each for each in stats.get("raw", {"": stats}).values() if each.get("fsTotalSize")]
        sizes = ((int(d["fsTotalSize"] - d["fsUsedSize"]), int(d["fsTotalSize"])) for d in disks)
        return min(sizes, default=None)

    def close(self) -> None:
        self._database.client.close()
