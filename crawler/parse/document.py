"""From an HTML capture to its tree, and to every way onward that it offers, as each is written."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError
from w3lib.encoding import html_to_unicode

from crawler.common import urls
from crawler.common.workers import OverLimitError, limits
from crawler.parse import scripts
from crawler.parse.scripts import Scripts
from crawler.parse.text import line_of
from crawler.storage.capture import Capture, escape_raw_bytes

AGENT = "yongyai"  # The name by which robots rules address us.
MAX_REDIRECT_DELAY_S = 30  # A page that waits longer is there to be read, so its refresh is only a link.

_ELEMENTS = "a, area, frame, iframe, meta, base, title, script, style, form"
_HANDLERS = "onclick", "onmousedown", "onmouseup", "ondblclick", "onchange", "onload"
_SCRIPTED = ", ".join([*(f"[{name}]" for name in _HANDLERS), '[href^="javascript:" i]', "select"])
_SCRIPT_TYPE = re.compile(r"\s*$|.*(?:javascript|ecmascript|jscript|module)", re.I)
_REFRESH = re.compile(r"""\s*([\d.]++)\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(\S.*))""", re.I | re.S)
_ADDRESS_LIKE = re.compile(r"\S*(?:[/?]|\.[a-z]{2,5}$)", re.I)

# Our parser runs no scripts, so it reads the markup in `noscript`, which to a browser is mere text. These
# elements would take the rest of the page for their own text if they were left open there.
_NOSCRIPT = re.compile(rb"<noscript[\s>].{0,20000}?</noscript", re.I | re.S)
_SWALLOWER = re.compile(rb"</?(?:iframe|textarea|title|xmp|noembed|noframes|plaintext)\b[^<>]*+>", re.I)
_SELF_CLOSED = re.compile(rb"<(a|script|style|title|iframe|textarea|select|button|noscript)(\s[^<>]*)?/>")

Written = tuple[str, LexborNode | None, str | None]  # The href, the element with its anchor, and its `rel`.


class Document(NamedTuple):
    """A parsed page without its scripts and styles."""

    tree: LexborHTMLParser
    html: bytes  # In UTF-8.
    encoding: str  # The page's own.
    base: str
    title: str
    links: list[Written]
    refresh: str | None  # The link that a browser soon follows by itself.
    jump: str | None  # The link that a script follows, whatever the visitor does.
    directives: list[str]  # For robots, from its `meta` tags.


@contextmanager
def parser_limits() -> Iterator[None]:
    """Raise OverLimitError if a page takes too much time or memory."""
    try:
        with limits():
            yield
    except SelectolaxError as error:  # How the parser reports that it ran out of memory.
        raise OverLimitError from error


def read_document(capture: Capture) -> Document:
    """Call it under `parser_limits`."""
    encoding, html = _as_utf8(capture)
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    may_navigate = any(hint in html for hint in scripts.HINTS)
    base, title = None, ""
    links: list[Written] = []
    sources: list[str] = []
    directives: list[str] = []
    refreshes = refresh_headers(capture)
    fallbacks: list[str] = []  # Refreshes for visitors without scripts.

    for element in tree.css(_ELEMENTS):
        tag, attributes = element.tag, element.attributes
        if tag == "a" or tag == "area":
            if "href" in attributes:
                links.append((attributes["href"] or "", element, attributes.get("rel")))
            elif href := attributes.get("xlink:href"):
                links.append((href, element, None))
        elif tag == "script" or tag == "style":
            if may_navigate and tag == "script" and _is_run(attributes):
                sources.append(element.text())
            element.decompose(recursive=False)  # Code is neither anchor nor text.
        elif tag == "meta":
            content = attributes.get("content") or ""
            if (attributes.get("name") or "").lower() in ("robots", AGENT):
                directives.append(content)
            elif (attributes.get("http-equiv") or "").lower() == "refresh":
                (fallbacks if element.parent and element.parent.tag == "noscript" else refreshes).append(
                    content
                )
        elif tag == "title":
            if not title and element.parent and element.parent.tag in ("head", "body"):  # Not SVG's.
                title = line_of(element)
        elif tag == "base":
            base = attributes.get("href") if base is None else base
        elif tag == "form":
            links += _button_form(element)
        elif source := attributes.get("src"):
            links.append((source, None, None))

    base = _resolve(base, capture.url, encoding) or capture.url
    targets = list(filter(None, map(read_refresh, refreshes)))
    links += [(href, None, None) for _, href in targets]
    refresh = next((href for delay_s, href in targets if delay_s <= MAX_REDIRECT_DELAY_S), None)
    # A fallback may be the site's own version without scripts. Elsewhere, it only tells how to turn them on.
    for _, href in filter(None, map(read_refresh, fallbacks)):
        if urls.host(_resolve(href, base, encoding) or base) == urls.host(capture.url):
            links.append((href, None, None))
    jump = _add_scripted_links(tree, Scripts(sources), links) if may_navigate else None
    return Document(tree, html, encoding, base, title, links, refresh, jump, directives)


def refresh_headers(capture: Capture) -> list[str]:
    return list(map(escape_raw_bytes, capture.headers("Refresh")))


def read_refresh(content: str) -> tuple[int, str] | None:
    """Return the delay in seconds and the href of a refresh, unless it is invalid or only reloads the page.

    >>> read_refresh("5; URL='main.php'"), read_refresh("30")
    ((5, 'main.php'), None)
    """
    found = _REFRESH.match(content)
    if not (found and (href := found[2] or found[3] or found[4])):
        return None
    return int(found[1].partition(".")[0][:9] or 0), href


def _as_utf8(capture: Capture) -> tuple[str, bytes]:
    """Return the page's encoding, and markup that our parser will read as a browser reads the page."""
    encoding, text = html_to_unicode(capture.content_type, capture.body, url=capture.url)
    is_utf8 = encoding == "utf-8" and "\ufffd" not in text and not capture.body.startswith(BOM_UTF8)
    html = capture.body if is_utf8 else text.encode()
    if (capture.content_type or "").startswith("application/xhtml+xml"):
        html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
    if b"<noscript" in html or b"<NOSCRIPT" in html:
        html = _NOSCRIPT.sub(lambda noscript: _SWALLOWER.sub(b"", noscript[0]), html)
    return encoding, html


