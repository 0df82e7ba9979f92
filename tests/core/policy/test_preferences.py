import pytest

from crawlerproj.core.policy.preferences import is_a_preference, switches_a_preference

ORIGIN = "http://a.test"
SWITCHES = """/language?to=de /lang/pt-BR /a?setLang=2 /?hl=fr /set_language.php?l=de&back=/a
    /locale/change?code=de /shop?currency=EUR /?_locale=de /change-language/zh_Hans/"""
PAGES = "/de/ /languages/ /languages/python /slang?of=uk /a?language= /culture/art/film/new"


@pytest.mark.parametrize("target", SWITCHES.split() + PAGES.split())
def test_a_switch_names_a_preference_and_a_value(target):
    assert switches_a_preference(ORIGIN + target) == (target in SWITCHES.split())


@pytest.mark.parametrize(
    ("cookie", "target", "expected"),
    [
        ("NEXT_LOCALE=de; Path=/", "/a", True),
        (".AspNetCore.Culture=c%3Dde%7Cuic%3Dde", "/switch/2", True),
        ("l=de_DE", "/de/start", True),
        ("store=german", "/stores/switch?___store=german", True),
        ('view="Mobile"', "/view/mobile", True),
        ("consent=yes", "/enter?consent=yes", False),
        ("sid=ab12cd34", "/a?sid=ab12cd34", False),
        ("node=blue", "/a; lang", False),
    ],
)
def test_a_preference_is_known_by_its_name_or_by_its_url(cookie, target, expected):
    assert is_a_preference(cookie, ORIGIN + target) == expected
