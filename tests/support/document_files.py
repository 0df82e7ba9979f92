"""Builds the smallest files of each format."""

import io
import struct
import zipfile
import zlib

from PIL import Image, ImageDraw, ImageFont

_FREE, _END, _FAT = -1, -2, -3


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def paragraphs(*texts):
    return "<r>" + "".join(f"<w:p><w:t>{text}</w:t></w:p>" for text in texts) + "</r>"


def docx(*texts):
    return zipped({"word/document.xml": paragraphs(*texts)})


def links(**targets):
    items = (
        f'<Relationship Id="{key}" Type="x/{key}" Target="{target}"/>'
        for key, target in targets.items()
    )
    return f"<r>{''.join(items)}</r>"


def pdf(words, trailer="", *, title="Annual", heading=None):
    content = f"BT /F 12 Tf 20 50 Td ({words}) Tj ET"
    if heading:
        content = f"BT /F 18 Tf 20 75 Td ({heading}) Tj ET {content}"
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(content)}>> stream
{content}
endstream endobj
5 0 obj <</Title({title})/CreationDate(D:20200102030405+01'00')>> endobj
6 0 obj <</Filter/Standard/V 1/R 2/P -1/O({"o" * 32})/U({"u" * 32})>> endobj
trailer <</Root 1 0 R/Info 5 0 R{trailer}>>
""".encode()


def sign(words, mode="L", paper="white"):
    image = Image.new(mode, (420, 80), paper)
    ImageDraw.Draw(image).text((20, 20), words, fill="black", font=ImageFont.load_default(32))
    return image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def png_claiming(width, height):
    body = bytearray(saved(Image.new("1", (1, 1)), "PNG"))
    body[16:24] = struct.pack(">II", width, height)
    body[29:33] = struct.pack(">I", zlib.crc32(body[12:29]))
    return bytes(body)


def ole(streams):
    """Up to three streams, each padded to 4096 bytes so that none needs the mini stream."""

    def entry(name, kind, right, child, start, size):
        name = (name + "\0").encode("utf-16-le")
        fields = (name, len(name), kind, 1, _FREE, right, child, start, size)
        return struct.pack("<64sHBBiii36xiQ", *fields)

    table, directory = [_FAT, _END], entry("Root Entry", 5, _FREE, 1, _END, 0)
    for number, name in enumerate(streams, 1):
        start = len(table)
        directory += entry(name, 2, number + 1 if number < len(streams) else _FREE, -1, start, 4096)
        table += [*range(start + 1, start + 8), _END]
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9i", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, _END, 0, _END, 0, 0
    )
    return b"".join(
        [
            header.ljust(512, b"\xff"),
            struct.pack(f"<{len(table)}i", *table).ljust(512, b"\xff"),
            directory.ljust(512, b"\0"),
            *(content.ljust(4096, b"\0") for content in streams.values()),
        ]
    )


def doc(narrow, wide, flags=0):
    header = struct.pack("<HH6xH", 0xA5EC, 193, flags).ljust(1024, b"\0")
    bounds = struct.pack("<3I", 0, len(narrow), len(narrow) + len(wide))
    places = struct.pack("<2xI4xI2x", 1 << 30 | 2048, 1024 + len(narrow))
    text = narrow.encode("cp1252") + wide.encode("utf-16-le")
    return ole({"WordDocument": header + text, "0Table": b"\2\x1c\0\0\0" + bounds + places})


def ppt(outline, stale, box):
    def record(kind, content, head=0):
        return struct.pack("<HHI", head, kind, len(content)) + content

    listing = record(1011, struct.pack("<I", 2)) + record(4008, outline.encode())
    stream = record(1000, record(4080, listing, 0xF), 0xF)
    save_at = 0
    for text in (stale, box):
        slide_at = len(stream)
        stream += record(1006, record(4000, text.encode("utf-16-le")), 0xF)
        directory_at = len(stream)
        stream += record(6002, struct.pack("<3I", 2 << 20 | 1, 0, slide_at))
        save = record(4085, struct.pack("<8x3I", save_at, directory_at, 1))
        save_at = len(stream)
        stream += save
    return ole({"Current User": struct.pack("<16xI", save_at), "PowerPoint Document": stream})


def xls(numbers):
    def record(kind, content=b""):
        return struct.pack("<HH", kind, len(content)) + content

    def opening(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    book = opening(5) + record(0x85, struct.pack("<I2xBx4s", 40, 4, b"Sums")) + record(10)
    cells = (record(0x203, struct.pack("<HH2xd", *at, number)) for at, number in numbers.items())
    return ole({"Workbook": book + opening(16) + b"".join(cells) + record(10)})
