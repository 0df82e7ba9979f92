"""Cells, filters and the files that spreadsheets open, without servers."""

import csv
import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.control.operations.spreadsheets import LONGEST_CELL, as_csv, as_xlsx
from crawlerproj.core.model.cells import flat_cells, shown_cells
from crawlerproj.core.model.entity import SCHEMA_ORG, Entity
from crawlerproj.core.model.errors import BadInput

TEXTS = [
    *("+441134960000", "01234", "1-2", "12345678901234567890", "1e5", "TRUE", "=1+1", "{=A1}"),
    *("@SUM(A1)", "https://example.com/", " spaced ", "a\nb", "\x01", "_x0041_", "Zoë 📦"),
    "<r><t>x</t></r></is><f>1+1</f><is><r></r>",
]
ADDRESS = {"@type": "PostalAddress", "streetAddress": "1 Rue Été", "postalCode": "01234"}
IN_STOCK = "https://schema.org/InStock"
OFFER = {"@type": "Offer", "price": 39.9, "priceCurrency": "EUR", "availability": IN_STOCK}
FIELDS = {"name": "Desk", "color": "", "stock": 0, "offers": OFFER, "address": ADDRESS}
DESK = Entity("1", "Product", "https://example.com/", FIELDS, {}, SCHEMA_ORG)


def sheets_in(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


def test_text_stays_text_in_excel():
    values = [*TEXTS, 39.9, -3, 10**15 + 1, "\ud800"]
    data = b"".join(as_xlsx({"T": ["=v"]}, (("T", {"=v": value}) for value in values)))
    expected = ["=v", *TEXTS, 39.9, -3, "1000000000000001", "?"]
    assert sheets_in(data) == {"T": [[value] for value in expected]}
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet


def test_sheets_get_names_that_excel_takes_and_go_on_when_full():
    names = ["a/b:[c]", "History", "Product", "product", "x" * 40, "x" * 41, "'📦'"]
    rows = [("Product", {"n": n}) for n in range(3)]
    sheets = sheets_in(b"".join(as_xlsx({name: ["n"] for name in names}, rows, sheet_rows=3)))
    assert list(sheets) == [
        *("a_b__c_", "History (2)", "Product", "product (2)", "x" * 31, "x" * 27 + " (2)", "___"),
        "Product (3)",
    ]
    assert (sheets["Product"], sheets["Product (3)"]) == ([["n"], [0], [1]], [["n"], [2]])
    with pytest.raises(BadInput, match="16,384 columns"):
        next(as_xlsx({"wide": ["n"] * 16_385}, []))


@pytest.mark.parametrize("word", ["kettle ", "📦📦📦 "])
def test_a_long_text_is_cut_after_a_word_and_says_so(word):
    rows = [{"text": word * 9000}, {"text": "k" * LONGEST_CELL}]
    in_csv = list(csv.reader(io.StringIO(b"".join(as_csv(["text"], rows)).decode("utf-8-sig"))))
    assert sheets_in(b"".join(as_xlsx({"T": ["text"]}, (("T", r) for r in rows)))) == {"T": in_csv}
    _, (cut,), (whole,) = in_csv
    assert cut.endswith(f" {word}… [cut from {len(word) * 9000:,} characters]")
    assert len(cut.encode("utf-16-le")) <= 2 * LONGEST_CELL and whole == rows[1]["text"]


def test_nested_values_get_columns():
    assert flat_cells({"offers": [OFFER, {"price": 5}], "tags": ["a"], "gone": None}) == {
        "offers.price": [39.9, 5],
        "offers.priceCurrency": "EUR",
        "offers.availability": IN_STOCK,
        "tags": "a",
    }
    assert shown_cells(DESK) == {
        "name": "Desk",
        "stock": 0,
        "offers.price": {"amount": 39.9, "currency": "EUR"},
        "offers.availability": IN_STOCK,
        "address": ADDRESS,
    }


@pytest.mark.parametrize(
    ("keys", "matches"),
    [
        ({"q": "39.90 eur"}, True),
        ({"q": "in stock"}, True),
        ({"q": "rue ete, 01234"}, True),
        ({"q": "PostalAddress"}, False),
        ({"q": "schema"}, False),
        ({"q": ".*"}, False),
        ({"field": "name", "contains": "DES"}, True),
        ({"field": "name", "contains": "EUR"}, False),
        ({"field": "address.postalCode", "contains": "012"}, True),
        ({"field": "color", "filled": False}, True),
        ({"field": "stock", "filled": True}, True),
        ({"field": "stock", "filled": True, "q": "lamp"}, False),
        ({"type": "product", "exact_type": True}, False),
    ],
)
def test_filters_find_what_the_table_shows(keys, matches):
    assert EntityFilter(**keys).matches(DESK) is matches
