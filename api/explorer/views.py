"""The explorer's views: the path of each, and what it asks."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from api.asking.query import MAX_LIMIT
from api.asking.snapshots import NoGraphError
from api.explorer.rendering import draw_structure, render, stylesheet
from api.explorer.screen import Ask, Listing, Screen
from api.live.service import Service
from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError, YongyaiError

TOP_ROWS = 10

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


async def overview(screen: Screen) -> web.Response:
    answer, [stats] = await screen.ask("stats", {})
    return render(
        screen,
        "overview",
        graph=answer.graph,
        stats=stats,
        top=await screen.listing("top", level="host", limit=TOP_ROWS),
        degrees=await _degrees(screen, all="true"),
    )


async def structure(screen: Screen) -> web.Response:
    level, everything = screen.given.get("level", "page"), screen.given.get("all") == "true"
    values = {"level": level, "all": everything}
    answer, [row] = await screen.ask("structure", values)
    degrees = await _degrees(screen, **values, graph=answer.graph)
    if degrees.error:
        raise YongyaiError(degrees.error)
    figure = draw_structure(row, degrees.rows, level, screen.language)
    return render(
        screen, "structure", graph=answer.graph, row=row, level=level, everything=everything, figure=figure
    )


async def progress(screen: Screen) -> web.Response:
    """The overview frames this, so that a refresh does not wipe what is being typed."""
    return render(screen, "progress")


async def search(screen: Screen) -> web.Response:
    """Words may look like a host (ม.เกษตร, node.js), so the graph decides which they are."""
    text = screen.given.get("q", "").strip()
    if not text:
        return _redirect(screen.link("/"))
    if text.lower().startswith(("http://", "https://")):
        return _redirect(screen.link("/page", url=text))
    if "." in text and urls.pasted(text):
        level = "page" if "/" in text.rstrip("/") else "host"
        with suppress(NotFoundError, UsageError):
            await screen.ask("node", {"url": text, "level": level})
            return _redirect(screen.link(f"/{level}", url=text))
    await screen.ask("stats", {})  # Without a graph, this leads to the waiting page.
    return render(screen, "search", found=await screen.listing("search", q=text))


async def node(screen: Screen, level: str) -> web.Response:
    answer, [node] = await screen.ask("node", {"url": screen.given.get("url", ""), "level": level})
    _, [stats] = await screen.ask("stats", {"level": level, "graph": answer.graph})
    pages, anchored = None, node
    if level == "host":  # Only pages have anchors, so a host shows those of its best one.
        pages = await screen.listing("top", within=node.url, fetched=False, limit=TOP_ROWS)
        anchored = pages.rows[0] if pages.rows else None
    return render(
        screen,
        "node",
        level=level,
        node=node,
        stats=stats,
        pages=pages,
        anchored=anchored,
        anchors=anchored and await screen.listing("anchors", url=anchored.url, limit=TOP_ROWS),
        backlinks=await screen.listing("backlinks", url=node.url, level=level, limit=TOP_ROWS),
        outlinks=await screen.listing("outlinks", url=node.url, level=level, limit=TOP_ROWS),
    )


async def _degrees(screen: Screen, **values: object) -> Listing:
    """Read every page of the answer, because the highest degrees come last."""
    first = await screen.listing("degrees", **values, limit=MAX_LIMIT)
    rows, cursor = first.rows, first.next
    while cursor:
        answer, more = await screen.ask("degrees", {**values, "limit": MAX_LIMIT, "cursor": cursor})
        rows, cursor = [*rows, *more], answer.next
    return replace(first, rows=rows, next=None)


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


_VIEWS: dict[str, Callable[[Screen], Awaitable[web.Response]]] = {
    "/": overview,
    "/progress": progress,
    "/search": search,
    "/structure": structure,
    "/page": lambda screen: node(screen, "page"),
    "/host": lambda screen: node(screen, "host"),
}
