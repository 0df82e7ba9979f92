"""A real SMTP server on loopback, which keeps what it is given."""

import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Mailbox:
    """`replies` maps a recipient to the server's refusal. Other options are aiosmtpd's."""

    def __init__(self, login=None, **options):
        self.emails, self.replies = [], {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"smtp://127.0.0.1:{self.port}"
        if login:
            options["authenticator"] = lambda *given: AuthResult(
                success=tuple(given[-1]) == login, handled=False
            )
        self._options = options | {"server_hostname": "mail.test"}

    def __enter__(self):
        self._server = Controller(self, "127.0.0.1", self.port, ready_timeout=30, **self._options)
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def take(self):
        taken, self.emails = self.emails, []
        return taken

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.replies:
            envelope.rcpt_tos.append(address)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        email = message_from_bytes(envelope.content, policy=policy.default)
        assert envelope.rcpt_tos == [email["To"]]
        self.emails.append(email)
        return "250 OK"
