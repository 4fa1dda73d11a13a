"""Views that show the table of one query."""

from typing import get_args

from aiohttp import web

from api.explorer.rendering import render
from api.explorer.screen import TABLE_ROWS, Screen
from api.explorer.views.levels import LEVELS, chosen_level
from api.queries.diff import Show

_PAGE_MEASURES = "pagerank", "linking_domains", "in_degree", "out_degree"
_SITE_MEASURES = "pagerank", "links", "linking_domains", "in_degree", "out_degree"
_COSTLY_MEASURES = "authority", "hub", "harmonic"


async def rankings(screen: Screen) -> web.Response:
    await screen.choose_graph()
    level = await chosen_level(screen, LEVELS)
    measures, more = (_PAGE_MEASURES, ()) if level == "page" else (_SITE_MEASURES, _COSTLY_MEASURES)
    by, fetched = screen.choice("by", [*measures, *more]), screen.given.get("all") != "true"
    top = await screen.listing(
        "top", TABLE_ROWS, level=level, by=by, within=screen.given.get("within"), fetched=fetched
    )
    columns = [*measures, *(measure for measure in more if measure == by)]
    return render(screen, "rankings", level=level, by=by, top=top, columns=columns, more=more)


async def communities(screen: Screen) -> web.Response:
    await screen.choose_graph()
    level, members = await chosen_level(screen), screen.given.get("members")
    found = await screen.listing(
        "communities", TABLE_ROWS, level=level, within=screen.given.get("within"), members=members
    )
    return render(
        screen, "communities", level=level, members=screen.start("members") if members else None, found=found
    )


async def broken(screen: Screen) -> web.Response:
    await screen.choose_graph()
    return render(screen, "broken", found=await screen.listing("broken", TABLE_ROWS))


async def spam(screen: Screen) -> web.Response:
    stats = await screen.choose_graph()
    trusted = screen.given.get("trusted", "seeds" if stats.seeds else "*.go.th *.ac.th")
    found = await screen.listing("spam", TABLE_ROWS, trusted=trusted.replace(",", " ").split())
    if found.problem and "trusted" not in screen.given:  # Our guess was wrong, so the visitor must say.
        return render(screen, "spam", trusted="", found=None)
    return render(screen, "spam", trusted=trusted, found=found)


async def changes(screen: Screen) -> web.Response:
    """By default the newest snapshot, against the last before it that was not built in mid-crawl."""
    await screen.choose_graph()
    snapshots = await screen.rows("graphs")
    new = screen.given.get("new", screen.graph)
    names = [each.name for each in snapshots]
    earlier = snapshots[names.index(new) + 1 :] if new in names else []
    old = screen.given.get("old") or next(
        (each.name for each in sorted(earlier, key=lambda e: e.interim)), None
    )
    if not (old and new):
        return render(screen, "changes", snapshots=snapshots, summary=None)
    screen.given |= {"old": old, "new": new}  # So that paging stays with these two.
    show = screen.choice("show", get_args(Show)[1:])
    return render(
        screen,
        "changes",
        snapshots=snapshots,
        summary=await screen.listing("diff", 1, "-", old=old, new=new),
        found=await screen.listing("diff", TABLE_ROWS, old=old, new=new, show=show),
        shows=get_args(Show)[1:],
    )