def _resolve(href: str | None, base: str, encoding: str) -> str | None:
    with suppress(ValueError):
        return urls.resolve(href, base, encoding) if href else None
    return None


def _is_run(script: dict[str, str | None]) -> bool:
    return "src" not in script and _SCRIPT_TYPE.match(script.get("type") or "") is not None


def _button_form(form: LexborNode) -> list[Written]:
    """A form that sends nothing is a link in the shape of a button."""
    action = form.attributes.get("action")
    if (
        not action
        or (form.attributes.get("method") or "get").lower() != "get"
        or "onsubmit" in form.attributes
    ):
        return []
    controls = form.css("input, button, select, textarea")
    for control in controls:
        kind = control.attributes.get("type") or ("submit" if control.tag == "button" else "text")
        if kind.lower() != "submit" or control.attributes.get("name"):
            return []
    return [(action.partition("?")[0], controls[0], None)] if controls else []


def _add_scripted_links(tree: LexborHTMLParser, code: Scripts, links: list[Written]) -> str | None:
    """Add where scripts, handlers and menus go. Return where the page goes by itself, if that is plain."""
    by_itself = code.addresses()
    for element in tree.css(_SCRIPTED):
        attributes = element.attributes
        href = attributes.get("href") or ""
        handlers = [attributes.get(name) for name in _HANDLERS]
        handlers.append(unquote(href[11:]) if href[:11].lower() == "javascript:" else None)
        found = [address for handler in handlers if handler for address in code.addresses(handler)]
        if element.tag in ("body", "frameset"):
            by_itself += found
        else:
            links += [(address, element, attributes.get("rel")) for address in found]
        if element.tag == "select":
            links += _menu_links(element, code)
    links += [(address, None, None) for address in by_itself]
    if written := code.written_html():
        for element in LexborHTMLParser(written).css("a[href], area[href], frame[src], iframe[src]"):
            is_frame = "frame" in (element.tag or "")
            links.append(
                (element.attributes["src" if is_frame else "href"] or "", None if is_frame else element, None)
            )
    return by_itself[0] if by_itself and code.is_unconditional else None


def _menu_links(select: LexborNode, code: Scripts) -> list[Written]:
    attributes = select.attributes
    names = [name for name in (attributes.get("id"), attributes.get("name")) if name]
    if (prefix := code.menu_prefix(attributes.get("onchange") or "", names)) is None:
        return []
    links: list[Written] = []
    for option in select.css("option[value]:not([disabled])"):
        value = (option.attributes["value"] or "").strip()
        # The first option is often a prompt, with a value that stands for no choice.
        if value not in ("", "#", "0", "-1") and (prefix or _ADDRESS_LIKE.match(value)):
            links.append((prefix + value, option, None))
    return links
