"""The `bot-key` command."""

from argparse import Namespace

from crawlerproj.cli.terminal import say, show, show_json
from crawlerproj.core.model.operator_settings import full_path
from crawlerproj.net.http.bot_keys import write_new_key


def bot_key(arguments: Namespace) -> int:
    key = write_new_key(path := full_path(arguments.file))
    if arguments.json:
        show_json({"file": str(path), "keyid": key.id, "public_key": key.public_jwk})
    else:
        say(f"Wrote a private key to {path}. Set BOT_AUTH_KEYS to it, and BOT_AUTH_URL. Its id is:")
        show(key.id)
    return 0
