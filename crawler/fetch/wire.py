"""Sloppy HTTP, put right before aiohttp's strict parser sees it.

Browsers pass over a bad header line, and so must we: a server that sends one sends it with every answer,
robots.txt included. The head is rewritten as Chromium reads it. This leans on private parts of aiohttp,
whose version is bounded for that reason.
"""

import asyncio
import re
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

MAX_HEAD_BYTES = 256 << 10  # As in Chromium.

_START = re.compile(rb"(?:\s*+|.{1,4}?)(?=HTTP)", re.IGNORECASE | re.DOTALL)
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_STATUS_LINE = re.compile(rb"HTTP(?:/(\d)\.(\d))?\S*[ \t]*(\d*)[ \t]*([^\r\n]*)", re.IGNORECASE)
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_HEADER = re.compile(rb"[\r\n]([\w!#$%&'*+.^`|~-]++)[ \t]*+:[ \t]*+([^\r\n]*)")
# Nearly every head is like this one: plain lines, one of which gives the length.
_PLAIN_LINES = rb"(?>(?:(?!(?i:content-length|transfer-encoding|location):)[\w-]++: [ -~]*+\r(?:\n|\Z))*)"
_TIDY = re.compile(
    rb"HTTP/1\.1 \d{3} [ -~]*+\r\n%s(?i:content-length): \d{1,18}\r(?:\n|\Z)%s" % (_PLAIN_LINES, _PLAIN_LINES)
)
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+")
_CONTROLS_AS_SPACES = bytes(32 if byte < 32 or byte == 127 else byte for byte in range(256))


class StaleConnectionError(aiohttp.ClientError):
    """The server had finished with an idle connection when we used it again."""


class HandshakeError(aiohttp.ClientError):
    def __init__(self, *, answered: bool) -> None:
        self.answered = answered  # Or else the server hung up on our first message, or ignored it.


def tidy_head(head: bytes) -> bytes:
    r"""Return a head that says the same to any parser. One whose framing is ambiguous is left ambiguous.

    >>> tidy_head(b"HTTP/1.1 200\nServer : a\nno colon\nContent-Length: 5\nContent-Length: 5")
    b'HTTP/1.1 200 \r\nServer: a\r\nContent-Length: 5\r\n\r\n'
    """
    if _TIDY.fullmatch(head):
        return head + b"\n\r\n"
    status_line = _STATUS_LINE.match(head)
    assert status_line
    major, minor, status, phrase = status_line.groups(b"")
    is_modern = (major, minor) >= (b"1", b"1")
    lines = [b"HTTP/1.%d %s %s" % (is_modern, status or b"200", phrase)]
    lengths: set[int] = set()
    locations: set[bytes] = set()
    chunked = False
    for name, value in _HEADER.findall(_FOLD.sub(b" ", head)):
        match name.lower():
            case b"content-length":
                lengths.update(
                    int(each) for each in value.split(b",") if each.strip()[:19].isdigit() and len(each) < 19
                )
            case b"transfer-encoding":
                chunked |= is_modern and b"chunked" in value.lower()
            case other:
                lines.append(b"%s: %s" % (name, value))
                if other == b"location":
                    locations.add(value.strip())
    if len(locations) > 1 and status.startswith(b"3"):
        return b"two locations\r\n"  # Which the parser refuses, as Fetch says: to pick one would be a guess.
    lines += (
        [b"Transfer-Encoding: chunked"] if chunked else [b"Content-Length: %d" % each for each in lengths]
    )
    return b"\r\n".join([line.translate(_CONTROLS_AS_SPACES) for line in lines]) + b"\r\n\r\n"


