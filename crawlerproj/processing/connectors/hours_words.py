"""Splits opening hours into days, times and the words between them."""

import re
import unicodedata
from typing import NamedTuple

HOLIDAYS = 7  # Monday is 0.
_UNITS = r"(?:uhr|uur|hrs|h|u|o'clock)\b"
_TOKEN = re.compile(
    r"(?P<always>24 ?[/x] ?7|24 ?h ?/ ?24)"
    r"|(?P<all_day>(?<![-\d])(?<!- )24[ -]?(?:hours?|hrs?|h|stunden|heures|horas|ore|uur)\b"
    r"|all day)"
    r"|(?P<daily>(?:7|seven) days(?: a week)?|every ?day|tous les jours|todos los dias"
    r"|tutti i giorni|7 ?j ?/ ?7)"
    r"|(?P<appointment>(?:by )?appointments?(?: only)?|nach vereinbarung|sur rendez-vous)"
    r"|(?P<filler>we(?: are|.re)\b|\.(?= ?-| (?:to|bis|au?|al)\b))"
    r"|(?P<holidays>(?:(?:public|bank) )?holidays?|jours feries)"
    r"|(?:12 ?)?(?P<named>noon|midday|midnight)"
    r"|(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?::00)?)?(?!\d)"
    rf"(?: ?(?P<half>[ap])(?:\.? ?m)?\b\.?| ?{_UNITS})?"
    r"|[^\W\d]+|\S"
)
_HEADING = re.compile(r"^\D*?\b(?:hours|times)\b(?: ?:)?")
_PHRASES = ("always", "all_day", "daily", "appointment", "holidays")
_ALL = tuple(range(7))
_GROUPS = {
    **dict.fromkeys(("daily", "taglich", "dagelijks"), _ALL),
    **dict.fromkeys(("weekday", "weekdays", "wochentags"), _ALL[:5]),
    **dict.fromkeys(("weekend", "weekends", "wochenende"), _ALL[5:]),
    **dict.fromkeys(("ph", "holidays", "feiertag", "feiertage", "feiertags"), (HOLIDAYS,)),
    **dict.fromkeys(("feiertagen", "festivos", "festivi", "feestdagen"), (HOLIDAYS,)),
}


class _Language(NamedTuple):
    days: str
    shortest: int  # A day's name may be cut to this many letters.
    to: str
    closed: str
    filler: str


_LANGUAGES = (
    _Language(
        "mondays tuesdays wednesdays thursdays fridays saturdays sundays", 1,
        "to till til until through thru", "closed off",
        "and on from at open opens opening close closes closing hours time times day days today "
        "our of operation available local standard zone utc gmt bst cet cest aest aedt et ct mt pt "
        "est cst mst pst edt cdt mdt pdt eastern central mountain pacific",
    ),
    _Language(
        "montags dienstags mittwochs donnerstags freitags samstags sonntags", 2,
        "bis", "geschlossen ruhetag", "und u von am an geoffnet offnungszeiten uhr heute",
    ),
    _Language(
        "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag", 2,
        "tot tm", "gesloten", "en van op open geopend openingstijden",
    ),
    _Language(
        "lundis mardis mercredis jeudis vendredis samedis dimanches", 3,
        "a au", "ferme fermee", "et du de le les ouvert horaires d ouverture",
    ),
    _Language(
        "lunes martes miercoles jueves viernes sabados domingos", 3,
        "a hasta", "cerrado", "y de desde el los las abierto horario horarios",
    ),
    _Language(
        "lunedi martedi mercoledi giovedi venerdi sabato domenica", 3,
        "a al alla alle", "chiuso", "e da dal dalle il la ore aperto orari orario di apertura",
    ),
)  # fmt: skip


class Time(NamedTuple):
    minutes: int  # These count from midnight, before am or pm is applied.
    half: str | None  # "a" or "p".
    padded: bool  # True if it is written as only a 24-hour clock would be.
    has_minutes: bool


Token = str | Time | list[int]


def tokens_of(text: str) -> tuple[list[Token], bool]:
    """Return the tokens, and whether the language uses only the 24-hour clock.

    A token is a time, a list of days, or one of "-", ",", ";", "closed", "appointment", "all_day"
    and "always". A word that is not understood raises ValueError, since it may change the meaning.
    """
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    text = re.sub("[-\u2010-\u2015\u2212~]+", "-", " ".join(text.split())).replace("t/m", "tm")
    if (heading := _HEADING.match(text)) and not re.search(r"day|closed", heading[0]):
        text = text[heading.end() :]
    matches, unknown = list(_TOKEN.finditer(text)), list[tuple[int, int, str]]()
    for language in _LANGUAGES:
        tokens = [_token(found, language) for found in matches]
        if None not in tokens:
            return [token for token in tokens if token], language is not _LANGUAGES[0]
        unknown.append((tokens.count(None), len(unknown), matches[tokens.index(None)][0]))
    raise ValueError(f"cannot be read as opening hours, because of {min(unknown)[2][:30]!r}")


def _token(found: re.Match[str], language: _Language) -> Token | None:
    """Return the token, "" for a word that says nothing, or None for an unknown one."""
    if found["filler"]:
        return ""
    if found["named"]:
        return Time(12 * 60, "a" if found["named"] == "midnight" else "p", False, True)
    if hour := found["hour"]:
        minutes, padded = int(hour) * 60 + int(found["minute"] or 0), hour[0] == "0"
        return Time(minutes, found["half"], padded or int(hour) > 12, bool(found["minute"]))
    word = found.lastgroup if found.lastgroup in _PHRASES else found[0]
    if word in _GROUPS:
        return list(_GROUPS[word])
    if word in _PHRASES or word in ("-", ";"):
        return word
    if word in language.to.split():
        return "-"
    if word in language.closed.split():
        return "closed"
    if word in language.filler.split():
        return ""
    if not word.isalnum():
        # Any other sign may stand for "closed" in a table.
        return "," if word in ",.|/&+•·" else "" if word in ":()*!'\"\u2019" else None
    word = {"weds": "wed"}.get(word, word)
    days = [day for day, name in enumerate(language.days.split()) if name.startswith(word)]
    return days if len(days) == 1 and len(word) >= language.shortest else None
