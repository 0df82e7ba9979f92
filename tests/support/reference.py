"""Writes the tables of docs/configuration.md from the models that declare their rows."""

import re

from crawlerproj.cli.parser import flag
from crawlerproj.core.model.crawler import FLAGS
from crawlerproj.core.model.operator_settings import Settings
from tests.support.cli import ROOT

REFERENCE = ROOT / "docs" / "configuration.md"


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


if __name__ == "__main__":
    REFERENCE.write_text(with_fresh_tables(REFERENCE.read_text()))
