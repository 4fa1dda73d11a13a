"""The leading sites together: as a map, and as a matrix."""

from collections.abc import Sequence
from math import sqrt
from typing import Any
from urllib.parse import quote_plus

import numpy as np
from aiohttp import web
from markupsafe import Markup, escape

from api.explorer.drawings import name_of
from api.explorer.map_drawing import MAX_EDGES, MapDrawing
from api.explorer.rendering import attachment, draw_map, render_large
from api.explorer.screen import Listing, Screen
from api.explorer.views.levels import chosen_level
from api.queries.maps import DEFAULT_NODES, MAX_NODES, Between
from crawler.common.text import printable
from crawler.common.threads import on_own_thread
from graphbuild.analysis.matrix import matrix_lines

MAP_SIZES = tuple(map(str, (50, DEFAULT_NODES, 500, 1000, MAX_NODES)))
MATRIX_SIZES = "25", "50", "100", "200"


async def _selection(screen: Screen, top: int | str) -> dict[str, Any]:
    await screen.choose_graph()
    level, within = await chosen_level(screen), screen.given.get("within")
    return {"level": level, "within": within, "top": top, "fetched": screen.given.get("all") != "true"}


async def _drawing(screen: Screen) -> tuple[Listing, Listing, MapDrawing, str | None]:
    values = await _selection(screen, screen.given.get("top", DEFAULT_NODES))
    places, edges = (
        await screen.listing("map", 0, "-", **values),
        await screen.listing("between", MAX_EDGES, "-", **values),
    )
    places.problem = places.problem or edges.problem
    tag = screen.given.get("colour") if screen.given.get("colour") in places.tags else None
    rows = ([], []) if places.problem else (places.rows, edges.rows)
    return places, edges, await on_own_thread(lambda: MapDrawing(*rows, tag)), tag


async def map_view(screen: Screen) -> web.Response:
    places, edges, drawing, tag = await _drawing(screen)
    return await render_large(
        screen, "map", places=places, edges=edges, drawing=drawing, tag=tag, sizes=MAP_SIZES
    )


async def map_file(screen: Screen) -> web.Response:
    places, _, drawing, tag = await _drawing(screen)
    if places.problem:
        raise places.problem
    svg = await on_own_thread(lambda: draw_map(drawing, tag, screen.language))
    return attachment(svg.encode(), "image/svg+xml", "map.svg")


async def matrix(screen: Screen) -> web.Response:
    values = await _selection(screen, int(screen.choice("top", MATRIX_SIZES)))
    leaders, edges = await _leaders(screen, values), await screen.listing("between", 0, "-", **values)
    cells = [] if leaders.problem else await on_own_thread(lambda: _cells(screen, leaders, edges))
    shown = {"leaders": leaders, "edges": edges, "cells": cells, "sizes": MATRIX_SIZES, "most": MAX_NODES}
    return await render_large(screen, "matrix", **shown)


def _cells(screen: Screen, leaders: Listing, edges: Listing) -> list[Markup]:
    """Each row's. A template would take a second for 40,000, so each name is escaped here, and only once."""
    names, level = list(map(name_of, leaders.rows)), edges.values["level"]
    labels = [str(escape(printable(name))) for name in names]
    targets = [str(escape(screen.link("/links", url=name, level=level))) for name in names]
    sources = [quote_plus(name) for name in names]
    largest = max((edge.links for edge in edges.rows), default=1)
    places = range(len(names))
    rows = [['<td class="own"></td>' if to == of else "<td></td>" for to in places] for of in places]
    for row, column, links in _placed(leaders, edges.rows):
        link = f'href="{targets[column]}&amp;source={sources[row]}" title="{labels[row]} → {labels[column]}"'
        heat = int(2.99 * sqrt(links / largest))
        rows[row][column] = f'<td class="heat{heat}"><a {link}>{links:,}</a></td>'
    return [Markup("".join(row)) for row in rows]


async def matrix_file(screen: Screen) -> web.Response:
    """Of as many sites as a map can have, however few are on the screen."""
    values = await _selection(screen, MAX_NODES)
    if (leaders := await _leaders(screen, values)).problem:
        raise leaders.problem
    names = list(map(name_of, leaders.rows))
    edges = await screen.rows("between", **values)

    def write() -> bytes:
        cells = np.array(_placed(leaders, edges), np.int64).reshape(-1, 3)
        return "".join(matrix_lines(names, cells)).encode()

    return attachment(await on_own_thread(write), "text/csv; charset=utf-8", "matrix.csv")


def _placed(leaders: Listing, edges: Sequence[Between]) -> list[tuple[int, int, int]]:
    """Each edge's row and column in the matrix, and its links."""
    places = {row.id: place for place, row in enumerate(leaders.rows)}
    return [(places[edge.source_id], places[edge.target_id], edge.links) for edge in edges]


async def _leaders(screen: Screen, values: dict[str, Any]) -> Listing:
    return await screen.listing(
        "top", values["top"], "-", **{name: values[name] for name in values if name != "top"}
    )
