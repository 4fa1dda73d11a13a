"""The explorer's paths."""

from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from api.explorer.rendering import render, static_file
from api.explorer.screen import ProblemError, Screen, Site, redirect
from api.explorer.views import answers, crawl, entities, maps, nodes, overview, signing_in
from api.explorer.views.levels import SITE_LEVELS
from crawler.common.errors import YongyaiError

View = Callable[[Screen], Awaitable[web.Response]]

_VIEWS: dict[str, View] = {
    "/": overview.overview,
    "/structure": overview.structure,
    "/search": nodes.search,
    "/find": nodes.find,
    "/page": nodes.page,
    **{f"/{level}": partial(nodes.site, level=level) for level in SITE_LEVELS},
    "/links": nodes.links,
    "/map": maps.map_view,
    "/map.svg": maps.map_file,
    "/matrix": maps.matrix,
    "/matrix.csv": maps.matrix_file,
    "/rankings": answers.rankings,
    "/communities": answers.communities,
    "/broken": answers.broken,
    "/spam": answers.spam,
    "/changes": answers.changes,
    "/crawl": crawl.crawl,
    "/entities": entities.editor,
    "/signin": signing_in.form,
}
_FORMS: dict[str, View] = {
    "/crawl": crawl.steer,
    "/entities": entities.save,
    "/signin": signing_in.sign_in,
    "/signout": signing_in.sign_out,
}


async def handle(request: web.BaseRequest, site: Site) -> web.Response:
    if (response := static_file(request.path)) is not None:
        return response
    screen = Screen(request, site)
    try:
        if view := (_FORMS if request.method == "POST" else _VIEWS).get(request.path):
            return await view(screen)
        if request.method != "POST" and (path := request.path.rstrip("/").lower()) in _VIEWS:
            return redirect(screen.address(path, screen.given))
        raise ProblemError("no_such_page", 404, subject=request.path)
    except ProblemError as problem:
        return render(screen, "error", problem.status, problem=problem)
    except YongyaiError as error:
        return refusal(request, site, error)


def refusal(request: web.BaseRequest, site: Site, error: YongyaiError) -> web.Response:
    """The page for an error whose text is fit for the public."""
    screen, problem = Screen(request, site), ProblemError.of(error)
    if error.code == "no_graph":
        problem.links, problem.detail = {"see_crawl": screen.link("/crawl")}, ""
    elif error.code in ("busy", "timeout", "expired"):
        problem.links = {"try_again": screen.here()}
    return render(screen, "error", problem.status, problem=problem)
