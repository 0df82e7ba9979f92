import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.extract.noise import fingerprint
from crawlerproj.core.policy.urls import normalize

FIELDS = [
    "csrfmiddlewaretoken",
    "authenticity_token",
    "_token",
    "user[_token]",
    "__RequestVerificationToken",
    "__VIEWSTATE",
    "__EVENTVALIDATION",
    "_wpnonce",
    "woocommerce-login-nonce",
    "form_build_id",
    "form_token",
    "form_key",
    "_csrf",
    "javax.faces.ViewState",
]


def same_link(link):
    assert "?" in link or ";" in link
    return normalize(link, "http://a.test/") or link


def digest(page):
    page = page if isinstance(page, bytes) else page.encode()
    return fingerprint(page, same_link)


def differs(page):
    return digest(page.replace("@", "7")) != digest(page.replace("@", "8"))


def test_noise_is_no_change():
    pages = [
        *(f'<input value="@" type=HIDDEN name="{name}">' for name in FIELDS),
        f"<input type=hidden name={'@' * 32} value=1>",
        '<meta name="csrf-token" content="@"><body data-csrf-token=\'@\' data-nonce="@">',
        "<p>a<!-- <p>@ -->b<template><!-- @ --><style nonce=@></style></template>",
        '<script nonce="@">if (a<b) "<!-- @"</script><SCRIPT type="module">@</SCRIPT>',
        '<script src="/bundle?v=@"></script><link href="a.css?x=1&#038;ver=@" rel="stylesheet">',
        '<img src="a.png?@" srcset="a.png?w=1&amp;v=@ 1x, b.png?t=@, c.php?cb=@ 2x">',
        "<style>a{background:url('a.png?v=@')}</style><p style='background:url(a.svg?v=@#i)'>",
        f'<a href="/?a=1&amp;utm_source=@"><form action="/;jsessionid={"@" * 32}">',
    ]
    assert [page for page in pages if differs(page)] == []


def test_anything_else_is_a_change():
    pages = [
        *("<p>@", '<p class="@">', "<template><p>@</template>", '<p>nonce="@"', "<style>@</style>"),
        *('<a href="a.png?v=@">', '<link rel="next" href="/?v=@">', '<iframe src="/watch?v=@">'),
        *('<img src="img.php?id=@">', '<img src="img.php?t=@">', '<img src="a.png?w=@&v=1">'),
        *("<textarea><!-- @ --></textarea>", '<p title="<!-- @ -->">', "<title><!-- @ -->"),
        *("<!-->@<!-- -->", "<!-- --!>@", "<p <!-- a>@ -->", "<svg><script/><text>@"),
        '<p title="<script>">@<script></script>',
        '<script type="application/ld+json">{"a": "<!-- @ -->"}</script>',
        '<script type="application/json">@</script>',
        '<script type="text/template">@</script>',
        '<input type="hidden" name="product" value="@">',
        '<input type="hidden" name="annonce" value="@">',
        '<input type="text" name="token" value="@">',
        '<meta name="description" content="csrf @">',
    ]
    assert [page for page in pages if not differs(page)] == []
    assert digest("<pre>a\n\nb</pre>") != digest("<pre>a\nb</pre>")


@pytest.mark.parametrize(
    "page",
    [
        "<p>a<!-- 1 -->b</p>\n<img src='a.png'>",
        "<p>ab</p>\n  <!-- 1 -->\n<img src='a.png'>\n<!-- 2 -->\n",
        "<p>ab</p>\n<img nonce=1 src='a.png?v=1'>",
    ],
)
def test_noise_in_only_one_version_is_no_change(page):
    assert digest(page) == digest("<p>ab</p>\n<img src='a.png'>")


def test_stored_digests_stay_valid():
    page = '<a href="/?a&amp;b">é</a>\n\n<script src="a.js?v=1">x</script><!-- c --><input a=b />'
    assert digest(page) == "3e483c564bec056047b995442e74fc6e"


SCRAPS = [b"<a ", b"<img ", b"<input type=hidden ", b" href=", b" srcset="]
SCRAPS += b"""<script <style> </script> url( ?v= &#xD800; " ' > <!-- --> /""".split()


@given(st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=4)).map(b"".join))
def test_no_bytes_break_the_fingerprint(page):
    assert digest(b"<!-- 1 -->" + page) == digest(page) != digest(b"x" + page)


@pytest.mark.parametrize(
    "template",
    [
        """<meta http-equiv="Content-Security-Policy" content="script-src 'nonce-%s'">""",
        """<body hx-headers='{"X-CSRFToken": "%s"}'>""",
        '<input name="__anti-forgery-token" value="%s">',
        '<script src="/a.js?dpl=%s"></script>',
        '<meta property="og:image" content="/a.png?v=%s">',
        '<a href="/cdn-cgi/l/email-protection#%s">mail</a>',
    ],
)
def test_rarer_noise(template):
    first, second = (fingerprint((template % token).encode(), str) for token in ("aa11", "bb22"))
    assert first == second
