"""From an HTML capture to its tree, and to every way onward that it offers, as each is written."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import unquote, urlencode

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

_MAX_DATA_ATTRIBUTES = 8  # Of those that a page's listeners go to. Each costs a pass over the tree.
_MAX_BUTTONS = 20  # Of one form. Each repeats all its hidden fields.

_FEW_LINKS = 20
_ELEMENTS = "a, area, frame, iframe, meta, base, title, script, style, form, object, embed"
_HANDLERS = "onclick", "onmousedown", "onmouseup", "ondblclick", "onchange", "onload"
_SCRIPTED = ", ".join([*(f"[{name}]" for name in _HANDLERS), '[href*="javascript:" i]', "select"])
_SCRIPT_TYPE = re.compile(r"\s*$|.*(?:javascript|ecmascript|jscript|module)", re.I)
_REFRESH = re.compile(
    r"""\s*+([\d.]++)(?![^;,\s])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.S
)
_PAGE_FILE = re.compile(r"[^?#]*\.html?(?:[?#]|$)", re.I)
_ADDRESS_LIKE = re.compile(r"\S*(?:[/?]|\.[a-z]{2,5}$)", re.I)
_BARE_WORD = re.compile(r"(?!(?:none|null|select)$)[a-z][a-z\d_-]+")

# Our parser runs no scripts, so it reads the markup in `noscript`, which to a browser is mere text. These
# elements would take the rest of the page for their own text if they were left open there.
_NOSCRIPT = re.compile(rb"<noscript[\s>](?>(?:[^<]++|<(?!/?noscript))*)</noscript", re.I)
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
            if tag == "script" and _is_run(attributes):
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
            links += _button_form(element, encoding)
        elif source := _framed_page(tag, attributes):
            links.append((source, None, None))

    base = resolve_or_none(base, capture.url, encoding) or capture.url
    targets = list(filter(None, map(read_refresh, refreshes)))
    links += [(href, None, None) for _, href in targets]
    refresh = next((href for delay_s, href in targets if delay_s <= MAX_REDIRECT_DELAY_S), None)
    if capture.header("Set-Cookie") and any(map(_is_prompt_reload, refreshes)):
        links.append((capture.url, None, None))  # It may show another page to a visitor with the cookie.
    code = scripts.read(sources, html, has_few_links=len(links) <= _FEW_LINKS)
    jump = _add_scripted_links(tree, code, links) if code else None

    def leads_inside(href: str) -> bool:
        target = resolve_or_none(href, base, encoding) or capture.url
        return target != capture.url and urls.host(target) == urls.host(capture.url)

    # A fallback may be the site's own version without scripts. If it leads elsewhere, or the page has other
    # ways in, it only tells how to turn scripts on.
    if fallbacks and not any(leads_inside(href) for href, _, _ in links):
        hrefs = (href for _, href in filter(None, map(read_refresh, fallbacks)))
        links += [(href, None, None) for href in hrefs if leads_inside(href)]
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
    return _seconds(found[1]), href


def _is_prompt_reload(content: str) -> bool:
    found = _REFRESH.match(content)
    return bool(found and not read_refresh(content) and _seconds(found[1]) <= MAX_REDIRECT_DELAY_S)


def _seconds(delay: str) -> int:
    return int(delay.partition(".")[0][:9] or 0)


def _as_utf8(capture: Capture) -> tuple[str, bytes]:
    """Return the page's encoding, and markup that our parser will read as a browser reads the page."""
    encoding, text = html_to_unicode(content_type := capture.content_type, capture.body, url=capture.url)
    is_utf8 = encoding == "utf-8" and "\ufffd" not in text and not capture.body.startswith(BOM_UTF8)
    html = capture.body if is_utf8 else text.encode()
    if (content_type or "").startswith("application/xhtml+xml"):
        html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
    if b"</noscript" in html:
        html = _NOSCRIPT.sub(lambda noscript: _SWALLOWER.sub(b"", noscript[0]), html)
    return encoding, html


