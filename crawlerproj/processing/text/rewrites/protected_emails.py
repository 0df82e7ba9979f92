"""Decodes the email addresses that Cloudflare hides from programs that run no scripts."""

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import attribute, replace

PATH = "/cdn-cgi/l/email-protection"
SELECTOR = f"[data-cfemail], a[href*='{PATH}']"


def decode_email(node: LexborNode) -> None:
    if address := _decoded(attribute(node, "data-cfemail")):
        replace(node, address)
    elif PATH in (href := attribute(node, "href")):
        address = _decoded(href.partition("#")[2])
        node.attrs["href"] = f"mailto:{address}"
        label = node.first_child
        if address and label and (label.text_content or "").split() == ["[email", "protected]"]:
            replace(label, address.partition("?")[0])


def _decoded(digits: str) -> str:
    """Return the address. The first byte is a key, which is combined with each of the others."""
    try:
        key, *rest = bytes.fromhex(digits)
        return bytes(byte ^ key for byte in rest).decode()
    except ValueError:
        return ""
