"""The listening socket and its connections."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

from api.http.clients import Clients
from api.http.errors import HttpError, internal
from api.http.routes import Routes
from api.live.service import Service
from api.settings import ServeSettings
from crawler.common.errors import YongyaiError

MAX_REQUEST_LINE_BYTES = 64 << 10
MAX_IDLE_S = 75  # The wait for a request's headers. It is longer than the 60 s that proxies wait.

_MAX_UNSENT_BYTES = 128 << 10  # Or the kernel takes megabytes for each client that does not read.


@asynccontextmanager
async def listening(service: Service, settings: ServeSettings) -> AsyncIterator[str]:
    """Serve inside the block, and give the base URL."""
    clients = Clients()
    routes = Routes(service, settings, clients)

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        transport = cast(_Connection, request.protocol).line
        clients.work_for(transport)
        try:
            return await routes.handle(request)
        finally:
            clients.wait_for(transport)

    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=2)
    await runner.setup()
    dropping = asyncio.create_task(clients.keep_dropping_stalled())
    try:
        with closing(await _bind(runner, settings, clients)) as server:
            host, port = server.sockets[0].getsockname()[:2]
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        dropping.cancel()
        await runner.cleanup()


async def _bind(runner: web.ServerRunner, settings: ServeSettings, clients: Clients) -> asyncio.Server:
    loop = asyncio.get_running_loop()
    assert runner.server is not None
    options: dict[str, Any] = {"max_line_size": MAX_REQUEST_LINE_BYTES, "access_log": None}
    connect = partial(_Connection, clients, runner.server, loop=loop, keepalive_timeout=MAX_IDLE_S, **options)
    try:
        return await loop.create_server(connect, settings.host, settings.port, backlog=1024)
    except (OSError, UnicodeError) as error:
        errno = None if isinstance(error, socket.gaierror) else getattr(error, "errno", None)
        reason = os.strerror(errno).lower() if errno else "no such address"
        raise YongyaiError(
            f"cannot listen on {settings.host} port {settings.port}: {reason}; try another --port or --host"
        ) from None


class _Connection(web.RequestHandler):
    """Gives a JSON error for every failure, even for a request too malformed to reach a route."""

    line: asyncio.Transport  # aiohttp forgets its `transport` on closing, while bytes may still be unsent.

    def __init__(self, clients: Clients, server: web.Server, **options: Any) -> None:
        super().__init__(server, **options)
        self._clients = clients

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.line = cast(asyncio.Transport, transport)
        with suppress(OSError):
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _MAX_UNSENT_BYTES)
        super().connection_made(transport)
        self._clients.add(self.line)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._clients.wait_for(self.line)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._clients.remove(self.line)
        super().connection_lost(exc)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if isinstance(exc, HttpProcessingError):
            reason = exc.message.partition("\n")[0][:80].rstrip(":. ")
            advice = "percent-encode the parameters, Thai letters too: curl -G --data-urlencode 'q=ข่าว' URL"
            error = HttpError("bad_request", f"malformed HTTP request ({reason}); {advice}")
        else:
            error = internal(exc)
        response = error.response()
        response.force_close()
        return response

    def log_exception(self, *args: Any, **options: Any) -> None:
        # aiohttp meets a broken body again as it drains it. The client has had its answer.
        if not isinstance(options.get("exc_info"), web.RequestPayloadError | HttpProcessingError):
            super().log_exception(*args, **options)