def resolve_or_none(href: str | None, base: str, encoding: str) -> str | None:
    with suppress(ValueError):
        return urls.resolve(href, base, encoding) if href else None
    return None


def _is_run(script: dict[str, str | None]) -> bool:
    return "src" not in script and _SCRIPT_TYPE.match(script.get("type") or "") is not None


def _framed_page(tag: str | None, attributes: dict[str, str | None]) -> str | None:
    source = attributes.get("data" if tag == "object" else "src")
    if tag in ("frame", "iframe"):
        return None if tag == "iframe" and "srcdoc" in attributes else source
    kind = attributes.get("type")
    is_page = kind.lower().startswith("text/html") if kind else _PAGE_FILE.match(source or "")
    return source if is_page else None


def _button_form(form: LexborNode, encoding: str) -> list[Written]:
    """A form with nothing to fill in is a link in the shape of a button."""
    own = form.attributes
    if (own.get("method") or "get").lower() != "get" or "onsubmit" in own:
        return []
    hidden, buttons = [], []
    for control in form.css("input, button, select, textarea"):
        attributes = control.attributes
        kind = (attributes.get("type") or ("submit" if control.tag == "button" else "text")).lower()
        if "disabled" in attributes:
            continue
        if kind == "submit":
            buttons.append(control)
        elif kind == "hidden" and attributes.get("value"):  # An empty one waits for a script to fill it.
            hidden += _field(attributes)
        else:
            return []
    links: list[Written] = []
    for button in buttons[:_MAX_BUTTONS]:
        attributes = button.attributes
        action = attributes.get("formaction") or own.get("action")
        if action and (attributes.get("formmethod") or "get").lower() == "get":
            query = urlencode(hidden + _field(attributes), encoding=encoding, errors="xmlcharrefreplace")
            path = action.partition("#")[0].partition("?")[0]
            links.append((f"{path}?{query}" if query else path, button, None))
    return links


def _field(control: dict[str, str | None]) -> list[tuple[str, str]]:
    return [(name, control.get("value") or "")] if (name := control.get("name")) else []


def _add_scripted_links(tree: LexborHTMLParser, code: Scripts, links: list[Written]) -> str | None:
    """Add where scripts, handlers and menus go. Return where the page goes by itself, if that is plain."""
    by_itself = code.addresses()
    menus = []
    for element in tree.css(_SCRIPTED):
        attributes = element.attributes
        href = (attributes.get("href") or "").lstrip()
        handlers = [attributes.get(name) for name in _HANDLERS]
        handlers.append(unquote(href[11:]) if href[:11].lower() == "javascript:" else None)
        found = []
        for handler in filter(None, handlers):
            found += code.addresses(handler)
            found += filter(None, map(attributes.get, code.attributes(handler)))
        if element.tag in ("body", "frameset"):
            by_itself += found
        else:
            links += [(address, element, attributes.get("rel")) for address in found]
        if element.tag == "select":
            menus.append(element)
    for menu in menus:
        links += _menu_links(menu, code)
    for name in code.attributes()[:_MAX_DATA_ATTRIBUTES]:
        # Widgets keep addresses in such attributes too, so only what is clicked in place of a link counts.
        for element in tree.css(f":is(tr, td, li, button)[{name}]"):
            if _ADDRESS_LIKE.match(address := element.attributes[name] or ""):
                links.append((address, element, None))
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
    for place, option in enumerate(select.css("option")):
        value = (option.attributes.get("value") or "").strip()
        if value in ("", "#", "0", "-1") or "disabled" in option.attributes:
            continue
        # A prompt or a divider has a value too, which stands for no choice. The prompt comes first.
        if prefix or _ADDRESS_LIKE.match(value) or (place and _BARE_WORD.fullmatch(value)):
            links.append((prefix + value, option, None))
    return links
