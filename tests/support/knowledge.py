"""A site with FAQs and stores, and all that the processor has made of it."""

import random

from crawlerproj import Client
from crawlerproj.control.operations.operator_files import read_crawlers_file
from tests.support.site import html

WORDS = ["amber", "birch", "cedar", "dune", "ember", "fjord", "grove", "heath", "inlet", "knoll"]
STORES = """
[[crawler.connector]]
type = "location"
pages = "/stores*"
each = "li.store"
id = "code"
fields = { code = "::attr(data-code)", name = "h2::text" }
"""


def stores(**names):
    return "".join(
        f'<li class="store" data-code="{c}"><h2>{name}</h2>' for c, name in names.items()
    )


def busy_site(pages, edition=0):
    def page(n):
        prose = " ".join(random.Random(n + edition).choices(WORDS, k=300))
        return f"<title>Store {n}</title><h2>Is s{n} open?</h2><p>{prose}</p>" + stores(
            **{f"s{n}": edition}
        )

    routes = {f"/stores/{n}": page(n) for n in range(pages)}
    return routes | {"/": html("Home", *routes)}


def save(cli, url, more="", name=None):
    path = cli.folder / "crawler.toml"
    path.write_text(f'[[crawler]]\nname = "{name or cli.name}"\nurls = ["{url}"]\nrate = 0\n{more}')
    return cli.backends.records.crawlers.save_all(read_crawlers_file(path, "default"))[0]


def client_of(cli):
    return Client(settings=cli.env)


def everything(client, name, pages):
    return {
        "entities": list(client.entities(name)),
        "fields": sorted((c["entity"], c["outcome"]) for c in client.changes(name, entities=True)),
        "texts": {page["url"]: page["text"] for page in client.pages(name)},
        "changes": sorted((change["url"], change["outcome"]) for change in client.changes(name)),
        "hits": [[hit["url"] for hit in client.search(name, f"s{n}")] for n in range(0, pages, 7)],
        "all": sorted(hit["url"] for hit in client.search(name, "amber", limit=1000)),
    }
