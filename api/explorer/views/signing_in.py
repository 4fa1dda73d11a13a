"""The owner signs in and out."""

from aiohttp import web

from api.explorer.forms import owners_form, read_form, texts
from api.explorer.rendering import render
from api.explorer.screen import ProblemError, Screen, redirect


async def form(screen: Screen) -> web.Response:
    """The link's key is in its fragment, which no browser sends. A script puts it in the form."""
    return render(screen, "signin", problem=None)


async def sign_in(screen: Screen) -> web.Response:
    key, response = texts(await read_form(screen)).get("key", ""), redirect(screen.link("/"))
    if screen.site.owner.sign_in(screen.request, key, response):
        return response
    return render(screen, "signin", 403, problem=ProblemError("wrong_key"))


async def sign_out(screen: Screen) -> web.Response:
    await owners_form(screen)
    screen.site.owner.sign_out(response := redirect(screen.link("/")))
    return response
