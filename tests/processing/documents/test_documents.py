import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict

import bson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from crawlerproj.core.extract.media_types import sniffed_type
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.documents import DocumentReader, can_read
from tests.support import document_files as files
from tests.support.cli import ROOT
from tests.support.document_files import links, paragraphs, zipped
from tests.support.servers import has_ended, wait_until

SAMPLES = ROOT.parent / "shared/public-data/documents"
PDF, WORD, PNG, SVG = "application/pdf", "application/msword", "image/png", "image/svg+xml"
SCAN = files.saved(files.sign("Harbour closed"), "PDF", resolution=200)
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")

OFFICE = {
    "pdf": (files.pdf("Quarterly report"), "Quarterly report"),
    "docx": (
        zipped({
            "word/document.xml": "<d><p><t>Sp</t><t>lit</t><instrText>PAGE</instrText><Choice>"
            "<p><t>Box</t></p></Choice><Fallback><p><t>Box</t></p></Fallback></p></d>",
            "word/footnotes.xml": paragraphs("Note"),
            "word/header1.xml": paragraphs("Head"),
            "docProps/core.xml": "<r/>",
        }),
        "Split\nBox\nNote\nHead",
    ),
    "pptx": (
        zipped({
            "ppt/presentation.xml": '<p><sldId r:id="b"/><sldId r:id="a"/></p>',
            "ppt/_rels/presentation.xml.rels": links(a="slides/1.xml", b="/ppt/slides/2.xml"),
            "ppt/slides/1.xml": paragraphs("Last"),
            "ppt/slides/2.xml": paragraphs("First"),
            "ppt/slides/_rels/2.xml.rels": links(notesSlide="../notes.xml"),
            "ppt/notes.xml": paragraphs("Smile"),
        }),
        "First\nSmile\nLast",
    ),
    "sparse xlsx": (
        zipped({
            "xl/workbook.xml": "<w/>",
            "xl/sharedStrings.xml": "<s><si><t>Due_x0000__xD800_</t></si></s>",
            "xl/styles.xml": '<s><cellXfs><xf/><xf numFmtId="14"/></cellXfs></s>',
            "xl/worksheets/sheet1.xml": '<s><row><c r="A1" t="s"><v>0</v></c><c s="1"><v>45000</v>'
            '</c></row><row><c r="XFD1048576"><f>A1</f><v>0.30000000000000004</v></c></row></s>',
        }),
        "Due\ufffd\t2023-03-15\n0.3",
    ),
    "odt": (
        zipped({
            "content.xml": "<d><text><h>Head</h><p>One<s/>two</p></text></d>",
            "styles.xml": "<d><footer><p>Foot</p></footer></d>",
        }),
        "Head\nOne two\nFoot",
    ),
    "sparse ods": (
        zipped({
            "content.xml": '<spreadsheet><table-row number-rows-repeated="999999999"><p>a</p>'
            "<p>b</p></table-row><table-row><p>c</p></table-row></spreadsheet>"
        }),
        "a\tb\nc",
    ),
    "doc": (files.doc("Café \x13HYPERLINK x\x14link\x15\r", "尾崎\x07"), "Café link\n尾崎"),
    "ppt": (files.ppt("Outline", stale="Deleted", box="Box"), "Outline\nBox"),
    "xls": (files.xls({(0, 0): 1, (0, 9): 2.5, (900, 3): 3}), "Sums\n1\t2.5\n3"),
    "rtf": (rb"{\rtf1\ansi Caf\'e9\par \u-10179?\u-8704?}", "Café\n😀"),
}  # fmt: skip
LAUGHS = '<!DOCTYPE r [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>'
FAULTY = {
    "empty": (b"", PDF, "broken"),
    "torn pdf": (files.pdf("Torn")[:90], PDF, "broken"),
    "torn zip": (files.docx("Torn")[:60], WORD, "broken"),
    "no image": (b"<html>", PNG, "broken"),
    "locked pdf": (files.pdf("Secret", "/Encrypt 6 0 R/ID[(a)(a)]"), PDF, "encrypted"),
    "locked doc": (files.doc("a", "b", flags=0x100), WORD, "encrypted"),
    "locked docx": (files.ole({"EncryptedPackage": b""}), WORD, "encrypted"),
    "locked odt": (
        zipped({"content.xml": "?", "META-INF/manifest.xml": "<encryption-data/>"}),
        WORD,
        "encrypted",
    ),
    "zip bomb": (zipped({"word/document.xml": b" " * 9_000_000}), WORD, "too_large"),
    "entity bomb": (f"{LAUGHS}<svg>&b;</svg>".encode(), SVG, "too_large"),
    "wide entity bomb": (
        b'<!DOCTYPE r [<!ENTITY a "%s">]><svg>%s</svg>' % (b"x" * 200, b"&a;" * 9000),
        SVG,
        "too_large",
    ),
    "rare image": (b"\0\0\0\x18ftypheic", "image/heic", "unsupported"),
    "video": (b"", "video/mp4", "unsupported"),
}


