"""Writes the tables of the manual from the code that declares their rows."""

import re

from crawlerproj.cli.flags import flag
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import FLAGS
from crawlerproj.engine.stock_settings.situation import Mode
from crawlerproj.engine.stock_settings.table import TABLE
from tests.support.cli import ROOT

REFERENCE = ROOT / "docs" / "configuration.md"
SCRAPY_SETTINGS = ROOT / "docs" / "scrapy-settings.md"
_WHERE = {
    Mode.ALL: "",
    Mode.CRAWLS: "crawls",
    Mode.STRATEGIES: "strategies",
    Mode.WORKER: "standing workers",
    Mode.OWN | Mode.EXTENDED: "your requests",
}


def with_fresh_tables(text):
    tables = [("Option", FLAGS, flag), ("Setting", Settings.model_fields, str.upper)]
    for heading, fields, spell in tables:
        lines = [f"| {heading} | Default | Meaning |", "|---|---|---|"]
        for key, field in fields.items():
            default = "" if field.default in (None, ()) else field.default
            lines.append(f"| `{spell(key)}` | {default} | {field.description} |")
        table = "\n".join(lines) + "\n"
        text = re.sub(rf"\| {heading} \| Default .*\n(\|.*\n)*", lambda _, table=table: table, text)
    return text


def with_fresh_scrapy_table(text):
    lines = ["| Scrapy's setting | Here |", "|---|---|"]
    for row in TABLE:
        parts = [_sentence_for(case) for case in row.unobeyed]
        if all(case.case or case.modes is not Mode.ALL for case in row.unobeyed):
            parts.append("Otherwise obeyed." if parts else "Obeyed.")
        lines.append(f"| {_names_of(row)} | {' '.join([*parts, row.note]).strip()} |")
    return re.sub(r"\| Scrapy's setting .*\n(\|.*\n)*", lambda _: "\n".join(lines) + "\n", text)


def _sentence_for(case):
    where = _WHERE[case.modes] and f"for {_WHERE[case.modes]}"
    where += " and `parse_page`" * case.also_for_parse_page
    condition = ", ".join(filter(None, (case.case, where))) or "always"
    return f"**{condition[0].upper()}{condition[1:]}:** {case.instead}."


def _names_of(row):
    """Shorten the names that share a prefix. "Other" leaves out those that have another row."""
    elsewhere = [name for other in TABLE if other is not row for name in other.names]
    shown = {}
    for name in row.names:
        words = name.split("_")
        for prefix in ("_".join(words[:n]) + "_" for n in range(1, len(words))):
            here, others = (
                [n for n in names if n.startswith(prefix)] for names in (row.names, elsewhere)
            )
            if len(here) > 2 and (len(others) < 2 or (len(others) == 2 and len(here) > 3)):
                shown["other " * bool(others) + f"`{prefix}*`"] = None
                break
        else:
            shown[f"`{name}`"] = None
    return ", ".join(shown)


if __name__ == "__main__":
    SCRAPY_SETTINGS.write_text(with_fresh_scrapy_table(SCRAPY_SETTINGS.read_text()))
    REFERENCE.write_text(with_fresh_tables(REFERENCE.read_text()))
