"""Reads and writes one crawler's documents in an index that all crawlers share."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from crawlerproj.stores.search.parts import checked_id
from crawlerproj.stores.search.server_client import Json, ServerClient

CRAWLER = "crawlerproj_crawler"  # This field's name also marks an index as ours.
_DROPPED_AT_ONCE = 5000
# Until its clock has ticked, the server refuses a lower version than a deleted document had.
_FORGETS_VERSIONS_S = 0.5


class Description(NamedTuple):
    """What an index's mappings say about it."""

    is_ours: bool
    is_an_alias: bool
    layout: int
    # A random id. An index lacks it if the server created it for a write to a deleted index.
    generation: str | None


def describe(client: ServerClient) -> Description | None:
    """Return None if the index does not exist."""
    indexes = client.call("GET", "/_mapping")
    for name, index in indexes.items():
        if not isinstance(index, dict) or "mappings" not in index:
            raise client.failure("that is not a search server's answer")
        if len(indexes) > 1 or CRAWLER not in index["mappings"].get("properties", {}):
            return Description(False, name != client.index, 0, None)
        meta = index["mappings"].get("_meta", {})
        return Description(
            True, name != client.index, meta.get("layout", 0), meta.get("generation")
        )
    return None


class Documents:
    """Every search goes through here, so none sees another crawler's documents.

    A position is the version number of a document, which the server never lets decrease. It is
    saved under the index's generation, so a writer that outlives a deleted index cannot mark pages
    as indexed that the new index lacks.
    """

    def __init__(self, client: ServerClient, crawler: str) -> None:
        self.client = client
        self.crawler = checked_id(crawler)
        # The preference keeps a crawler on one replica, since replicas refresh at different times.
        self._route = f"routing={crawler}&preference={crawler}"

    def search(self, must: Sequence[Json], options: Json) -> Json:
        path = f"/_search?{self._route}&allow_partial_search_results=false"
        body = {"query": self._own(must), "_source": False, "track_total_hits": False, **options}
        return self.client.call("POST", path, body)

    def hits(self, must: Sequence[Json], options: Json) -> list[Json]:
        return list(self.search(must, options).get("hits", {}).get("hits", []))

    def counts(self, queries: Sequence[Json]) -> list[int]:
        options = {"routing": self.crawler, "preference": self.crawler}
        bodies = [{"query": self._own([q]), "size": 0, "track_total_hits": True} for q in queries]
        answers = self.client.searches(options, bodies)
        return [answer["hits"]["total"]["value"] if answer else 0 for answer in answers]

    def get(self, names: Sequence[str], fields: Sequence[str]) -> dict[str, Json]:
        """Return the documents that exist among these, with these fields of their source."""
        path = f"/_mget?{self._route}&_source_includes={','.join(fields)}"
        answer = self.client.call("POST", path, {"ids": [self._id(name) for name in names]})
        found = filter(lambda each: each.get("found"), map(self.client.checked, answer["docs"]))
        return {self.name_of(each): each for each in found}

    def name_of(self, document: Json) -> str:
        return str(document["_id"]).removeprefix(self._id(""))

    def writing(self, name: str, version: int, document: Json) -> bytes:
        return self._action("index", name, version, {CRAWLER: self.crawler, **document})

    def deleting(self, name: str, version: int) -> bytes:
        """Return the action that deletes a document, unless it is newer than `version`."""
        return self._action("delete", name, version)

    def position(self, generation: str | None) -> int:
        if generation is None:
            return 0
        path = f"/_doc/{self._id(f'position-{generation}')}?{self._route}"
        return int(self.client.call("GET", path).get("_version", 0))

    def save_position(self, generation: str, position: int) -> None:
        self.client.bulk([self.writing(f"position-{generation}", position, {})])

    def drop(self, generation: str | None) -> None:
        # The position goes first, so that an interrupted drop never looks like a complete index.
        self._delete_position(generation)
        self._delete_all()

    def clear(self, generation: str) -> None:
        """Delete the position last, because writers start as soon as it is gone."""
        self._delete_all(but=f"position-{generation}")
        time.sleep(_FORGETS_VERSIONS_S)
        self._delete_position(generation)
        time.sleep(_FORGETS_VERSIONS_S)

    def _delete_position(self, generation: str | None) -> None:
        if position := self.position(generation):
            self.client.bulk([self.deleting(f"position-{generation}", position)])

    def _delete_all(self, but: str = "") -> None:
        self.client.call("POST", "/_refresh")
        others = {"bool": {"must_not": {"ids": {"values": [self._id(but)]}}}}
        while found := self.hits([others], {"size": _DROPPED_AT_ONCE, "version": True}):
            self.client.bulk(self.deleting(self.name_of(each), each["_version"]) for each in found)

    def _id(self, name: str) -> str:
        return f"{self.crawler}-{name}"

    def _own(self, must: Sequence[Json]) -> Json:
        return {"bool": {"filter": {"term": {CRAWLER: self.crawler}}, "must": list(must)}}

    def _action(self, verb: str, name: str, version: int, *document: Json) -> bytes:
        target = {"_id": self._id(name), "routing": self.crawler, "version": version}
        # An equal version is let through, so that pages can be written again right after a drop.
        lines = [{verb: target | {"version_type": "external_gte"}}, *document]
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()
