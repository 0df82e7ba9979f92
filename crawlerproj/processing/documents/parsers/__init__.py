"""Parses each document format. Only the child process imports this package."""

from crawlerproj.processing.documents.child_protocol import Document, Limits, Problem, Reason
from crawlerproj.processing.documents.parsers.archive import Archive
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing
from crawlerproj.processing.documents.parsers.image_files import read_image, read_svg
from crawlerproj.processing.documents.parsers.old_office import read_old_office
from crawlerproj.processing.documents.parsers.open_document import read_open_document
from crawlerproj.processing.documents.parsers.open_xml import read_open_xml
from crawlerproj.processing.documents.parsers.pdf import read_pdf
from crawlerproj.processing.documents.parsers.rtf import read_rtf


def parse(body: bytes, media_type: str, limits: Limits) -> Document:
    draft = Draft(limits)
    try:
        _read(body, media_type, draft)
    except StopParsing as stop:
        draft.problem = stop.problem
    except MemoryError:
        draft.problem = limits.out_of_memory()
    except BaseException as error:  # A panic in Rust is not an `Exception`.
        draft.problem = Problem(Reason.BROKEN, f"The file is damaged: {error!r}")
    return draft.finish()


def _read(body: bytes, media_type: str, draft: Draft) -> None:
    """Choose the parser by the file's bytes, since sites send .docx and RTF files as .doc."""
    if body.startswith(b"PK\x03\x04"):
        archive = Archive(body, draft)
        is_open_document = "content.xml" in archive or "encrypted-package" in archive
        (read_open_document if is_open_document else read_open_xml)(archive, draft)
    elif body.startswith(b"\xd0\xcf\x11\xe0"):
        read_old_office(body, draft)
    elif body[:1024].lstrip().startswith(b"{\\rtf"):
        read_rtf(body, draft)
    elif media_type.startswith("image/svg"):
        read_svg(body, draft)
    elif media_type.startswith("image/"):
        read_image(body, media_type, draft)
    elif b"%PDF-" in body[:1024]:
        read_pdf(body, draft)
    else:
        raise StopParsing(Reason.BROKEN, f"The file does not begin as {media_type} does.")
