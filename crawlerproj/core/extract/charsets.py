"""Turns a page's bytes into UTF-8, as a browser decodes them."""

from w3lib.encoding import html_to_unicode

# w3lib guesses an undeclared charset partly from the domain. This one makes a page with few
# telling bytes windows-1252 on every site, and the same bytes then always give the same text.
_WESTERN_DOMAIN = "https://example.uk/"


def as_utf8(body: bytes, content_type: str | None) -> tuple[bytes, str]:
    """Return the page in UTF-8, and the charset that it came in."""
    if body[-5:].lower() == b"<meta":  # w3lib panics on a page that ends like this.
        body += b" "
    charset, text = html_to_unicode(content_type, body, url=_WESTERN_DOMAIN)
    return text.encode(), charset
