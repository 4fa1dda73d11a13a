"""The listening socket and its connections."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from api.http.errors import HttpError, internal
from api.http.routes import Routes
from api.live.service import Service
from api.settings import ServeSettings
from crawler.common.errors import YongyaiError

MAX_REQUEST_LINE_BYTES = 64 << 10
MAX_IDLE_S = 75  # The wait for a request's headers. It is longer than the 60 s that proxies wait.


@asynccontextmanager
async def listening(service: Service, settings: ServeSettings) -> AsyncIterator[str]:
    """Serve inside the block, and give the base URL."""
    runner = web.ServerRunner(web.Server(Routes(service, settings).handle), shutdown_timeout=2)
    await runner.setup()
    try:
        with closing(await _bind(runner, settings)) as server:
            host, port = server.sockets[0].getsockname()[:2]
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


async def _bind(runner: web.ServerRunner, settings: ServeSettings) -> asyncio.Server:
    loop = asyncio.get_running_loop()
    assert runner.server is not None
    options: dict[str, Any] = {"max_line_size": MAX_REQUEST_LINE_BYTES, "access_log": None}
    connect = partial(_Connection, runner.server, loop=loop, keepalive_timeout=MAX_IDLE_S, **options)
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
