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
    [("naïve", "cp1252"), ("£5", "cp1252"), ("é<meta", "cp1252"), ("<p>é", "utf-16-be")],
)
def test_a_page_that_declares_no_charset_is_read(page, charset):
    assert as_utf8(page.encode(charset), "text/html") == (page.encode(), charset)
