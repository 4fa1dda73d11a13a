"""The explorer: the queries' answers as pages for people, rendered on the server and free of scripts."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from api.asking.snapshots import NoGraphError
from api.explorer import views
from api.explorer.rendering import render, stylesheet
from api.explorer.screen import Ask, Screen
from api.live.service import Service
from crawler.common.errors import YongyaiError

_VIEWS: dict[str, Callable[[Screen], Awaitable[web.Response]]] = {
    "/": views.overview,
    "/progress": views.progress,
    "/search": views.search,
    "/structure": views.structure,
    "/page": lambda screen: views.node(screen, "page"),
    "/host": lambda screen: views.node(screen, "host"),
}
_STATUSES = {"bad_request": 400, "not_found": 404}


async def handle(request: web.BaseRequest, service: Service, root: str, ask: Ask) -> web.Response | None:
    """The page at the request's path, if there is one. `root` goes before every path that it links to."""
    if request.path == "/explorer.css":
        return stylesheet()
    if (view := _VIEWS.get(request.path)) is None:
        return None
    screen = Screen(request, root, service.state(), ask)
    try:
        return await view(screen)
    except NoGraphError:
        return render(screen, "waiting", status=200 if request.path == "/" else 503)
    except YongyaiError as error:
        return render(screen, "error", status=_STATUSES.get(error.code, 503), error=error)
