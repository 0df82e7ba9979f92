"""One HTTP/1.1 connection, and the reply that it is receiving."""

import asyncio
import ssl
from collections.abc import Callable
from typing import Self, cast

from crawlerproj.net.http.failures import BadResponse, StaleConnection, failure_to_connect
from crawlerproj.net.http.framing import Framing
from crawlerproj.net.http.heads import Head

_MOST_UNREAD_BYTES = 256 * 1024


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.closed = False
        self.peer: tuple[str, ...] | None = None  # The address comes first.
        self.unread: list[bytes] = []
        self._unread_bytes = 0
        self._paused = self._answered = False
        self._early = b""
        self._framing: Framing | None = None
        self._failure: Exception | None = None
        self._waiter: asyncio.Future[None] | None = None

    async def send(
        self, request: bytes, keep: Callable[[Self], object], *, bodiless: bool = False
    ) -> "Reply":
        """Send a request, and return the reply once its head has arrived.

        When the reply is released, `keep` receives the connection if it can be reused.
        """
        framing = self._framing = Framing(bodiless=bodiless)
        try:
            if not self.closed:
                self.transport.write(request)
            if self._early:
                self._take_early(framing)
            while framing.head is None and not self.closed:
                await self.wait_for_data()
            if framing.head is None:
                kind = StaleConnection if self._answered else BadResponse
                raise self._failure or kind("the server hung up without an answer")
        except BaseException:
            self.close()
            raise
        self._answered = True
        return Reply(self, framing.head, framing, lambda: keep(self))

    def wait_for_data(self) -> asyncio.Future[None]:
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def take_unread(self) -> bytes:
        piece = b"".join(self.unread)
        self.unread.clear()
        self._unread_bytes = 0
        if self._paused and not self.closed:
            self._paused = False
            self.transport.resume_reading()
        return piece

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.transport.abort()  # An orderly TLS shutdown would wait for the server.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.peer = transport.get_extra_info("peername")
        # uvloop's TLS layer drops its buffered data when the server hangs up without close_notify.
        # With these limits it does not look for the hang-up while it has data buffered.
        if set_limits := getattr(transport, "set_read_buffer_limits", None):
            set_limits(high=1, low=0)

    def data_received(self, data: bytes) -> None:
        framing = self._framing
        if framing is None and len(self._early) < _MOST_UNREAD_BYTES:
            self._early += data
            return
        if framing is None or framing.ending:  # No request is waiting for these bytes.
            self.close()
            return
        try:
            piece = framing.feed(data)
        except BadResponse as failure:
            self._failure = failure.with_traceback(None)
            self.close()
        else:
            if piece:
                self.unread.append(piece)
                self._unread_bytes += len(piece)
            if self._unread_bytes > _MOST_UNREAD_BYTES and not self._paused:
                self._paused = True
                self.transport.pause_reading()
        self._wake()

    def eof_received(self) -> None:
        self._hung_up(cleanly=True)

    def connection_lost(self, exc: Exception | None) -> None:
        # In TLS 1.3, a server's refusal of the handshake may come after the client's side is done.
        if isinstance(exc, ssl.SSLError) and "ALERT" in str(exc) and not self._answered:
            self._failure = failure_to_connect(exc)
        self._hung_up(cleanly=exc is None)

    def _take_early(self, framing: Framing) -> None:
        """Parse bytes that arrived before the request was sent.

        An overloaded server may send a 503 as soon as it accepts the connection.
        """
        early, self._early = self._early, b""
        self.data_received(early)
        if self.closed or framing.ending:
            self.close()
            framing.hung_up(cleanly=False)

    def _hung_up(self, *, cleanly: bool) -> None:
        self.closed = True
        if self._framing:
            self._framing.hung_up(cleanly=cleanly)
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class Reply:
    """A response whose body is read in pieces.

    A truncated body ends like any other, so the reader must check `framing.ending`.
    """

    def __init__(
        self, connection: Connection, head: Head, framing: Framing, keep: Callable[[], object]
    ) -> None:
        self.head = head
        self.status = head.status
        self.framing = framing
        self.peer = connection.peer
        self._connection: Connection | None = connection
        self._keep = keep

    @property
    def exhausted(self) -> bool:
        return not self._connection or bool(self.framing.ending and not self._connection.unread)

    async def read(self) -> bytes:
        """Return the next piece of the body, or b"" at its end."""
        if (connection := self._connection) is None:
            return b""
        while not (connection.unread or self.framing.ending):
            await connection.wait_for_data()
        return connection.take_unread()

    def release(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            if not self.framing.connection_is_reusable:
                connection.close()
            connection.take_unread()
            if not connection.closed:
                self._keep()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
