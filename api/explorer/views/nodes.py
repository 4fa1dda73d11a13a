"""One site or page, and who links to it."""

from contextlib import suppress
from typing import Any, NamedTuple

from aiohttp import web

from api.asking.lookup import is_a_name
from api.asking.query import DEFAULT_LIMIT
from api.explorer.drawings import name_of
from api.explorer.rendering import render
from api.explorer.screen import PANEL_ROWS, TABLE_ROWS, ProblemError, Screen, redirect
from api.explorer.views.levels import SITE_LEVELS
from crawler.aliases.spelling import spell
from crawler.common import urls
from crawler.common.errors import YongyaiError
from crawler.entities.prefixes import Prefix

_EXAMPLES = 3  # Links that are shown of each linking site.


class Linker(NamedTuple):
    """A site, and some of its links."""

    name: str
    total: int | None
    links: list[Any]


async def search(screen: Screen) -> web.Response:
    """Words may look like a host (ม.เกษตร, node.js), so the graph decides which they are."""
    if not (text := screen.given.get("q", "").strip()):
        return redirect(screen.link("/"))
    await screen.choose_graph()
    if place := await _place_of(screen, text):
        return redirect(place)
    if text.lower().startswith(("http://", "https://")):
        raise _unknown(screen, text)
    found = await screen.listing("search", DEFAULT_LIMIT, q=text, within=screen.given.get("within"))
    return render(screen, "search", found=found, entity=await _node(screen, text, "entity"))


async def find(screen: Screen) -> web.Response:
    """From any spelling of an address, or an entity's name."""
    await screen.choose_graph()
    text = screen.given.get("url", "").strip()
    if place := await _place_of(screen, text):
        return redirect(place)
    if entity := await _node(screen, text, "entity"):
        return redirect(screen.link("/entity", url=entity.name))
    raise _unknown(screen, text)


async def page(screen: Screen) -> web.Response:
    stats, node = await screen.choose_graph(), await _required(screen, "page")
    outside = await screen.listing("backlinks", panel="outside", url=node.url, external=True)
    in_context = await screen.listing("context", panel="outside", url=node.url, external=True)
    outside = outside if in_context.problem else in_context  # A copy of a snapshot has no pages to quote.
    by_host: dict[str, list[Any]] = {}
    for row in outside.rows:
        by_host.setdefault(urls.readable_name(urls.host(row.url)), []).append(row)
    return render(
        screen,
        "page",
        node=node,
        stats=stats,
        outside=outside,
        linkers=[Linker(host, None, rows) for host, rows in by_host.items()],
        anchors=await screen.listing("anchors", url=node.url),
        backlinks=await screen.listing("backlinks", url=node.url),
        outlinks=await screen.listing("outlinks", url=node.url),
    )


async def site(screen: Screen, level: str) -> web.Response:
    await screen.choose_graph()
    [stats], node = await screen.rows("stats", level=level), await _required(screen, level)
    asked = {"url": name_of(node), "level": level}
    outside = await screen.listing("backlinks", PANEL_ROWS, "outside", **asked, external=True)
    linkers = [
        Linker(
            name_of(row),
            row.links,
            await screen.rows("referrers", **asked, source=name_of(row), context=True, limit=_EXAMPLES),
        )
        for row in outside.rows
    ]
    within = f"*.{node.url}" if level == "domain" else f"{node.url}*" if "/" in node.url else node.url
    return render(
        screen,
        "site",
        level=level,
        node=node,
        stats=stats,
        outside=outside,
        linkers=linkers,
        # Without a level, the other hosts of a host's own domain are not outside.
        referrers=await screen.listing(
            "referrers", 1, "-", url=name_of(node), level=None if level == "host" else level
        ),
        from_other_sites=await screen.listing("referrers", 1, "-", **asked),
        anchors=await screen.listing("anchors", PANEL_ROWS, "", **asked),
        pages=await screen.listing("top", within=within, fetched=False),
        backlinks=await screen.listing("backlinks", PANEL_ROWS, "", **asked),
        outlinks=await screen.listing("outlinks", PANEL_ROWS, "", **asked),
    )


async def links(screen: Screen) -> web.Response:
    """Those behind an edge between two sites, or all that lead into one."""
    await screen.choose_graph()
    level = screen.choice("level", SITE_LEVELS, "host")
    target, source = name_of(await _required(screen, level)), screen.given.get("source")
    named_level = None if level == "host" and source is None else level
    found = await screen.listing(
        "referrers", TABLE_ROWS, url=target, source=source, level=named_level, context=True
    )
    return render(screen, "links", level=level, target=target, source=source, found=found)


async def _node(screen: Screen, text: str, level: str) -> Any:
    with suppress(YongyaiError):
        return (await screen.rows("node", url=text, level=level))[0]
    return None


async def _required(screen: Screen, level: str) -> Any:
    text = screen.given.get("url", "")
    if node := await _node(screen, text, level):
        return node
    raise _unknown(screen, text, None if level == "host" else await _node(screen, text, "host"))


async def _place_of(screen: Screen, text: str) -> str | None:
    """A front page stands for its site, and so does a page that the graph lacks."""
    if is_a_name(text) or not (address := urls.pasted(text)):
        return None
    entity, prefix = await _node(screen, text, "entity"), Prefix.of(address)
    if entity and prefix.path and entity.url == str(prefix):  # It is a part of a host.
        return screen.link("/entity", url=entity.name)
    is_front = spell(address).is_home
    found = None if is_front else await _node(screen, text, "page")
    if found and not spell(found.url).is_home:
        return screen.link("/page", url=found.url)
    for level in "host", "domain":
        if node := await _node(screen, text, level):
            is_instead = level == "domain" or not (is_front or found)
            return screen.link(f"/{level}", url=node.url, instead=text if is_instead else None)
    return None


def _unknown(screen: Screen, text: str, host: Any = None) -> ProblemError:
    steps = {"open_its_site": screen.link("/host", url=host.url)} if host else {}
    if words := text.split("//")[-1].strip("/ "):
        steps["search_instead"] = screen.link("/search", q=f'"{words[:200]}"')
    if is_a_name(text):
        return ProblemError("not_an_address", 404 if text else 400, subject=text, links=steps)
    if screen.proof:
        steps["crawl_it"] = screen.link("/crawl", graph=None, seeds=text) + "#start"
    return ProblemError("unknown_address", 404, subject=text, links=steps)
