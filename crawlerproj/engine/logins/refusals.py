"""The errors of a form login, with or without a browser."""

from collections.abc import Sequence

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.engine.logins.channel import LoginChannel


def refusal(
    channel: LoginChannel, status: int, before: Sequence[str], after: Sequence[str]
) -> BadInput:
    """Quote the lines of text that the site has added to its login page."""
    known = set(before)
    said = " ".join(line for line in after if line not in known)
    message = "the site refused the username or password"
    message += f" (HTTP {status})" if status >= 400 else ""
    return BadInput(f"{message}. It said: {channel.quoted(said)}" if said else message)


def no_form(status: int = 200) -> BadInput:
    answer = f" (HTTP {status})" if status >= 400 else ""
    return BadInput(f"the login page has no form with a password field{answer}")


def foreign_form(url: str) -> BadInput:
    return BadInput(
        f"the login form is sent to {origin_of(url)}, and the password goes only "
        "to the origins of the login page and the start URLs"
    )
