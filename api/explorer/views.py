"""What each view asks."""

from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from api.asking.query import MAX_LIMIT
from api.explorer.rendering import draw_structure, render
from api.explorer.visit import Listing, Visit
from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError, YongyaiError

TOP_ROWS = 10


async def overview(visit: Visit) -> web.Response:
    answer, [stats] = await visit.ask("stats", {})
    return render(
        visit,
        "overview",
        graph=answer.graph,
        stats=stats,
        top=await visit.listing("top", level="host", limit=TOP_ROWS),
        degrees=await _degrees(visit, all="true"),
    )


async def structure(visit: Visit) -> web.Response:
    level, everything = visit.given.get("level", "page"), visit.given.get("all") == "true"
    values = {"level": level, "all": everything}
    answer, [row] = await visit.ask("structure", values)
    degrees = await _degrees(visit, **values, graph=answer.graph)
    if degrees.error:
        raise YongyaiError(degrees.error)
    figure = draw_structure(row, degrees.rows, level, visit.language)
    return render(
        visit, "structure", graph=answer.graph, row=row, level=level, everything=everything, figure=figure
    )


async def progress(visit: Visit) -> web.Response:
    """The overview frames this, so that a refresh does not wipe what is being typed."""
    return render(visit, "progress")


async def search(visit: Visit) -> web.Response:
    """Words may look like a host (ม.เกษตร, node.js), so the graph decides which they are."""
    text = visit.given.get("q", "").strip()
    if not text:
        return _redirect(visit.link("/"))
    if text.lower().startswith(("http://", "https://")):
        return _redirect(visit.link("/page", url=text))
    if "." in text and urls.pasted(text):
        level = "page" if "/" in text.rstrip("/") else "host"
        with suppress(NotFoundError, UsageError):
            await visit.ask("node", {"url": text, "level": level})
            return _redirect(visit.link(f"/{level}", url=text))
    await visit.ask("stats", {})  # Without a graph, this leads to the waiting page.
    return render(visit, "search", found=await visit.listing("search", q=text))


async def page(visit: Visit) -> web.Response:
    return await _node(visit, "page")


async def host(visit: Visit) -> web.Response:
    return await _node(visit, "host")


async def _node(visit: Visit, level: str) -> web.Response:
    answer, [node] = await visit.ask("node", {"url": visit.given.get("url", ""), "level": level})
    _, [stats] = await visit.ask("stats", {"level": level, "graph": answer.graph})
    pages, anchored = None, node
    if level == "host":  # Only pages have anchors, so a host shows those of its best one.
        pages = await visit.listing("top", within=node.url, fetched=False, limit=TOP_ROWS)
        anchored = pages.rows[0] if pages.rows else None
    return render(
        visit,
        "node",
        level=level,
        node=node,
        stats=stats,
        pages=pages,
        anchored=anchored,
        anchors=anchored and await visit.listing("anchors", url=anchored.url, limit=TOP_ROWS),
        backlinks=await visit.listing("backlinks", url=node.url, level=level, limit=TOP_ROWS),
        outlinks=await visit.listing("outlinks", url=node.url, level=level, limit=TOP_ROWS),
    )


async def _degrees(visit: Visit, **values: object) -> Listing:
    """All of them, since the highest come last."""
    first = await visit.listing("degrees", **values, limit=MAX_LIMIT)
    rows, cursor = first.rows, first.next
    while cursor:
        answer, more = await visit.ask("degrees", {**values, "limit": MAX_LIMIT, "cursor": cursor})
        rows, cursor = [*rows, *more], answer.next
    return replace(first, rows=rows, next=None)


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})
