"""A page's text, with the place of each link."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.parse.document import Document, parser_limits, read_document
from crawler.parse.page import MAX_TEXT_LENGTH
from crawler.parse.text import Places, anchor_of, lay_out, lay_out_roughly
from crawler.storage.capture import Capture


class PlacedLink(NamedTuple):
    address: str
    element: LexborNode
    start: int
    stop: int

    @property
    def anchor(self) -> str:
        """As `Page.links` has it. An image's `alt` is no part of the text."""
        return anchor_of(self.element)[:MAX_TEXT_LENGTH]


class Prose(NamedTuple):
    text: str  # Of the body.
    links: list[PlacedLink]  # Frames, refreshes and scripts have no place, and are left out.

    def around(self, link: PlacedLink, width: int) -> tuple[str, str]:
        """Up to `width` characters before a link, and after it."""
        return self.text[max(link.start - width, 0) : link.start], self.text[link.stop : link.stop + width]


def read(capture: Capture) -> Prose:
    """Read an HTML page. Raise OverLimitError if it defeats the parser."""
    with parser_limits():
        return of(read_document(capture))


def of(document: Document) -> Prose:
    addressed = _addressed(document)
    return _placed(addressed, *lay_out(document.tree.body, {element.mem_id for _, element in addressed}))


def sketch(document: Document) -> Prose:
    """A quicker `of` for a crawl. It has the first link to each address, and even inline tags part words."""
    firsts: dict[str, LexborNode] = {}
    for address, element in _addressed(document):
        firsts.setdefault(address, element)
    return _placed(firsts.items(), *lay_out_roughly(document.tree.body, firsts.values()))


def _addressed(document: Document) -> list[tuple[str, LexborNode]]:
    addresses: dict[str, str | None] = {}
    links = []
    for written, element, _ in document.links:
        if (href := written.partition("#")[0]) not in addresses:
            addresses[href] = None
            with suppress(ValueError):
                addresses[href] = urls.resolve(href, document.base, document.encoding)
        if element is not None and (address := addresses[href]):
            links.append((address, element))
    return links


def _placed(addressed: Iterable[tuple[str, LexborNode]], text: str, places: Places) -> Prose:
    links = []
    for address, element in addressed:
        if element.mem_id in places:
            start, stop = places[element.mem_id]
            stop -= text.endswith(" ", start, stop)
            start += text.startswith(" ", start, stop)
            links.append(PlacedLink(address, element, start, stop))
    return Prose(text, links)
