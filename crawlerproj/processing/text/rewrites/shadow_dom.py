"""Puts declarative shadow roots in place of their hosts' children, as a browser shows them."""

from collections import defaultdict

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import attribute

_MOST_ROOTS = 5000


def attach_shadow_roots(templates: list[LexborNode]) -> bool:
    """Attach the templates that are shadow roots, and those inside them. Return whether any was."""
    pending = [template for template in templates if _is_shadow_root(template)]
    hosts: set[int] = set()
    for template in pending:
        host = template.parent
        if host and host.mem_id not in hosts and len(hosts) < _MOST_ROOTS:
            hosts.add(host.mem_id)
            for root in template.template_fragments()[:1]:
                pending += filter(_is_shadow_root, root.css("template"))
                _attach(root, host)
    return bool(hosts)


def _is_shadow_root(template: LexborNode) -> bool:
    mode = attribute(template, "shadowrootmode") or attribute(template, "shadowroot")
    return mode.lower() in ("open", "closed")


def _attach(root: LexborNode, host: LexborNode) -> None:
    assigned: defaultdict[str, list[LexborNode]] = defaultdict(list)
    for child in list(host.iter(include_text=True)):
        child.decompose(recursive=False)
        if child.is_text_node:
            assigned[""].append(child)
        elif child.is_element_node and child.tag != "template":
            assigned[attribute(child, "slot")].append(child)
    for slot in root.css("slot"):
        children = assigned.pop(attribute(slot, "name"), [])
        if not all(child.is_empty_text_node for child in children):
            for fallback in list(slot.iter(include_text=True)):
                fallback.decompose(recursive=False)
            for child in children:
                slot.insert_child(child, move=True)
    while first := root.first_child:
        host.insert_child(first, move=True)
