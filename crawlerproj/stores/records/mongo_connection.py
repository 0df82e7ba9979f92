"""Checks MONGO_URI, and opens the database with the options that keep writes safe."""

import logging
import re
from urllib.parse import parse_qsl

from pymongo import MongoClient
from pymongo.errors import ConfigurationError, InvalidURI
from pymongo.uri_parser import split_options

from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.records.database import Database, Document, outage, reports_outages
from crawlerproj.stores.records.in_memory_queries import MemoryFirstDatabase
from crawlerproj.stores.records.stored_format import check_and_upgrade

logger = logging.getLogger(__name__)
# Without the journal, a killed mongod loses writes that it had acknowledged.
_NEEDED = {"journal": "true", "readPreference": "primary"}
# A failover rolls back what only a minority has, so that is neither acknowledged nor acted on.
_SAFE = {"w": "majority", "readConcernLevel": "majority"}
_USUAL: Document = {
    "serverSelectionTimeoutMS": 4000,
    "connectTimeoutMS": 4000,
    "socketTimeoutMS": 60_000,
    "serverMonitoringMode": "poll",
}
# The driver would take a part of the password for a host, or options for the database's name.
_MISREAD_URI = re.compile(r"[^/]*//[^/?]*(?:[/?][^=]*@|/[^?]*=)")


@reports_outages
def open_database(uri: str, *, to_restore: bool = False) -> Database:
    try:
        if not uri.startswith(("mongodb://", "mongodb+srv://")) or _MISREAD_URI.match(uri):
            raise InvalidURI(uri)
        uri = _without_unusable_options(uri)
        client: MongoClient[Document] = MongoClient(uri, tz_aware=True, **_options_beside(uri))
    except (InvalidURI, ValueError) as error:
        raise BadInput(
            "MONGO_URI is not a MongoDB URI such as mongodb://user:password@host:27017/crawlerproj"
            "?replicaSet=rs0, with the password percent-encoded"
        ) from error
    except OSError as error:
        raise BadInput(f"cannot use a file that MONGO_URI names: {error.strerror}") from error
    except ConfigurationError as error:
        raise outage(error) from error
    database = MemoryFirstDatabase(client, client.get_default_database("crawlerproj").name)
    try:
        check_and_upgrade(database, to_restore)
    except BaseException:
        client.close()
        raise
    return database


def _without_unusable_options(uri: str) -> str:
    """Name each option that the driver would ignore. Its own warning does not say which."""
    start, _, query = uri.partition("?")
    usable = []
    for option in filter(None, re.split("[&;]", query)):
        try:
            split_options(option)
        except (ConfigurationError, TypeError, ValueError) as error:
            if isinstance(error, InvalidURI) or "@" in option:  # It may be part of a password.
                raise InvalidURI from error
            name = option.partition("=")[0]
            if name.lower().startswith(("tls", "ssl")):  # Going on could send data in the clear.
                raise BadInput(f"{name} in MONGO_URI has an unknown name or value") from None
            logger.warning("%s in MONGO_URI is not used: its name or its value is unknown.", name)
        else:
            usable.append(option)
    return f"{start}?{'&'.join(usable)}" if usable else start


def _options_beside(uri: str) -> Document:
    """Return the client's options that the URI leaves open, and those that it cannot change."""
    given = {name.lower(): value for name, value in parse_qsl(uri.partition("?")[2])}
    for name, needed in _NEEDED.items():
        if given.get(name.lower(), needed) != needed:
            logger.warning("%s in MONGO_URI is not used: crawlerproj needs %s.", name, needed)
    for name, safe in _SAFE.items():
        if given.get(name.lower(), safe) != safe:
            logger.warning(
                "MONGO_URI sets %s: unless it is %s, a failover can lose pages.", name, safe
            )
    usual = {name: value for name, value in (_SAFE | _USUAL).items() if name.lower() not in given}
    return usual | _NEEDED
