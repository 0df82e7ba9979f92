import pytest

from crawlerproj.core.policy.content_signals import Use
from crawlerproj.core.policy.robots_rules import RobotsRules

ALL, OURS = "User-agent: *\n", "User-agent: crawlerproj\n"


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        (ALL + "Content-Signal: search=yes, ai-train=no", []),
        (ALL + "content-signal:Search = No,AI-input=no # sorry", ["search", "ai-input"]),
        (ALL + "Content-Signal: ai-input=nope, image-search=no", []),
        ("Content-Signal: ai-input=no\n" + ALL + "Allow: /", ["ai-input"]),
        (ALL + "Content-Signal: search=yes\nUser-agent: other\nContent-Signal: search=no", []),
        (ALL + "Content-Signal: search=no\n" + OURS + "Content-Signal: ai-input=no", ["ai-input"]),
        (ALL + "Content-Signal: /shop/ search=no\nContent-Signal: /*/a$ ai-input=no", ["ai-input"]),
        (ALL + "Content-Signal: /blog/ search=yes\nContent-Signal: search=no", []),
        (ALL + "Content-Signal: search=yes\nContent-Signal: / search=no", ["search"]),
    ],
)
def test_signals_follow_groups_and_paths(text, refused):
    signals = RobotsRules(text.encode()).signals
    assert [use for use in Use if not signals.allows("https://a.test/blog/a", use)] == refused
