import pytest

from crawlerproj.core.extract.charsets import as_utf8


@pytest.mark.parametrize(
    ("page", "charset"),
    [
        (f"<style>{' ' * 20_000}</style><meta charset=windows-1251>да", "cp1251"),
        ("<meta charset=x-user-defined>é", "cp1252"),
    ],
    ids=["late", "x-user-defined"],
)
def test_a_meta_tag_is_read_as_a_browser_reads_it(page, charset):
    assert as_utf8(page.encode(charset), "text/html") == (page.encode(), charset)


@pytest.mark.parametrize(
    ("page", "charset"),
    [
        ("naïve", "cp1252"),
        ("£5", "cp1252"),
        ('<?xml version="1.0"?><p>é', "utf-16-be"),
        ("<p>Привет, это наша страница о доставке", "cp1251"),  # noqa: RUF001
        ("<p>こんにちは、これは配送についてのページです", "cp932"),
    ],
)
def test_a_page_that_declares_no_charset_is_read(page, charset):
    assert as_utf8(page.encode(charset), "text/html") == (page.encode(), charset)


def test_a_page_that_ends_inside_a_meta_tag_is_read():
    assert as_utf8("é.<META".encode("cp1252"), None)[0].strip() == "é.<META".encode()
