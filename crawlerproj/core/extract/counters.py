"""Finds the numbers on a page that move by themselves: counters, ages and timings.

Each must stand alone as a label. In a sentence, the same number is part of what the author says.
"""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

_NAMED_COUNTERS = (
    ".views, .hits, .visits, [class*=view-count], [class*=views-count], [class*=viewcount i], "
    "[class*=post-views], [class*=hit-count], [class*=visitor-count], [id*=visitor-count], "
    "[class*=like-count], [class*=share-count]"
)
_COUNTDOWNS = "[class*=countdown], [id*=countdown]"
_EYE_ICONS = ".fa-eye, .bi-eye, .icon-eye, .glyphicon-eye-open"
_LONGEST_LINE = 120
_LONGEST_LABEL = 60
_MOST_ELEMENTS_IN_A_LABEL = 20
_MOST_WORDS_BEFORE_AN_AGE = 6

_NUMBER = r"\d(?>[,.' ]?\d)*+(?:[km]\b)?"
_VIEWS = (
    r"views?|hits|reads|aufrufe|zugriffe|vues|vistas|visualizaciones|visualizzazioni"
    r"|visualizações|weergaven|wyświetle\w+|просмотр\w*|(?:阅读|浏览|閲覧)(?:次数|数|量)?"
)
_SOLD_BY_NUMBER = r"page ?views?|visits|visitors|downloads|besucher|visites|visiteurs|visitas"
_COUNTED = rf"(?:{_VIEWS}|{_SOLD_BY_NUMBER}|likes?|comments?)"
_PEOPLE = r"(?:users?|guests?|members?|visitors?|people|persons?|others|customers)"
_COUNTER = (
    # A round number of downloads or visits is more often what a plan allows.
    rf"(?!(?:[\d,.]*00|\d+[km]) (?:{_SOLD_BY_NUMBER})){_NUMBER} ?次?{_COUNTED}(?: today)?"
    rf"|(?:total |post )?{_COUNTED} ?[:\uff1a(] ?{_NUMBER}|(?:{_VIEWS}) {_NUMBER}"
    rf"|(?:this \w+ (?:has been|was) )?(?:viewed|read|visited|accessed|seen) {_NUMBER} times?"
    rf"|(?:you are )?visitor (?:number |no\.? ?|#)?{_NUMBER}"
    rf"|(?:(?:in total )?there (?:are|is) |we have )?(?:currently )?{_NUMBER} (?:other )?{_PEOPLE}"
    rf"(?: and (?:\d+|no|one) {_PEOPLE})? (?:are |is )?(?:currently )?"
    r"(?:online|viewing|watching|looking at)(?: this(?: \w+)?)?(?: right)?(?: now)?"
    rf"|{_PEOPLE} online ?: ?{_NUMBER}"
)
_LABEL = re.compile(rf"[^\w$€£¥]*+(?:(?:{_COUNTER})\W*+)+", re.IGNORECASE)
_SEPARATOR = re.compile(r"(\t|[|·•]| [-/\u2013\u2014] |, (?=\d))")

_UNIT = (
    r"(?:[smhd]|secs?|se[ck]ond\w*|sekunden?|segundos?|mins?|minu+t\w*|hours?|hrs?|days?|weeks?"
    r"|months?|stunden?|tag(?:en?)?|wochen?|monat(?:en)?|heures?|jours?|semaines?|mois|horas?"
    r"|d[ií]as?|semanas?|mes(?:es|[ei])?|or[ae]|giorn[oi]|settiman[ae]|uur|dag(?:en)?|week|weken"
    r"|maand(?:en)?|секунд\w?|минут\w?|час\w{0,2}|день|дн\w{1,2}|недел\w|месяц\w{0,2})\b"
)
_DURATION = rf"(?:\d+ ?|an? ){_UNIT}(?:,? (?:and )?\d+ ?{_UNIT}){{0,3}}"
_AGE = re.compile(
    rf"\b(?:about )?{_DURATION} (?:ago|fa|geleden|atrás|назад)\b|\bjust now\b"
    rf"|\b(?:vor|il y a|hace|há) {_DURATION}|(?<!\d)\d+ ?(?:秒|分钟?|時間|小时|日|天|週間|周)前"
    r"|(?:(?<=posted )|(?<=updated )|(?<=published ))(?:today|yesterday)\b",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"\b(?:over|than|least|most|to|under|nur|als|bis)\s*$", re.IGNORECASE)
