"""From a request to its response."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from time import perf_counter
from typing import NamedTuple, NoReturn

import msgspec
from aiohttp import web

from api.explorer import routes as explorer
from api.explorer.owner import Owner
from api.explorer.screen import Site
from api.explorer.watch import Watch
from api.http import metrics, openapi
from api.http.access import PREFLIGHT, Access, authorize, secret_of, token
from api.http.clients import Clients
from api.http.control import COMMANDS, Command
from api.http.downloads import download
from api.http.errors import INERT, JSON, HttpError, internal, public
from api.http.openapi import PREFIX
from api.http.questions import PRIVATE, QUESTIONS, STYLES, Answerer
from api.http.requests import request_values
from api.live.service import Service
from api.settings import ServeSettings
from api.values import convert, suggest
from crawler.common.errors import NotFoundError, YongyaiError

_FILES = PREFIX + "graphs/"


class Route(NamedTuple):
    name: str
    respond: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
    methods: tuple[str, ...] = ("GET", "HEAD")
    private: bool = False


class Routes:
    def __init__(self, service: Service, settings: ServeSettings, clients: Clients) -> None:
        self._service, self._access, self._clients = service, Access(settings), clients
        self._answerer, self._metrics = Answerer(service.snapshots), metrics.Metrics()
        with suppress(OSError):  # A workspace that is read-only can still be asked.
            token(service.workspace)
        routes = [
            Route(name, partial(self._answerer.respond, question), ("GET", "HEAD", "POST"), name in PRIVATE)
            for name, question in QUESTIONS.items()
        ]
        routes += [
            Route(f"{name}.{style}", partial(self._answerer.stream, question, style), ("GET",))
            for name, question in QUESTIONS.items()
            for style in STYLES
            if name not in PRIVATE
        ]
        routes += [Route(name, partial(self._obey, each), ("POST",), True) for name, each in COMMANDS.items()]
        routes += [Route("service", self._state, private=True), Route("openapi.json", self._describe)]
        self._routes = {PREFIX + route.name: route for route in routes}
        self._routes |= {"/healthz": Route("healthz", _health), "/metrics": Route("metrics", self._measure)}
        owner = Owner(partial(secret_of, service.workspace), self._access.root, self._access.public_origin)
        self._site = Site(service, self._access.root, self._answerer.ask, owner, Watch(service))
        self._pages = Route("other", self._explore, ("GET", "HEAD", "POST"))
        self._files, self._unknown = Route("download", self._download), Route("other", self._no_route, ())

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        started, origin = perf_counter(), None
        if (route := self._routes.get(request.path)) is None:
            request = self._below_root(request)
            fallback = self._unknown if request.path.startswith("/api/") else self._pages
            fallback = self._files if request.path.startswith(_FILES) else fallback
            route = self._routes.get(request.path, fallback)
        try:
            origin = self._access.admit(request)
            if request.method in route.methods:
                if route.private:
                    authorize(request, self._service.workspace)
                response = await route.respond(request)
            elif request.method == "OPTIONS" and origin:
                response = web.Response(status=204, headers=PREFLIGHT)
            elif route is self._unknown:
                response = await route.respond(request)
            else:
                raise _wrong_method(request, route)
        except YongyaiError as error:
            shown = public(error, self._service.snapshots.workspace)
            is_a_visit = route is self._pages and shown.code == "forbidden"
            response = explorer.refusal(request, self._site, shown) if is_a_visit else shown.response()
        if origin:
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = "*"
        if route.private:
            response.headers["Cache-Control"] = "no-store"
        response.headers.add("Vary", "Origin")
        self._metrics.observe(route.name, response.status, perf_counter() - started)
        return response

    def _below_root(self, request: web.BaseRequest) -> web.BaseRequest:
        """Take off the public path, unless the proxy has done so."""
        root, url = self._access.root, request.rel_url
        if not (root and f"{url.raw_path}/".startswith(f"{root}/")) or url.path.startswith(_FILES):
            return request
        path = url.raw_path.removeprefix(root) or "/"
        return request.clone(rel_url=url.with_path(path, encoded=True, keep_query=True))

    async def _explore(self, request: web.BaseRequest) -> web.Response:
        try:
            return await explorer.handle(request, self._site)
        except Exception as error:  # A visitor gets a page even for a bug.
            return explorer.refusal(request, self._site, internal(error))

    async def _no_route(self, request: web.BaseRequest) -> NoReturn:
        paged = [path for path in self._routes if not path.endswith(STYLES)]
        raise NotFoundError(f"there is no such route; {suggest(request.path, paged)}")

    async def _download(self, request: web.BaseRequest) -> web.StreamResponse:
        name, _, file = request.path.removeprefix(_FILES).partition("/")
        graph = await self._answerer.opener.call(lambda snapshots: snapshots.get(name))
        return await download(request, graph, file)

    async def _obey(self, command: Command, request: web.BaseRequest) -> web.Response:
        given = convert(await request_values(request, command.parameters), command.parameters)
        command.act(self._service, *msgspec.structs.astuple(given))
        return await self._state(request)

    async def _state(self, _: web.BaseRequest) -> web.Response:
        return web.Response(body=msgspec.json.encode(self._service.state()), headers=JSON)

    async def _describe(self, _: web.BaseRequest) -> web.Response:
        return web.Response(body=self._document, headers=JSON)

    @cached_property
    def _document(self) -> bytes:
        return msgspec.json.encode(openapi.document(self._access.root))

    async def _measure(self, _: web.BaseRequest) -> web.Response:
        levels = await asyncio.to_thread(metrics.of_graph, self._service.workspace)
        levels |= metrics.of_server(self._answerer.slow, self._clients)
        levels |= metrics.of_service(self._service.state())
        text = "".join(self._metrics.lines(levels))
        return web.Response(body=text.encode(), headers=INERT | {"Content-Type": metrics.CONTENT_TYPE})


async def _health(_: web.BaseRequest) -> web.Response:
    return web.Response(text="ok\n", headers=INERT)


def _wrong_method(request: web.BaseRequest, route: Route) -> HttpError:
    allowed = ", ".join(route.methods)
    message = f"{request.method} is not allowed here; use {allowed}"
    return HttpError("method_not_allowed", message, {"Allow": allowed})
