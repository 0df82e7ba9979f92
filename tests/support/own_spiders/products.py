"""A product as each kind of item, and a loader for it."""

from dataclasses import dataclass, field
from decimal import Decimal

import attrs
import scrapy
from itemloaders.processors import Identity, MapCompose, TakeFirst
from scrapy.loader import ItemLoader


class Product(scrapy.Item):
    name = scrapy.Field()
    price = scrapy.Field()
    tags = scrapy.Field()
    maker = scrapy.Field()


@dataclass
class Offer:
    name: str
    price: Decimal | None = None
    tags: list[str] = field(default_factory=list)


@attrs.define
class Maker:
    name: str


class ProductLoader(ItemLoader):
    default_item_class = Product
    default_output_processor = TakeFirst()
    price_in = MapCompose(str.strip, Decimal)
    tags_out = Identity()
