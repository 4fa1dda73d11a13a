"""From a template and its values to a response in which crawled text can only be text."""

import re
from collections.abc import Sequence
from importlib.resources import files
from zlib import crc32

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from api.explorer.drawings import DegreePlot, Neighbourhood, short_name
from api.explorer.language import WORDS
from api.explorer.screen import Screen
from api.queries.structure import Degree, Structure
from crawler.common import urls
from crawler.common.text import plural, printable
from graphbuild.search.match import CLOSE, OPEN

_STYLE = files(__package__).joinpath("explorer.css").read_bytes()
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; frame-src 'self'; "
    "frame-ancestors 'self'; form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Vary": "Accept-Language",
}


def _shown(value: object) -> object:
    """Escaping stops markup, but not the marks that reverse text."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    number="{:,}".format,
    score="{:#.3g}".format,
    readable=urls.readable,
    host=urls.host,
    short=short_name,
    plural=plural,
    pieces=re.compile(f"[{OPEN}{CLOSE}]").split,  # Of a snippet. Every second one is a match.
)
_templates.globals.update(DegreePlot=DegreePlot, Neighbourhood=Neighbourhood, style_version=crc32(_STYLE))


def render(screen: Screen, template: str, status: int = 200, **values: object) -> web.Response:
    html = _templates.get_template(f"{template}.html").render(values, screen=screen, t=WORDS[screen.language])
    return web.Response(text=html, status=status, content_type="text/html", headers=_HEADERS)


def draw_structure(row: Structure, degrees: Sequence[Degree], level: str, language: str) -> Markup:
    """The bow-tie and the degree distributions, as SVG for a page or a file."""
    values = {"row": row, "plot": DegreePlot(degrees), "level": level, "t": WORDS[language]}
    return Markup(_templates.get_template("structure.svg").make_module(values))


def stylesheet() -> web.Response:
    """Its URL changes with its content, so browsers may keep it."""
    return web.Response(body=_STYLE, content_type="text/css", headers={"Cache-Control": "max-age=31536000"})
