"""Turns a user's request into the encrypted payload of its task, and back."""

import json
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Headers

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.engine.internals import fields_of, set_fields
from crawlerproj.engine.tagged_json import TaggedJson, Unserialisable
from crawlerproj.stores.secret_encryption import cipher_for

LARGEST_REQUEST_BYTES = 1_000_000
_CLASS = "_class"


class Refused(Exception):
    """A request cannot be saved. The message names the key at fault, and never a value."""


class Payloads:
    """A payload is encrypted, because a form or a header may hold a password."""

    def __init__(self, spider: Spider, settings: Settings) -> None:
        self._values = TaggedJson(spider)
        self._cipher = cipher_for(settings)

    def pack(self, request: Request) -> bytes:
        return self._cipher.encrypt(self.as_json(request).encode())

    def unpack(self, payload: bytes) -> Request:
        fields = json.loads(self._cipher.decrypt(payload), object_hook=self._values.read)
        headers = fields.pop("headers", ())
        fields["body"] = fields.get("body", "").encode("latin-1")
        request: Request = fields.pop(_CLASS, Request)(**fields)
        if headers:
            request.headers = Headers(encoding=request.encoding)
            set_fields(request.headers, {_bytes(k): list(map(_bytes, v)) for k, v in headers})
        return request

    def as_json(self, request: Request) -> str:
        """Return the request's attributes as JSON, or raise Refused."""
        fields: dict[str, Any] = {}
        if len(request.body) > LARGEST_REQUEST_BYTES:
            raise _too_large("body")
        if type(request) is not Request:
            fields[_CLASS] = self._write("class", type(request))
        for name in request.attributes:
            if (value := getattr(request, name)) or name not in Request.attributes:
                fields[name] = self._write(name, value)
        text = json.dumps(fields, separators=(",", ":"))
        # The body counts as it is sent, and not with the escapes that it has in JSON.
        escapes = len(json.dumps(fields["body"])) - len(request.body) if request.body else 0
        if len(text) - escapes > LARGEST_REQUEST_BYTES:
            raise _too_large(_largest_part(fields))
        return text

    def without_unsaved_meta(self, request: Request) -> Request:
        """Drop the objects that middlewares have put into `meta`. They will add them again."""
        for key, value in list(request.meta.items()):
            try:
                self._write("meta", value)
            except Refused:
                del request.meta[key]
        return request

    def _write(self, name: str, value: Any) -> Any:
        if name == "headers":
            return [[_text(k), list(map(_text, v))] for k, v in fields_of(value).items()]
        try:
            return _text(value) if name == "body" else self._values.write(value)
        except Unserialisable as error:
            raise Refused(f"its {name}{error.path} {error.problem}") from None
        except RecursionError:
            raise Refused(f"its {name} contains itself, or is nested too deeply") from None


def _largest_part(fields: dict[str, Any]) -> str:
    def largest(parts: dict[str, Any]) -> str:
        return max(parts, key=lambda key: len(json.dumps(parts[key])))

    name = largest(fields)
    return f"{name}[{largest(fields[name])!r:.60}]" if name in ("meta", "cb_kwargs") else name


def _too_large(part: str) -> Refused:
    return Refused(f"its {part} takes it over the limit of {LARGEST_REQUEST_BYTES:,} bytes")


def _text(data: bytes) -> str:
    return data.decode("latin-1")


def _bytes(text: str) -> bytes:
    return text.encode("latin-1")