def new_reader(**changes):
    limits = {"seconds": 30, "memory_bytes": 400 << 20, "ocr": True, "ocr_languages": "eng"}
    return closing(DocumentReader(**limits | changes))


@pytest.fixture(scope="module")
def reader():
    with new_reader() as reader:
        yield reader


@pytest.fixture
def tesseract(tmp_path, monkeypatch):
    """Puts a shell script in Tesseract's place."""

    def install(script):
        (tmp_path / "tesseract").write_text(f"#!/bin/sh\ncd {tmp_path}\n{script}\n")
        (tmp_path / "tesseract").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return install


def announced(path):
    """The processes whose ids a script writes to `path`."""
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"), "ids are written", 20)
    return [int(pid) for pid in path.read_text().split()]


@pytest.mark.parametrize("name", OFFICE)
def test_text_is_read_whatever_office_type_is_declared(reader, name):
    body, text = OFFICE[name]
    document = reader.read(body, WORD)
    assert (document.text, document.problem) == (text, None)
    assert document.facts["format"] == name.split()[-1].upper()


def test_title_and_facts(reader):
    document = reader.read(files.pdf("Words"), PDF)
    assert document.title == "Annual"
    assert document.facts == {"format": "PDF", "pages": 1, "created": "2020-01-02T03:04:05+01:00"}
    properties = "<r><dc:title>A\n plan</dc:title><dc:creator>Ann</dc:creator></r>"
    parts = {"word/document.xml": paragraphs("Words"), "docProps/core.xml": properties}
    document = reader.read(zipped(parts), WORD)
    assert (document.title, document.facts["author"]) == ("A plan", "Ann")
    document = reader.read(zipped(parts | {"docProps/core.xml": "<torn"}), WORD)
    assert (document.text, document.problem.reason) == ("Words", "broken")


@pytest.mark.parametrize(
    ("title", "heading", "expected"),
    [
        ("Microsoft Word - hire_v3.docx", "Winter hire", "Winter hire"),
        ("layout_final.indd", "Winter hire", "Winter hire"),
        ("Untitled-1", None, None),
        ("Microsoft Word for beginners", "Chapter one", "Microsoft Word for beginners"),
    ],
)
def test_a_title_that_a_program_made_up_gives_way_to_the_heading(reader, title, heading, expected):
    body = files.pdf("Sledges must be returned dry.", title=title, heading=heading)
    assert reader.read(body, PDF).title == expected


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs ../shared/public-data/documents")
def test_public_samples(reader):
    expected = json.loads((SAMPLES / "expected_text.json").read_text())
    expected["testOCR.pdf"] = ["Happy New Year 2003"] if shutil.which("tesseract") else []
    for name, phrases in expected.items():
        body = (SAMPLES / name).read_bytes()
        media_type = sniffed_type(None, body)
        assert can_read(media_type)
        document = reader.read(body, media_type)
        assert [phrase for phrase in phrases if phrase not in document.text] == [], name
        if name.startswith("testWORD."):
            assert document.title == "Sample Word Document"


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_file_gets_its_reason(reader, name):
    body, media_type, reason = FAULTY[name]
    assert reader.read(body, media_type).problem.reason == reason


@settings(max_examples=150)
@given(st.sampled_from(sorted(OFFICE)), st.lists(st.tuples(st.integers(0), st.integers(0, 255))))
def test_any_damage_gives_a_document_that_can_be_stored(reader, name, changes):
    body = bytearray(OFFICE[name][0])
    for at, value in changes:
        body[at % len(body)] = value
    document = reader.read(bytes(body), WORD)
    assert bson.encode(asdict(document))
    assert "\0" not in document.text
    assert document.problem or document.facts["format"]


def test_long_text_is_cut_and_kept(reader):
    document = reader.read(files.docx(*(f"{n:x>999}" for n in range(1100))), WORD)
    assert (len(document.text), document.problem.reason) == (999_999, "truncated")


def test_image_facts(reader):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Acme\0"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FNumber: 2.5}
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 0.0)}
    photo = reader.read(files.saved(Image.new("RGB", (8, 6)), "JPEG", exif=exif), "image/jpeg")
    fields = {"Make": "Acme", "FNumber": 2.5, "GPSLatitude": -33.5}
    assert photo.facts == {"format": "JPEG", "width": 8, "height": 6, "exif": fields}
    svg = b'<svg viewBox="0 0 40 30"><title>Map</title><style>a{}</style><text>North</text></svg>'
    drawing = reader.read(svg, SVG)
    assert (drawing.title, drawing.text, drawing.facts["width"]) == ("Map", "Map\nNorth", 40)


