from dataclasses import replace
from datetime import UTC, datetime

import pytest

from crawlerproj.core.extract import page_view
from crawlerproj.core.extract.differences import Difference
from crawlerproj.core.extract.page_facts import PageContext, read_page, sample_of
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.page import hash_of
from crawlerproj.core.policy.urls import without_noise
from crawlerproj.processing.comparison import Version, compare

URL = "https://www.a.test/shop/page"
FIRST_VISIT = PageContext(
    URL,
    "text/html",
    None,
    None,
    [],
    asked_for=URL,
    redirected=False,
    stored_size=0,
    stored_hash=None,
    rendered=False,
    with_actions=False,
    with_feeds=False,
    with_images=False,
    with_pieces=True,
    same_link=without_noise,
)


def page(token="1", text="Tea", link="more", image="a.png"):
    return (
        f"<title>Shop</title><!-- {token} --><script>t={token}</script><p>{text}</p>"
        f'<a href="{link}?_wpnonce={token}">More</a><img src="{image}?v={token}">'
    ).encode()


def content_of(body, stored=None):
    return read_page(body, replace(FIRST_VISIT, stored_hash=stored and hash_of(stored))).content


def test_only_bytes_that_differ_from_a_stored_version_get_a_fingerprint():
    assert content_of(page()).fingerprint is None
    assert content_of(page(), stored=page()).fingerprint is None
    assert content_of(page("2"), stored=page()).fingerprint


def test_a_first_version_is_compared_by_its_fingerprint_before_any_view(monkeypatch):
    monkeypatch.setattr(page_view, "view_of", None)
    now = datetime.now(UTC)
    stored = Version.of(content_of(page()), page(), now)
    fresh = Version.of(content_of(page("2"), stored=page()), page("2"), now)
    assert compare(URL, stored, fresh, Options(), without_noise).difference is Difference.NONE


@pytest.mark.parametrize("change", [{"text": "Coffee"}, {"link": "less"}, {"image": "b.png"}])
def test_the_outline_hash_ignores_noise_but_not_text_links_or_media(change):
    probe = sample_of(page("2"), "https://www.a.test/no-such-page", None, without_noise)
    assert content_of(page()).outline_hash == probe.outline_hash
    assert content_of(page(**change)).outline_hash != probe.outline_hash


@pytest.mark.parametrize(
    "own",
    [
        '<script type="application/ld+json">{"@type": "Product", "name": "%s"}</script>',
        '<meta name="description" content="%s">',
        "<label><input type=radio>%s</label>",
        "<select><option>%s</select>",
        '<a href="/buy" rel=nofollow>%s</a>',
        '<img data-src="%s.jpg">',
        '<img src="blank.gif" alt="%s">',
        '<picture><source srcset="%s.jpg"></picture>',
        '<meta property="og:image" content="%s.jpg">',
        '<div style="background: url(%s.jpg)"></div>',
        '<input value="%s">',
        '<object data="%s.pdf"></object>',
        '<div><template shadowrootmode="open"><p>%s</p></template></div>',
    ],
)
def test_a_page_with_anything_of_its_own_has_its_own_outline_hash(own):
    tea, coffee = (content_of(page() + (own % name).encode()) for name in ("tea", "coffee"))
    assert tea.outline_hash != coffee.outline_hash


def test_the_outline_hash_ignores_the_key_of_a_protected_email_address():
    link = b'<a href="/cdn-cgi/l/email-protection#%s">Write to us</a>'
    first, second = (content_of(page() + link % key) for key in (b"1f7e", b"a2c3"))
    assert first.outline_hash == second.outline_hash


@pytest.mark.parametrize(
    ("canonical", "is_a_variant"),
    [(URL, False), ("http://a.test/shop", True), ("https://original.test/shop/page", False)],
)
def test_a_page_is_a_variant_only_of_a_page_on_its_own_site(canonical, is_a_variant):
    body = f'<link rel="canonical" href="{canonical}"><p>Tea</p>'.encode()
    assert read_page(body, FIRST_VISIT).pieces == (["Tea"] if is_a_variant else [])