# A sentence goes on in lower case or without a space, while a byline goes on with a name.
_SENTENCE_GOES_ON = re.compile(
    r"[^\W\d]|,? (?!(?:by|in|von|par|por|da|door)\b)[a-zà-ÿ\u0430-\u044f]"
)
_TIMING = re.compile(
    r"(?:(?:this )?page (?:was )?(?:created|loaded)|(?:(?:this )?page (?:was )?)?"
    r"(?:generated|rendered|served|processed)) (?:in (?:\d+[.,]\d\d+ ?[sm]|\d+ ?ms)"
    r"|(?:at|on)\b.*\d:\d\d:\d\d).*",
    re.IGNORECASE,
)
_COPYRIGHT = re.compile(r"(?:©|\(c\)|copyright)[ ©]*(?:\d{4} ?[-\u2013] ?)?\d{4}", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(_NUMBER, re.IGNORECASE)
_ONE_NUMBER = re.compile(rf"[^\d$€£¥]*+{_NUMBER}[^\d$€£¥]*+", re.IGNORECASE)
_TIME_LEFT = re.compile(rf"\D*?(?:\d+ ?(?:{_UNIT}|:)\W*+)+\d*+(?: left| remaining)?|[\d\W]+", re.I)
_VIEWS_HEADING = re.compile(rf"(?:{_VIEWS}):?", re.IGNORECASE)


def without_counters(line: str) -> str:
    if len(line) > _LONGEST_LINE:
        return line
    parts = _SEPARATOR.split(_COPYRIGHT.sub("#", _AGE.sub(_mask_age, line)))
    for n, part in enumerate(parts):
        if _TIMING.match(part.strip()):
            parts[n:] = ["#"]
            break
    return "".join("#" if _LABEL.fullmatch(part) else part for part in parts)


def detach_counters(body: LexborNode) -> None:
    """Take out the elements whose markup shows that they hold only a counter."""
    found = [node for node in body.css(_NAMED_COUNTERS) if _says(node, _ONE_NUMBER)]
    found += [node for node in body.css(_COUNTDOWNS) if _says(node, _TIME_LEFT)]
    found += [node for node in body.css("span, a, small") if _is_a_label(node)]
    numbers = [icon.parent for icon in body.css(_EYE_ICONS)] + list(_cells_of_views(body))
    found += [node for node in numbers if node and _says(node, _ONLY_A_NUMBER)]
    for node in found:
        node.decompose(recursive=False)


def _mask_age(age: re.Match[str]) -> str:
    before = _SEPARATOR.split(age.string[: age.start()])[-1]
    after = age.string[age.end() :]
    most_words = 2 if after.startswith(".") else _MOST_WORDS_BEFORE_AN_AGE
    if len(before.split()) > most_words or _LIMIT.search(before) or _SENTENCE_GOES_ON.match(after):
        return age[0]
    return "#"


def _says(node: LexborNode, pattern: re.Pattern[str]) -> bool:
    # Reading all of each large element would be slow where many are nested.
    if any(islice(node.traverse(), _MOST_ELEMENTS_IN_A_LABEL, None)):
        return False
    text = " ".join(node.text(separator=" ").split())
    return len(text) <= _LONGEST_LABEL and bool(pattern.fullmatch(text))


def _is_a_label(node: LexborNode) -> bool:
    """Tell whether an inline element is a counter that no sentence runs through."""
    if not _says(node, _LABEL):
        return False
    before, after = node.prev, node.next
    if after and not after.text().strip():
        after = after.next
    if before and not before.text().strip():
        before = before.prev
    said = before.text().strip() if before else ""
    leads_in = before and before.is_text_node and said[-1:].isalpha()
    return not (leads_in or _LIMIT.search(said[-20:]) or (after and _starts_small(after)))


def _starts_small(node: LexborNode) -> bool:
    return node.text().lstrip(" /")[:1].islower()


def _cells_of_views(body: LexborNode) -> Iterator[LexborNode]:
    """Yield the cells below or beside a heading such as "Views"."""
    for value in body.css("dt + dd"):
        term = value.prev
        while term and not term.is_element_node:
            term = term.prev
        if term and _says(term, _VIEWS_HEADING):
            yield value
    for table in body.css("table"):
        rows = [row for part in table.iter() for row in part.iter() if row.tag == "tr"]
        headings = enumerate(_cells(rows[0]) if rows else ())
        if columns := {n for n, cell in headings if _says(cell, _VIEWS_HEADING)}:
            for row in rows:
                yield from (cell for n, cell in enumerate(_cells(row)) if n in columns)


def _cells(row: LexborNode) -> Iterator[LexborNode]:
    """Yield a cell once for each column that it spans."""
    for cell in row.iter():
        span = cell.attrs.get("colspan") if cell.is_element_node else "0"
        yield from [cell] * (int(span) if span and len(span) == 1 and span.isdecimal() else 1)
