"""Redis and MongoDB keep a task's trap state or its alt text in one string, named `trail`."""

from urllib.parse import quote, unquote


def encode_trail(trap_state: str, alt: str | None) -> str:
    """Return a string without spaces. A trap state starts with a digit, never with a dot."""
    return f".{quote(alt)}" if alt else trap_state


def decode_trail(trail: str) -> tuple[str, str | None]:
    """Return the trap state and the alt text."""
    return ("", unquote(trail[1:]) or None) if trail.startswith(".") else (trail, None)
