"""From a template and its values to a response in which crawled text can only be text."""

import re
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import Any
from zlib import crc32

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from api.explorer import language, map_drawing
from api.explorer.drawings import DegreePlot, Neighbourhood, name_of, short_name
from api.explorer.language import WORDS
from api.explorer.map_drawing import MapDrawing
from api.explorer.owner import FORM_FIELD
from api.explorer.screen import Screen
from api.queries.structure import Degree, Structure
from crawler.common import urls
from crawler.common.text import printable
from crawler.common.threads import on_own_thread
from graphbuild.search.match import CLOSE, OPEN

_STATIC = {f"/{file.name}": file.read_bytes() for file in files(__package__).joinpath("static").iterdir()}
_QUOTED = 90  # Characters on either side of a link.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src data:; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "same-origin",  # With none at all, a browser would not name a form's origin either.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
    "Vary": "Accept-Language, Cookie",
}


def _shown(value: object) -> object:
    """Escaping stops markup, but not the marks that reverse text."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    """For a box of several lines, whose breaks and tabs `_shown` would spell out."""
    return Markup("\n").join("\t".join(map(printable, line.split("\t"))) for line in text.splitlines())


def _end_of(text: str) -> str:
    """The last words before a link. Thai has few spaces, so a long run is cut before a consonant."""
    if len(text) <= _QUOTED:
        return text
    return "… " + re.sub(r"^\S{0,30} |^[ะ-ฺๅ-๎]+", "", text[-_QUOTED:], count=1)


def _start_of(text: str) -> str:
    return text if len(text) <= _QUOTED else re.sub(r" \S{0,30}$|[เ-ไ]$", "", text[:_QUOTED], count=1) + " …"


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
    percent="{:.0%}".format,
    readable=urls.readable,
    host=urls.host,
    short=short_name,
    name=name_of,
    lines=_lines,
    end_of=_end_of,
    start_of=_start_of,
    pieces=re.compile(f"[{OPEN}{CLOSE}]").split,  # Of a snippet. Every second one is a match.
)
_templates.globals.update(
    DegreePlot=DegreePlot,
    Neighbourhood=Neighbourhood,
    maps=map_drawing,
    language=language,
    FORM_FIELD=FORM_FIELD,
    static_version=crc32(b"".join(_STATIC[name] for name in sorted(_STATIC))),
)


def render(screen: Screen, template: str, status: int = 200, **values: object) -> web.Response:
    shared = {"screen": screen, "t": WORDS[screen.language], "view": template}
    html = _templates.get_template(f"{template}.html").render(values, **shared)
    return web.Response(text=html, status=status, content_type="text/html", headers=_HEADERS)


async def render_large(screen: Screen, template: str, **values: Any) -> web.Response:
    """For a page that would hold up the event loop."""
    return await on_own_thread(partial(render, screen, template, **values))


def draw_structure(row: Structure, degrees: Sequence[Degree], nodes: str, language: str) -> str:
    """The bow-tie and the degree distributions, as an SVG file. `nodes` is the phrase for what they count."""
    values = {"row": row, "plot": DegreePlot(degrees), "nodes": nodes, "t": WORDS[language]}
    return _templates.get_template("structure.svg").render(values)


def draw_map(drawing: MapDrawing, tag: str | None, language: str) -> str:
    return _templates.get_template("map.svg").render(drawing=drawing, tag=tag, t=WORDS[language])


def attachment(body: bytes, content_type: str, name: str) -> web.Response:
    headers = {"Content-Type": content_type, "Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(body=body, headers=_HEADERS | headers)


def static_file(path: str) -> web.Response | None:
    """Its URL changes with its content, so browsers may keep it."""
    if path not in _STATIC:
        return None
    kind = "text/css" if path.endswith(".css") else "text/javascript"
    return web.Response(body=_STATIC[path], content_type=kind, headers={"Cache-Control": "max-age=31536000"})
