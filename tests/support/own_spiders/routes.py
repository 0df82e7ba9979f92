"""The site that the spiders crawl. It tells its visitors apart by their User-Agent."""

import gzip
import io
import json
from collections import Counter
from urllib.parse import parse_qs

from PIL import Image

from tests.support.site import Says, html, moved, robots

_ECHOED = ("accept", "accept-language", "authorization", "content-type", "cookie", "x-key")
_HANG_UP = Says(raw=[])


def routes(second_origin):
    return (
        _catalogue()
        | _sitemaps()
        | _faults()
        | _redirects(second_origin)
        | _account()
        | _media(second_origin)
    )


def _catalogue():
    pages = {"*": _echo}
    for page in (1, 2, 3):
        numbers = range(3 * page - 2, 3 * page + 1)
        links = "".join(f'<a class="product" href="/product/{n}">No. {n}</a>' for n in numbers)
        following = f'<a class="next" href="{page + 1}">Next</a>' if page < 3 else ""
        pages[f"/list/{page}"] = f"<title>List {page}</title>{links}{following}"
    for n in range(1, 10):
        pages[f"/product/{n}"] = (
            f'<h1>Café {n}</h1><p class="price"> {n}.50 </p><ul><li>hot</li><li>size {n}</li></ul>'
        )
    products = "".join(f'<product id="{n}"><name>Café {n}</name></product>' for n in (1, 2, 3))
    return pages | {
        "/products.xml": Says(f"<products>{products}</products>", type="application/xml"),
        "/products.csv": Says('id;name\n1;Café\n2;"a;b"\n3;=1+1\n', type="text/csv"),
        "/latin-1": Says('<meta charset="iso-8859-1">Café'.encode("latin-1"), type="text/html"),
        "/compressed": Says(gzip.compress(b"<p>Small"), headers={"Content-Encoding": "gzip"}),
    }


def _echo(asked):
    echo = {"method": asked.method, "path": asked.path, "body": asked.body.decode("latin-1")}
    headers = {name: asked.headers.get(name) for name in _ECHOED}
    return Says(json.dumps(echo | headers), type="application/json")


def _sitemaps():
    def sitemap(root, tag, paths, encode=str.encode, type="application/xml"):
        def answer(asked):
            origin = f"http://{asked.headers['host']}"
            entries = "".join(f"<{tag}><loc>{origin}{path}</loc></{tag}>" for path in paths)
            return Says(encode(f"<{root}>{entries}</{root}>"), type=type)

        return answer

    return {
        "/robots.txt": lambda asked: robots(
            f"User-agent: *\nDisallow: /private\nSitemap: http://{asked.headers['host']}/maps.xml"
        ),
        "/maps.xml": sitemap("sitemapindex", "sitemap", ["/plain.xml", "/packed.xml.gz"]),
        "/plain.xml": sitemap("urlset", "url", ["/list/1", "/product/1", "/product/2", "/echo"]),
        "/packed.xml.gz": sitemap(
            "urlset",
            "url",
            [f"/product/{n}" for n in range(2, 7)],
            lambda text: gzip.compress(text.encode()),
            "application/gzip",
        ),
    }


def _faults():
    visits = Counter()

    def failing_twice(failure):
        def answer(asked):
            visits[key := (asked.path, asked.headers["user-agent"])] += 1
            return failure if visits[key] <= 2 else f"Attempt {visits[key]}"

        return answer

    return {f"/status/{n}": Says(f"Status {n}", n) for n in (403, 404, 410, 500)} | {
        "/status/204": Says(status=204),
        "/slow": Says("Slow", after_s=0.5),
        "/slower": Says("Slower", after_s=5),
        "/hanging": Says("Too late", after_s=30),
        "/hang-up": _HANG_UP,
        "/flaky/502": failing_twice(Says(status=502)),
        "/flaky/503": failing_twice(Says(status=503)),
        "/flaky/hang-up": failing_twice(_HANG_UP),
        "/flaky/empty": failing_twice(Says()),
    }


def _redirects(second_origin):
    return {
        "/moved/1": moved("/moved/2", 301),
        "/moved/2": moved("/product/9"),
        "/moved/2?stay": moved("/product/8"),
        "/moved/away": moved(f"{second_origin}/product/7"),
        "/refresh": html("Wait", head='<meta http-equiv="refresh" content="0; url=/product/6">'),
        "/loop": moved("/loop"),
        "/post/302": moved("/echo?after=302"),
        "/post/307": moved("/echo?after=307", 307),
        "/partners": html("Partners", "/product/1", "/product/2")
        + f'<a class="away" href="{second_origin}/echo">Partner</a>',
    }


def _account():
    def log_in(asked):
        form = {"user": ["ada"], "password": ["pä ss&word"], "token": ["t0ken"]}
        if parse_qs(asked.body.decode()) == form and asked.headers.get("cookie") == "visit=1":
            return moved("/account", **{"Set-Cookie": "user=ada; Path=/; HttpOnly"})
        return Says("Wrong", 403)

    def private(*links):
        page = "<h1>ada</h1>" + html("Account", *links)
        return lambda asked: (
            page if "user=ada" in asked.headers.get("cookie", "") else Says("", 403)
        )

    return {
        "/login": Says('<input name="token" value="t0ken">', headers={"Set-Cookie": "visit=1"}),
        "/session": log_in,
        "/account": private("/orders/1", "/orders/2"),
        "/orders/1": private("/orders/3"),
        "/orders/2": private(),
        "/orders/3": private(),
        "/guarded": lambda asked: (
            _echo(asked) if asked.headers.get("x-key") == "fresh" else Says(status=401)
        ),
    } | {
        f"/choose?{colour}": Says("Chosen", headers={"Set-Cookie": f"colour={colour}"})
        for colour in ("red", "green", "blue")
    }


def _media(second_origin):
    def image(colour):
        Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
        return Says(file.getvalue(), type="image/png")

    return {
        "/downloads": f"""
            <section><a href="/file/a.bin"></a><img src="/image/red.png"></section>
            <section><a href="{second_origin}/file/a.bin"></a>
                <img src="{second_origin}/image/blue.png"></section>
            <section><a href="/status/404"></a><a href="/file/moved.bin"></a></section>""",
        "/file/a.bin": Says(bytes(range(256)), type="application/octet-stream"),
        "/file/moved.bin": moved("/file/a.bin"),
        "/image/red.png": image("red"),
        "/image/blue.png": image("blue"),
    }
