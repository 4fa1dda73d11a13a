"""The owner edits the table of entities, a screenful of rows at a time."""

import asyncio
import zlib
from collections.abc import Mapping

from aiohttp import web

from api.explorer.forms import owners_form, texts
from api.explorer.rendering import render
from api.explorer.screen import TABLE_ROWS, Listing, ProblemError, Screen, redirect
from crawler.common import urls
from crawler.common.errors import FormatError, YongyaiError
from crawler.entities import table
from crawler.seeds.mentions import addresses_in

BLANK_ROWS = 2

Cells = list[list[str]]


async def editor(screen: Screen) -> web.Response:
    if not screen.proof:
        raise ProblemError("owner_only", 403, links={"sign_in": screen.link("/signin")})
    cells, start = await _stored(screen), screen.start("rows")
    head, rows = cells[0], cells[1:][start : start + TABLE_ROWS]
    # The last column is blank, for a new tag.
    shown = [[*row, ""] for row in (head, *rows, *[[""] * len(head)] * BLANK_ROWS)]
    return _render(screen, cells, shown, _version(cells, start))


async def save(screen: Screen) -> web.Response:
    typed, service = texts(await owners_form(screen)), screen.site.service
    cells, start, edited = await _stored(screen), screen.start("rows"), _grid(typed)
    try:
        if typed.get("version") != _version(cells, start):
            raise ProblemError("table_changed", 409, links={"open_again": screen.here()})
        await asyncio.to_thread(table.write_cells, service.workspace, _merged(cells, start, edited))
    except table.ClashError as error:
        clash = "\n".join(f"{row.name}: {urls.readable(row.url)}" for row in error.rows)
        return _render(screen, cells, edited, typed["version"], ProblemError("claimed_twice", subject=clash))
    except FormatError:
        return _render(screen, cells, edited, typed["version"], ProblemError("row_without_address"))
    except ProblemError as problem:
        return _render(screen, cells, edited, typed.get("version", ""), problem)
    if not service.has_repository:
        return redirect(screen.here(saved="only"))
    service.request_build()
    return redirect(screen.here(saved=1))


async def _stored(screen: Screen) -> Cells:
    try:
        return await asyncio.to_thread(table.read_cells, screen.site.service.workspace)
    except YongyaiError as error:
        raise ProblemError("unreadable_table", 500, detail=str(error)) from None


def _render(
    screen: Screen, cells: Cells, shown: Cells, version: str, problem: ProblemError | None = None
) -> web.Response:
    start = screen.start("rows")
    listing = Listing(
        "rows", "", {}, start, TABLE_ROWS, cells[1:][start : start + TABLE_ROWS], len(cells) - 1
    )
    status = problem.status if problem else 200
    return render(screen, "entities", status, listing=listing, shown=shown, version=version, problem=problem)


def _version(cells: Cells, start: int) -> str:
    """Of the rows on the screen. Others may change meanwhile, as when a crawl adds its seeds."""
    return str(zlib.crc32(ascii([cells[0], cells[1:][start : start + TABLE_ROWS]]).encode()))


def _grid(typed: Mapping[str, str]) -> Cells:
    """The field ROW-COLUMN holds a cell, and row 0 the headings."""
    width = sum(name.startswith("0-") for name in typed)
    height = sum(name.endswith("-0") for name in typed)
    if width < 2 or width * height > len(typed):
        raise ProblemError("form_cut")
    return [
        [" ".join(typed.get(f"{row}-{column}", "").split()) for column in range(width)]
        for row in range(height)
    ]


def _merged(cells: Cells, start: int, edited: Cells) -> Cells:
    """The whole table, with the edited rows in their place. A row with neither a name nor a URL goes."""
    head, rows = edited[0], [row for row in edited[1:] if any(row[:2])]
    if wrong := [row[1] or row[0] for row in rows if row[:-1] not in cells and not addresses_in(row[1])]:
        raise ProblemError("row_without_address", subject="\n".join(wrong))
    others = [[*row, ""] for row in cells[1:]]
    whole = [head, *others[:start], *rows, *others[start + TABLE_ROWS :]]
    if any(not heading and any(row[column] for row in whole) for column, heading in enumerate(head)):
        raise ProblemError("column_without_name")
    if len({heading.casefold() for heading in head if heading}) < sum(map(bool, head)):
        raise ProblemError("column_twice")
    return [[cell for cell, heading in zip(row, head, strict=True) if heading] for row in whole]
