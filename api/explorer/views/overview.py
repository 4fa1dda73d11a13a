"""The graph as a whole."""

from aiohttp import web

from api.explorer.rendering import render
from api.explorer.screen import Screen
from api.explorer.views import crawl
from api.explorer.views.levels import LEVELS, main_level
from crawler.common.errors import YongyaiError


async def overview(screen: Screen) -> web.Response:
    try:
        stats = await screen.choose_graph()
    except YongyaiError as error:
        if error.code != "no_graph":
            raise
        return await crawl.crawl(screen)
    level = await main_level(screen)
    return render(
        screen,
        "overview",
        stats=stats,
        standing=await screen.site.watch.standing(),
        level=level,
        top=await screen.listing("top", level=level),
        degrees=await screen.listing("degrees", size=0),
    )


async def structure(screen: Screen) -> web.Response:
    await screen.choose_graph()
    values = {"level": screen.choice("level", LEVELS), "all": screen.given.get("all") == "true"}
    [row], degrees = await screen.rows("structure", **values), await screen.rows("degrees", **values)
    return render(screen, "structure", row=row, degrees=degrees, values=values)
