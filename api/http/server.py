"""The JSON API: a GET and a POST route for each query, and one shape for every error."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from api import explorer
from api.formats import error_json, to_json
from api.http.requests import request_values
from api.queries import QUERIES
from api.service import Service
from api.settings import ServeSettings
from api.values import convert, suggest
from crawler.errors import YongyaiError

PREFIX = "/api/v1/"
MAX_REQUEST_LINE_BYTES = 64 << 10

_ROUTES = {PREFIX + name: query for name, query in QUERIES.items()}
_METHODS = ("GET", "HEAD", "POST")
_STATUSES = {"bad_request": 400, "not_found": 404, "expired": 410, "too_large": 413, "no_graph": 503}
_HEADERS = {"Content-Type": "application/json; charset=utf-8", "X-Content-Type-Options": "nosniff"}

log = logging.getLogger(__name__)
_slow_answers = ThreadPoolExecutor(1)  # One at a time, since each may take the memory of a build.


@asynccontextmanager
async def listening(service: Service, settings: ServeSettings) -> AsyncIterator[str]:
    """Serve the API inside the block, and give its base URL."""
    runner = web.ServerRunner(web.Server(partial(_handle, service)), shutdown_timeout=2)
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
    options: dict[str, Any] = {"loop": loop, "access_log": None, "max_line_size": MAX_REQUEST_LINE_BYTES}
    connect = partial(_Connection, runner.server, **options)
    try:
        return await loop.create_server(connect, settings.host, settings.port, backlog=1024)
    except (OSError, UnicodeError) as error:
        errno = None if isinstance(error, socket.gaierror) else getattr(error, "errno", None)
        reason = os.strerror(errno).lower() if errno else "no such address"
        raise YongyaiError(
            f"cannot listen on {settings.host} port {settings.port}: {reason}; try another --port or --host"
        ) from None


async def _handle(service: Service, request: web.BaseRequest) -> web.Response:
    async def ask(name: str, values: Any) -> Any:
        query = QUERIES[name]
        answer = query.prepare(service.snapshots, convert(values, query.parameters))()
        return answer, [row for block in answer.blocks() for row in block]

    if (
        not request.path.startswith("/api")
        and (page := await explorer.handle(request, service, "", ask)) is not None
    ):
        return page
    query = _ROUTES.get(request.path)
    if query is None and request.path != "/":
        return _error(404, "not_found", f"there is no such route; {suggest(request.path, _ROUTES)}")
    if request.method not in _METHODS:
        response = _error(405, "method_not_allowed", f"{request.method} is not allowed; use GET or POST")
        response.headers["Allow"] = ", ".join(_METHODS)
        return response
    if query is None:
        return web.json_response({"queries": {path: query.description for path, query in _ROUTES.items()}})
    try:
        given = convert(await request_values(request, query.parameters), query.parameters)
        work = query.prepare(service.snapshots, given)
        if query.is_slow(given):
            body = await asyncio.wrap_future(_slow_answers.submit(lambda: b"".join(to_json(work()))))
        else:
            body = b"".join(to_json(work()))
        return web.Response(body=body, headers=_HEADERS)
    except YongyaiError as error:
        return _error(_STATUSES.get(error.code, 500), error.code, str(error))


def _error(status: int, code: str, message: str) -> web.Response:
    return web.Response(status=status, body=error_json(code, message), headers=_HEADERS)


class _Connection(web.RequestHandler):
    """Words every failure, also of requests that are too malformed to reach the application."""

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if isinstance(exc, HttpProcessingError):
            reason = exc.message.partition("\n")[0][:80].rstrip(":. ")
            advice = "percent-encode the parameters, or send them by POST"
            response = _error(400, "bad_request", f"malformed HTTP request ({reason}); {advice}")
        else:
            log.error("Failed to answer %r", request.raw_path, exc_info=exc)
            response = _error(status, "internal", "the server failed; its log has the cause")
        response.force_close()
        return response

    def log_exception(self, *args: Any, **options: Any) -> None:
        # aiohttp meets a broken body again as it drains it. The client has had its answer.
        if not isinstance(options.get("exc_info"), web.RequestPayloadError | HttpProcessingError):
            super().log_exception(*args, **options)
