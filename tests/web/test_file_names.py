import pytest

from crawlerproj.web.file_names import file_name_of


@pytest.mark.parametrize(
    ("path", "type", "name"),
    [
        ("/", "text/html", "index.html"),
        ("/stores/berlin/?a=b", "text/html", "berlin.html"),
        ("/get.php", "application/pdf", "get.php.pdf"),
        ("/Photo.JPEG", "image/jpeg", "Photo.JPEG"),
        ("/run.bat", "text/plain", "run.bat.txt"),
        ("/%D0%B4%E2%80%AE%22%0D%2F..", "text/html", "д____.html"),
        ("/a", "application/x-unknown", "a.bin"),
    ],
)
def test_an_original_is_named_safely_in_its_own_script(path, type, name):
    assert file_name_of("http://a.test" + path, type) == name
