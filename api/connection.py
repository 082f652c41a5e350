"""One client's HTTP connection, with the bounds on size and time that uvicorn does not set."""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from ..ops.monitoring.monitor import CLIENT_PATIENCE_S, MAX_HEAD_BYTES
from .errors import failure


class BoundedConnection(HttpToolsProtocol):
    """Refuses long headers, and drops a client that is slow to send a request or take a reply.

    The time that a route takes to answer, as in a long poll, does not count against the client.
    """

    _head_bytes = 0  # since the parser last got anywhere, so that a body's trailers count too
    _unsent_bytes = 0  # at the last check

    def connection_made(self, transport: asyncio.Transport) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        super().connection_made(transport)
        self._waiting_since_s = self.loop.time()
        self._check_progress()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._head_bytes
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._head_bytes >= MAX_HEAD_BYTES:
                self._refuse_head()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._waiting_since_s = self.loop.time()
        super().on_response_complete()

    def _refuse_head(self) -> None:
        status = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
        message = f"a request's line and headers have at most {MAX_HEAD_BYTES:,} bytes"
        reply = failure(status, "too_large", message, headers={"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        self.transport.close()

    def _check_progress(self) -> None:
        """Drops the connection if the client has made no progress for `CLIENT_PATIENCE_S`.

        It runs a few times in that period, which costs less than a timer for each request.
        """
        unsent, cycle = self.transport.get_write_buffer_size(), self.cycle
        is_answering = (
            cycle and not cycle.response_complete and (self.pipeline or not cycle.more_body)
        )
        if unsent != self._unsent_bytes or (is_answering and not unsent):
            self._waiting_since_s, self._unsent_bytes = self.loop.time(), unsent
        self._next_check = self.loop.call_later(CLIENT_PATIENCE_S / 4, self._check_progress)
        if self.loop.time() - self._waiting_since_s >= CLIENT_PATIENCE_S:
            self.transport.abort()  # `close` would wait for the client to take what is unsent
