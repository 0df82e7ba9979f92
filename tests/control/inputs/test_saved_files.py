import gzip
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.control.inputs.saved_text import decode_saved
from crawlerproj.control.inputs.toml_files import read_toml
from crawlerproj.control.inputs.url_lists import UrlList, read_url_list
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import MOST_PAGES

A, B, COMMA = "https://a.test/a", "https://b.test/b", "https://b.test/b?x=1,2"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def refusal(read, text):
    with pytest.raises(BadInput) as raised:
        read(text if isinstance(text, bytes) else text.encode())
    return str(raised.value)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_is_read_with_any_line_ending(encoding, mark):
    data = f"{mark}一覧 Café\r\nb\rc\r\r\nd\n".encode(encoding)
    assert decode_saved(data) == "一覧 Café\nb\nc\nd\n"


def test_windows_1252_is_read_even_when_appended_to_utf_8():
    assert decode_saved("é\n".encode("utf-8-sig") + "é €\x1a".encode("cp1252")) == "é\né €"


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"PK\x03\x04\x14\x00", "(xlsx)"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "(xls)"),
        (b"%PDF-1.7", "PDF"),
        (gzip.compress(b"a.test", mtime=0), "gzip"),
        (b"{\\rtf1\\ansi a.test}", "RTF"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01", "not text"),
        ("a.test".encode("utf-16")[:-1], "damaged"),
    ],
)
def test_other_files_are_named(data, what):
    assert what in refusal(decode_saved, data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_sheet_is_read(encoding, delimiter):
    sheet = f'Pages to check;\r\n;\r\nName;URL\r\nCafé; {A} \r\n;\r\nShop;"{COMMA}"\r\n'
    assert read_url_list(sheet.replace(";", delimiter).encode(encoding)) == UrlList([A, COMMA], [])


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n\n{B}\n{A}#again",
        f'# say "hi\n\xa0{A}\u200b \n  # {COMMA}\n{B}  # the shop',
        f"Pages to check, March\n\nURL\n{A}\nurl\n{B}",
        f"- {A}\n<{B}>",
        f"```\n1. {A}\n2. “{B}”\n```",
        f'"{A}",\n"{B}"',
        f'"{A}\n"{B}"',
        "a.test/a\n//b.test/b",
        f"sep=;\nname;link\nx, y;{A}\nz;{B}",
        f"{A},Café\n{B},Shop",
        f"{A};Shop, Inc;1,5\n{B};x;2",
        f"{A}\t1\n{B}\t2",
        f"Ziel;Wert\n{A};1\n{B};2",
        f"1,x,{A}\n2,{B},y",
        f"url,name\n{A},x\n{B}",
        f"#,Name,URL\n#1,x,{A}\n#2,y,{B}",
        f'note,url\n"two\n# lines, ""quoted""",{A}\n5" disk, "{B}"',
        f"Export of;https://c.test/\nName;URL\nx;{A}\nName;URL\ny;{B}",
        f"Image URL,ADDRESS\n{B}.png,{A}\n{A}.png,{B}",
        f"Link,url\n{B},{A}\n{A},{B}",
        f"Site,Page\nc.test,{A}\nd.test,{B}",
        f"Address,Page,Where\n1 High St.,index.html,{A}\nada@c.test,2,{B}",
        "ada.king,1.5,1.2.2024,a.pdf,ada@c.test,a.test/a\nx,2,3/4/24,setup.py,n/a,b.test/b",
        f"Booking.com;{A}\nNode.js;{B}",
        f"| Name | URL |\n|---|---|\n| x | {A} |\n| y | {B} |",
    ],
)
def test_the_urls_are_found(text):
    assert read_url_list(text.encode()) == UrlList([A, B], [])


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (COMMA, [COMMA]),
        (
            f'{A}\n{COMMA}\n{B},\n"{A}/1,"\n{A}/2\n{A}/3',
            [A, COMMA, B, f"{A}/1,", f"{A}/2", f"{A}/3"],
        ),
        (f"Links, March\n{A}\n{COMMA}", [A, COMMA]),
        (f"{A},b\n{B};v=1\n{B}/Paris,Texas", [f"{A},b", f"{B};v=1", f"{B}/Paris,Texas"]),
        (f"{A}?y=3,4\n{COMMA}", [f"{A}?y=3,4", COMMA]),
        (f"url\n{A},1\n{B},2", [f"{A},1", f"{B},2"]),
        (f"name,url\nx,{A}\ny,{COMMA}", [A, COMMA]),
        (f"URL;n\n{COMMA};1", [COMMA]),
        (f"{A}/my file.pdf", [f"{A}/my%20file.pdf"]),
        ("a.test,1\nb.test,2", ["https://a.test/", "https://b.test/"]),
        ("Who,Domain\nada.li,a.test", ["https://a.test/"]),
        (f"Website,Logo\na.test,{B}", ["https://a.test/"]),
        ("name,website\nx,acme.museum", ["https://acme.museum/"]),
        ("acme.museum\nlocalhost:81", ["https://acme.museum/", "http://localhost:81/"]),
    ],
)
def test_urls_stay_whole(text, urls):
    assert read_url_list(text.encode()) == UrlList(urls, [])


def test_bad_lines_are_reported_and_good_ones_kept():
    text = f"ftp://x\n{A}\n\nsoon\n1.5\nreport.pdf\n/docs\n{B} old\n{A} {B}\n{B}"
    assert read_url_list(text.encode()) == UrlList(
        [A, B],
        [
            "line 1: 'ftp://x': only http and https can be crawled, not ftp",
            "line 4: 'soon' is not a URL",
            "line 5: '1.5' is not a URL",
            "line 6: 'report.pdf' is not a URL",
            "line 7: '/docs' is a path, not a URL",
            f"line 8: '{B} old' has a space: write %20, or put # before a remark",
            f"line 9: '{A} {B}': write one URL a line, and nothing else",
        ],
    )