class _Chunks:
    r"""Ends each line of a chunked body's framing with CR LF, where the server sent only LF.

    >>> _Chunks().tidy(b"2\na\n\n0\n\n")
    b'2\r\na\n\r\n0\r\n\r\n'
    """

    def __init__(self) -> None:
        self._left = 0  # Bytes of the chunk's data.
        self._line = b""  # The start of the line under way.
        self._after_cr = self._after_last = False

    def tidy(self, data: bytes) -> bytes:
        pieces, start = [], 0
        while start < len(data):
            if self._left:
                piece = data[start : start + self._left]
                self._left -= len(piece)
                pieces.append(piece)
            else:
                piece = data[start : data.find(b"\n", start) + 1 or len(data)]
                pieces.append(self._tidy_line(piece))
            start += len(piece)
        return b"".join(pieces)

    def _tidy_line(self, piece: bytes) -> bytes:
        """Take a line, or as much of one as has arrived."""
        text = piece.removesuffix(b"\n")
        self._line = (self._line + text)[:64]
        self._after_cr = text.endswith(b"\r") if text else self._after_cr
        if text == piece:
            return piece
        if not self._after_last and (size := _CHUNK_SIZE.match(self._line)):
            self._left = int(size[0], 16)
            self._after_last = not self._left
        ending = b"\n" if self._after_cr else b"\r\n"
        self._line, self._after_cr = b"", False
        return text + ending


class _TidyingHandler(ResponseHandler):
    """Holds an answer back until its head is whole, and then passes on the tidy head and the rest."""

    _head: bytes | None = None  # What has arrived of it, while one is awaited.
    _chunks: _Chunks | None = None
    _requests = 0

    def set_response_params(self, **parameters: Any) -> None:
        self._head, self._chunks = b"", None
        self._requests += 1
        super().set_response_params(**parameters)

    def data_received(self, data: bytes) -> None:
        while self._head is not None and data:
            data = self._take_head(self._head, data)
        if self._head is None:
            # Apart from the head, so that bytes beyond the body's end cannot spoil the whole answer.
            super().data_received(self._chunks.tidy(data) if self._chunks else data)
            # aiohttp does not tell a body's reader of a bad chunk, and would leave it waiting.
            if self.exception() and (body := self._payload) and not (body.is_eof() or body.exception()):
                body.set_exception(aiohttp.ClientPayloadError("a bad chunk"))

    def connection_lost(self, exc: BaseException | None) -> None:
        if self._head is not None and not self._head.strip() and self._requests > 1:
            self.set_exception(StaleConnectionError())
        super().connection_lost(exc)

    def _take_head(self, earlier: bytes, data: bytes) -> bytes:
        """Return what follows the head, once that is whole."""
        text = self._head = earlier + data
        if start := _START.match(text):
            if end := _END_OF_HEAD.search(text, max(start.end(), len(earlier) - 2)):
                head = tidy_head(text[start.end() : end.start()])
                is_interim = head[9:10] == b"1" and head[9:12] != b"101"
                self._head = b"" if is_interim else None
                if not is_interim:
                    self._chunks = (
                        _Chunks() if head.endswith(b"\nTransfer-Encoding: chunked\r\n\r\n") else None
                    )
                    super().data_received(head)
                return text[end.end() :]
        elif len(text.lstrip()) >= 8:
            self._head = None
            if self._requests > 1:  # These bytes belong to the last answer, which was longer than it said.
                self.set_exception(StaleConnectionError())
                return b""
            if _MARKUP.match(text):  # HTTP/0.9: a page with no head at all.
                super().data_received(b"HTTP/1.0 200 OK\r\n\r\n")
            return text
        if len(text) > MAX_HEAD_BYTES:
            self._head = None
            return b"too long\r\n"  # Which the parser refuses.
        return b""


class TidyingConnector(aiohttp.TCPConnector):
    def __init__(self, handshake_s: float, **options: Any) -> None:
        super().__init__(**options)
        self._handshake_s = handshake_s
        handler: type[ResponseHandler] = _TidyingHandler
        self._factory = partial(handler, loop=asyncio.get_running_loop())

    async def _wrap_create_connection(
        self, *args: Any, **options: Any
    ) -> tuple[asyncio.Transport, ResponseHandler]:
        """End the attempt at a failed handshake. aiohttp would go on, and report only the last address."""
        if not options["ssl"]:
            return await super()._wrap_create_connection(*args, **options)
        try:
            return await super()._wrap_create_connection(
                *args, ssl_handshake_timeout=self._handshake_s, **options
            )
        except aiohttp.ClientSSLError as error:
            raise HandshakeError(answered=True) from error
        except aiohttp.ClientConnectorError as error:
            if isinstance(error.os_error, ConnectionResetError | ConnectionAbortedError):
                raise HandshakeError(answered=False) from error
            raise
