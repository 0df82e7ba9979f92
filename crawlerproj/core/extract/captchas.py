"""Finds the parts of a form that differ at each visit to keep spam out: captchas and honeypots."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.cards import size_of

_NAMED = (
    "[class*=captcha i], [id*=captcha i], img[src*=captcha i], img[alt*=captcha i], "
    "[class*=honeypot i], .gform_validation_container"
)
_HIDDEN = "[style*='display:none'], [style*='display: none'], [style*='-9999'], [style*='-5000']"
_SUM = re.compile(r"\D*\d\d? ?[-+*x\u00d7\u2212] ?\d\d? ?[=?]\W*")
_LONGEST_CAPTCHA = 200
_LONGEST_LABEL = 80


def detach_captchas(body: LexborNode) -> None:
    for form in body.css("form"):
        found = [node for node in form.css(_NAMED) if _is_one_field(node, _LONGEST_CAPTCHA)]
        found += filter(_is_a_honeypot, form.css(_HIDDEN))
        sums = [n for n in form.css("label") if _SUM.fullmatch(n.text().strip()[:_LONGEST_LABEL])]
        # A form with several sums is a quiz.
        for node in found + (sums if len(sums) == 1 else []):
            node.decompose(recursive=False)


def _is_one_field(node: LexborNode, longest: int) -> bool:
    fields = node.css("input:not([type=hidden]), select, textarea")
    return node.tag != "form" and len(fields) <= 1 and size_of(node) <= longest


def _is_a_honeypot(node: LexborNode) -> bool:
    typed_in = node.css_first("input:not([type]), input[type=text], input[type=email], textarea")
    return typed_in is not None and _is_one_field(node, _LONGEST_LABEL)
