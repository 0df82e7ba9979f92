"""A site whose pages are built in the browser, by Vue, from paragraphs of the PostgreSQL docs.

All pages share one bundle (Vue, Bootstrap and the app), a stylesheet and a logo. Each has a JSON
file and two pictures of its own. Its text and links are in the JSON alone.
"""

import json
import os
import random
import struct
import time
import zlib
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from benchmarks.nginx import SITES

DOCS = SITES["postgresql-doc-15"]
_LIBRARIES = Path("/usr/share/javascript")
_SCRIPTS = (_LIBRARIES / "vue/vue.min.js", _LIBRARIES / "bootstrap5/js/bootstrap.bundle.min.js")
_STYLES = _LIBRARIES / "bootstrap5/css/bootstrap.min.css"
NEEDED = (DOCS, *_SCRIPTS, _STYLES)
_PARAGRAPHS, _LINKS = 12, 20
_SHELL = """<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>Loading</title>
<link rel="stylesheet" href="/site.css"><script defer src="/bundle.js"></script>
<body><div id="app"></div></body></html>"""
_APP = """
fetch(location.pathname.replace(".html", ".json")).then(answer => answer.json()).then(page => {
  document.title = page.title;
  new Vue({el: "#app", data: page, template: `
    <div id="app" class="container">
      <header class="navbar"><img src="/logo.png" width="64" height="64" alt=""></header>
      <div class="row">
        <nav class="col-3 list-group">
          <a v-for="link in links" :href="link.url" class="list-group-item">{{ link.title }}</a>
        </nav>
        <main class="col-9">
          <h1>{{ title }}</h1>
          <img v-for="picture in pictures" :src="picture" width="320" height="200" alt="">
          <p v-for="paragraph in paragraphs">{{ paragraph }}</p>
        </main>
      </div>
    </div>`});
});"""


def write_site(root, count):
    """Return the paragraphs of each page, by its path."""
    root.mkdir()
    scripts = [file.read_text() for file in _SCRIPTS]
    (root / "bundle.js").write_text("\n;".join([*scripts, _APP]))
    (root / "site.css").write_text(_STYLES.read_text())
    (root / "logo.png").write_bytes(_png(64, 64, "logo"))
    (root / "robots.txt").write_text("User-agent: *\nDisallow: /account/\n")
    names = ["index", *(f"page{number}" for number in range(1, count))]
    articles = dict(zip(names, _articles(), strict=False))
    if len(articles) < count:
        raise SystemExit(f"The manual has text for only {len(articles)} pages.")
    for number, (name, (title, paragraphs)) in enumerate(articles.items()):
        others = (names[(number + step) % count] for step in range(1, _LINKS + 1))
        links = [{"url": f"/{other}.html", "title": articles[other][0]} for other in others]
        pictures = [f"{name}-{side}.png" for side in ("left", "right")]
        page = {"title": title, "paragraphs": paragraphs, "links": links, "pictures": pictures}
        (root / f"{name}.html").write_text(_SHELL)
        (root / f"{name}.json").write_text(json.dumps(page))
        for picture in pictures:
            (root / picture).write_bytes(_png(320, 200, picture))
    # A browser keeps a file that is this old in its cache, as it would with a long max-age.
    for file in root.iterdir():
        os.utime(file, (time.time() - 365 * 86_400,) * 2)
    return {f"/{name}.html": paragraphs for name, (_, paragraphs) in articles.items()}


def _articles():
    for file in sorted(DOCS.glob("*.html")):
        tree = LexborHTMLParser(file.read_bytes())
        texts = (" ".join(node.text().split()) for node in tree.css("p"))
        if len(paragraphs := [text for text in texts if len(text) > 150]) >= _PARAGRAPHS:
            yield tree.css_first("title").text(), paragraphs[:_PARAGRAPHS]


def _png(width, height, seed):
    """Return grey noise, which has about the size of a photograph."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(width) for _ in range(height))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
