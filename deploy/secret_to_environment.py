"""Prints a Secrets Manager secret, a JSON object of settings, as a systemd environment file."""

import argparse
import json
import re
import sys

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings

# Without them each instance would start private servers, or make a key that no other has.
REQUIRED = ("REDIS_URL", "MONGO_URI", "SECRET_KEY")


def environment_lines(secret: str) -> list[str]:
    """Its errors quote no password or key: they go to the console."""
    settings = json.loads(secret)
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    if missing := [name for name in REQUIRED if not settings.get(name)]:
        raise ValueError(f"it lacks {' and '.join(missing)}")
    lines = []
    for name, value in settings.items():
        if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
            raise ValueError("its keys must be names of settings, in capitals")
        if type(value) not in (str, int, float) or not str(value).isprintable():
            raise ValueError(f"{name} must be a number or one line of text")
        escaped = re.sub(r'["\\`$]', r"\\\g<0>", str(value))
        lines.append(f'{name}="{escaped}"')
    Settings.load(settings)  # An instance whose workers refuse them would stay, and sit idle.
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("secret", help="its ARN or name")
    name = parser.parse_args().secret
    try:
        reply = boto3.session.Session().client("secretsmanager").get_secret_value(SecretId=name)
        print("\n".join(environment_lines(reply.get("SecretString", ""))))
    except json.JSONDecodeError:
        sys.exit(f"cannot use the secret {name}: it is not JSON")
    except (BotoCoreError, ClientError, ValueError, BadInput) as error:
        sys.exit(f"cannot use the secret {name}: {error}")


if __name__ == "__main__":
    main()