def test_a_bad_first_row_is_no_title():
    assert read_url_list(f"id,Product link\n1,soon\n2,{A}".encode()) == UrlList(
        [A], ["line 2: 'soon' is not a URL"]
    )


def test_bad_rows_have_the_line_numbers_of_the_file():
    text = f'sep=,\nurl,note\n{A},"a\nb"\n,later\n{COMMA},x'
    assert read_url_list(text.encode()).problems == [
        "line 5: no URL in this row",
        "line 6: too many cells: put a URL that has ',' in double quotes",
    ]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (f"Old URL,New URL\n{A},{B}", "columns 1 ('Old URL') and 2 ('New URL') hold URLs: head"),
        (f"Source,Image URL\n{A},{B}", "columns 1 ('Source') and 2 ('Image URL') hold URLs"),
        (f"x;{A};{B}", "columns 2 and 3 hold URLs"),
        (f"{A},1\n{B},2", "line 1: ',' may be part of each URL or start another column"),
        (f"{A}?n=1,Shop\n{B}?n=2,Blog", "line 1: ',' may be part of each URL"),
        (f"{A}/Paris,Texas\n{COMMA}", "line 1: ',' may be part of each URL"),
        (f"Website,Forum\na.test,{B}", "columns 1 ('Website') and 2 ('Forum') hold URLs"),
        ("", "no URL found"),
        ("size,file\n1,run.pl", "no URL found"),
        ("ada.king,1.5,setup.py\nbo.li.ma@c.test,2,a.pdf", "no URL found"),
        ("user,file\nada.king,notes.md", "no URL found"),
        (f"url,logo\nsoon,{A}", "no URL found"),
    ],
)
def test_nothing_is_guessed(text, start):
    assert refusal(read_url_list, text).startswith(start)


def test_a_list_without_urls_shows_its_first_problems():
    lines = refusal(read_url_list, "x\n" * 9).split("\n  ")
    assert lines[1:] == [f"line {n}: 'x' is not a URL" for n in range(1, 6)]


@pytest.mark.parametrize("head", ["", "url,name\n", "name,url\n"])
@pytest.mark.parametrize(
    "url",
    [
        "https://ada:s3cret@a.test/",
        "ada:s3cret@a.test",
        "ada:s3cret/x@a.test",
        "//ada:s3cret@a.test",
        "ftp://ada:s3cret s3cret@a.test",
        "https://ada:s3cret,s3cret@a.test",
        "https://ada:s3cret #x@a.test",
        "ftp://a.test/?password=s3cret",
    ],
)
def test_no_password_is_shown(head, url):
    assert "s3cret" not in refusal(read_url_list, head + url)


def test_the_limit_counts_distinct_urls():
    data = "".join(f"{A}/{n}\n" for n in range(MOST_PAGES)).encode()
    assert len(read_url_list(data + f"{A}/0".encode()).urls) == MOST_PAGES
    assert "more than 100,000 URLs" in refusal(read_url_list, data + B.encode())


def test_toml_is_read_as_notepad_saves_it():
    text = "[[crawler]]\r\nname = \"“é”\"\r\nurls_file = 'C:\\new.csv'\r\n"
    assert read_toml(text.encode("utf-16")) == {
        "crawler": [{"name": "“é”", "urls_file": "C:\\new.csv"}]
    }


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("password = “s3cret”", "line 2 (password): replace the typographic quotes"),
        ('password = "s3cret”', "line 2 (password): replace the typographic quotes"),
        ("auth = { token = s3cret }", "line 2 (auth): put text in quotes"),
        ("token = 1s3cret", "line 2 (token): put text in quotes"),
        ('token = "s3cret', "line 2 (token): a closing quote is missing"),
        ("token = 's3cret", "line 2 (token): a closing quote is missing"),
        ('urls_file = "C:\\Users\\a.csv"', "line 2 (urls_file): put text with backslashes"),
        ('urls_file = "C:\\lists\\a.csv"', "line 2 (urls_file): put text with backslashes"),
        ('urls_file = "lists\\new.csv"', "line 2 (urls_file): put text with backslashes"),
        ("images = True", "line 2 (images): write true or false, in lower case"),
        ("rate =\xa01", "line 2 (rate): replace the non-breaking"),
        ("rate = 0,5", "line 2 (rate): put text in quotes"),
        ("rate =", "line 2: a value or a closing ] is missing"),
        ("token: s3cret", "line 2: write a setting as key = value"),
        ('urls = ["a" "b"]', "line 2 (urls): a comma or the closing ]"),
        ("rate = 1\nrate = 2", "line 3 (rate): this key is set twice"),
        ("a = " + "[" * 5000, "a value is nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_toml_mistakes_come_with_their_fix_and_without_the_value(line, start):
    message = refusal(read_toml, f"[[crawler]]\n{line}\n")
    assert message.startswith(start) and "s3cret" not in message


PIECES = [*",;|\t\n\r\"'#=[]@:/\\ .\xa0\x00é1-", A, COMMA, "a.test", "url", "sep=", "http://", "a"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text()


@given(st.binary() | st.builds(str.encode, TEXTS, st.sampled_from(UNICODE)))
def test_any_bytes_are_read_or_refused(data):
    for read in (decode_saved, read_url_list, read_toml):
        with suppress(BadInput):
            read(data)