@needs_tesseract
def test_ocr(reader):
    clear = files.saved(files.sign("Ferry times", "RGBA", (0, 0, 0, 0)), "PNG")
    assert reader.read(clear, PNG).text == "Ferry times"
    assert reader.read(SCAN, PDF).text == "Harbour closed"
    bomb = reader.read(files.png_claiming(90_000, 90_000), PNG)
    assert (bomb.facts["width"], bomb.problem.reason) == (90_000, "too_large")
    with new_reader(ocr_languages="xyz") as foreign:
        assert foreign.read(SCAN, PDF).problem.detail == "Install Tesseract's data for xyz."


@pytest.mark.parametrize(("ocr", "advice"), [(True, "Install Tesseract"), (False, "turned off")])
def test_a_scan_without_ocr_says_what_is_missing(monkeypatch, tmp_path, ocr, advice):
    monkeypatch.setenv("PATH", str(tmp_path))
    with new_reader(ocr=ocr) as reader:
        problem = reader.read(SCAN, PDF).problem
        assert problem.reason == "needs_ocr"
        assert advice in problem.detail
        assert reader.read(files.pdf(""), PDF).problem is None


def test_ocr_has_a_page_cap_and_no_secrets(tesseract, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    tesseract('echo "page$AWS_SECRET_ACCESS_KEY"')
    page = files.sign("")
    with new_reader(seconds=12) as reader:
        document = reader.read(
            files.saved(page, "PDF", append_images=[page] * 2, save_all=True), PDF
        )
    assert (document.text, document.problem.reason) == ("page\npage", "truncated")


def test_a_file_over_a_limit_costs_only_itself(tesseract, tmp_path):
    tesseract("echo $$ $PPID > pids; kill -STOP $PPID; exec sleep 60")
    with new_reader(seconds=1.5, memory_bytes=120 << 20) as reader:
        assert reader.read(SCAN, PDF).problem.reason == "timeout"
        wait_until(lambda: all(map(has_ended, announced(tmp_path / "pids"))), "all end", 20)
        assert reader.read(files.docx("Next"), WORD).text == "Next"
        if sys.platform == "linux":
            corners = files.xls({(0, 0): 1, (65_535, 255): 2})
            assert reader.read(corners, WORD).problem.reason == "too_large"


def test_only_a_repeated_crash_is_blamed_on_the_file(tesseract):
    tesseract(
        "echo >> runs; case $(($(wc -l < runs))) in "
        "1) kill -KILL $PPID;; 2) echo $PPID;; *) kill -SEGV $PPID;; esac"
    )
    with new_reader() as reader:
        assert reader.read(SCAN, PDF).text.isdigit()
        assert reader.read(SCAN, PDF).problem.reason == "broken"


def test_a_child_that_cannot_start_is_our_fault(monkeypatch, tmp_path):
    (tmp_path / "olefile.py").write_text("raise ImportError('no olefile')")
    monkeypatch.syspath_prepend(tmp_path)
    with new_reader() as reader:
        with pytest.raises(Unavailable, match="no olefile"):
            reader.read(SCAN, PDF)
        monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
        with pytest.raises(Unavailable, match="gone"):
            reader.read(SCAN, PDF)


def test_closing_ends_a_read(tesseract, tmp_path):
    tesseract("echo $$ > pids; exec sleep 60")
    with ThreadPoolExecutor(1) as pool, new_reader() as reader:
        reading = pool.submit(reader.read, SCAN, PDF)
        announced(tmp_path / "pids")
    assert isinstance(reading.exception(), Unavailable)


def test_from_an_egg_the_child_outlives_ctrl_c_but_not_its_parent(tesseract, tmp_path):
    tesseract("echo $$ $PPID > pids; exec sleep 60")
    sources = (ROOT / "crawlerproj").rglob("*.py")
    egg = tmp_path / "project.egg"
    egg.write_bytes(zipped({str(path.relative_to(ROOT)): path.read_bytes() for path in sources}))
    program = f"""
import signal, sys
sys.path.insert(0, {str(egg)!r})
from crawlerproj.processing import documents
assert ".egg" in documents.__file__
assert not {{"PIL", "olefile", "pypdfium2", "python_calamine"}} & set(sys.modules)
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
reader = documents.DocumentReader(seconds=50, memory_bytes=1 << 30, ocr=True, ocr_languages="eng")
reader.read({SCAN!r}, "application/pdf")
"""
    command = [sys.executable, "-I", "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            pids = announced(tmp_path / "pids")
            os.killpg(parent.pid, signal.SIGINT)
            assert parent.stdout.readline() == b"interrupted\n"
            assert not any(map(has_ended, pids))
        finally:
            parent.kill()
    wait_until(lambda: all(map(has_ended, pids)), "all end", 20)
