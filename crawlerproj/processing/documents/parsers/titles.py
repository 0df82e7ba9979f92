"""Recognises the titles that a program gives a document when its author gave none."""

import re

_AUTOMATIC = re.compile(
    r"(?:Microsoft (?:Office )?(?:Word|PowerPoint|Excel|Visio)|Visio) ?- ?.*"
    r"|.*\.(?:docx?|dotx?|pptx?|xlsx?|od[tps]|rtf|txt|pdf|indd|qx[dp]|pmd|cdr|psd|dvi|tex|e?ps"
    r"|tiff?|jpe?g|png|tmp)"
    r"|(?:[a-z]:\\|\\\\|file:/).*"
    r"|\(?(?:untitled(?: document| presentation| spreadsheet)?|unbenannt|sans titre|sin título"
    r"|no (?:slide )?title|unspecified|anonymous|unknown|title|do[ck]ument|slide|folie"
    r"|diapositiv[ae]|layout|book|sheet"
    r"|(?:PowerPoint[ -])?pr[eé]sentation(?: PowerPoint)?|PowerPoint-Präsentation)"
    r"[ _-]?\d{0,2}\)?"
    r"|[\W_]*+",
    re.IGNORECASE,
)


def is_automatic(title: str) -> bool:
    return bool(_AUTOMATIC.fullmatch(title))
