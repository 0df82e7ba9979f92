"""A small site whose pages each have a text of their own, and ways to read a crawl's results."""

from tests.support.site import html

TOPICS = "kayaks paddles tents stoves lanterns ropes maps boots tarps flasks axes nets".split()  # noqa: SIM905


def doc(title, main, head="", after=""):
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head><body>"
        f'<nav><a href="/">Home</a></nav><main><h1>{title}</h1>{main}</main>{after}</body></html>'
    )


def about(topic):
    return (
        f"<p>Our {topic} go out for a weekend or a whole season. Before they come back on the "
        f"shelf, two of us clean the {topic}, mend what is torn, and note it in the book.</p>"
    )


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def shop(count, *more_links):
    pages = {f"/{topic}": doc(topic.title(), about(topic)) for topic in TOPICS[:count]}
    return {"/": html("Shop", *pages, *more_links), **pages}


def exported(cli, site):
    rows = cli.run("export", cli.name).json
    return {row["url"].removeprefix(site.origin): row["text"] for row in rows}


def found(cli, site, query):
    hits = cli.run("search", cli.name, query, "--json").json
    return [hit["url"].removeprefix(site.origin) for hit in hits]


def why(cli, site, path):
    return cli.run("why", cli.name, site.origin + path, "--json").json[0]


def feed(cli, site):
    entries = cli.run("changes", cli.name, "--json").json
    return [(entry["url"].removeprefix(site.origin), entry["outcome"]) for entry in entries]
