"""A user's request comes back from its payload as it was."""

import dataclasses
import enum
from collections import Counter, OrderedDict, defaultdict, namedtuple
from functools import partial

import attrs
import pydantic
import pytest
import scrapy
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import JsonRequest, Request
from scrapy.link import Link

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.engine.payloads import Payloads, Refused

URL = "https://a.test/"
Point = namedtuple("Point", "x y")


class Colour(enum.StrEnum):
    RED = "red"


class Product(scrapy.Item):
    name = scrapy.Field()
    price = scrapy.Field()


@dataclasses.dataclass(frozen=True)
class Shop:
    products: list


@attrs.define
class Doubled:
    number: int = attrs.field(converter=lambda n: 2 * n)


class Model(pydantic.BaseModel):
    sizes: tuple[int, ...]


class Helper:
    def read(self, response):
        pass


class Mine(scrapy.Spider):
    name = "mine"

    def __init__(self):
        self.helper = Helper()

    def __hidden(self, response):
        pass

    def hidden(self):
        return self.__hidden


SPIDER = Mine()
PAYLOADS = Payloads(SPIDER, Settings(secret_key="k" * 32))
KEYS = st.text() | st.integers() | st.sampled_from(["$", "v"]) | st.tuples(st.integers())
SCALARS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()),
    *(st.datetimes(), st.dates(), st.times(), st.timedeltas(), st.uuids()),
    *(st.decimals(allow_nan=False), st.sets(KEYS), st.frozensets(KEYS)),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
    max_leaves=5,
)


def restored(request):
    return PAYLOADS.unpack(PAYLOADS.pack(request))


@given(VALUES)
def test_values_keep_their_types(value):
    back = restored(Request(URL, meta={"value": value})).meta["value"]
    assert back == value and type(back) is type(value)


@pytest.mark.parametrize(
    "value",
    [
        *(Product(name="lamp"), Shop([Product(price=(1, 2))]), Doubled(2), Model(sizes=(1,))),
        *(Point(1, 2), Colour.RED, Link(URL, "Home"), Product, range(200, 300)),
        *(Counter("aab"), OrderedDict(a=1), defaultdict(list, a=[1])),
    ],
)
def test_items_and_their_like_keep_their_classes(value):
    back = restored(Request(URL, cb_kwargs={"value": value})).cb_kwargs["value"]
    assert back == value and type(back) is type(value)


def test_a_request_keeps_every_attribute_and_shows_no_secret():
    request = JsonRequest(
        URL,
        SPIDER.hidden(),
        data={"password": "s3cret"},
        errback=SPIDER.helper.read,
        headers={"X-Key": [b"\xff", "b"], "User-Agent": None},
        cookies={"a": "b"},
        priority=-3,
        dont_filter=True,
        flags=["x"],
        encoding="latin-1",
    )
    back = restored(request)
    assert type(back) is JsonRequest and b"s3cret" not in PAYLOADS.pack(request)
    assert all(getattr(back, name) == getattr(request, name) for name in request.attributes)
    with_arguments = restored(Request(URL, partial(SPIDER.parse, page=2))).callback
    assert (with_arguments.func, with_arguments.keywords) == (SPIDER.parse, {"page": 2})


def circular():
    meta = {}
    meta["self"] = meta
    return meta


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"callback": lambda response: None}, "callback needs a lambda"),
        ({"errback": Helper().read}, "errback is a method of an object"),
        ({"meta": {"a": [1, {"b": object()}]}}, r"meta\['a'\]\[1\]\['b'\] is of type object"),
        ({"meta": circular()}, "meta contains itself"),
        ({"cb_kwargs": {"a": "x", "page": "x" * 1_000_001}}, r"cb_kwargs\['page'\] takes it over"),
        ({"body": b"x" * 1_000_001}, "body takes it over the limit of 1,000,000 bytes"),
    ],
)
def test_a_refusal_names_the_key(arguments, problem):
    with pytest.raises(Refused, match=problem):
        PAYLOADS.pack(Request(URL, **arguments))
