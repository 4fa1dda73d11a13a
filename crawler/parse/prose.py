"""A page's text, with the place of each link."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.parse.document import Document, parser_limits, read_document
from crawler.parse.page import MAX_TEXT_LENGTH
from crawler.parse.text import anchor_of, lay_out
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
    text: str  # Of the body, with single spaces.
    links: list[PlacedLink]  # Frames, refreshes and scripts have no place, and are left out.

    def around(self, link: PlacedLink, width: int) -> tuple[str, str]:
        """Up to `width` characters before a link, and after it."""
        return self.text[max(link.start - width, 0) : link.start], self.text[link.stop : link.stop + width]


def read(capture: Capture) -> Prose:
    """Read an HTML page. Raise OverLimitError if it defeats the parser."""
    with parser_limits():
        return of(read_document(capture))


def of(document: Document) -> Prose:
    @cache
    def resolve(href: str) -> str | None:
        with suppress(ValueError):
            return urls.resolve(href, document.base, document.encoding)
        return None

    written = [(href, element) for href, element, _ in document.links if element is not None]
    text, places = lay_out(document.tree.body, {element.mem_id for _, element in written})
    links = []
    for href, element in written:
        if element.mem_id in places and (address := resolve(href.partition("#")[0])):
            start, stop = places[element.mem_id]
            stop -= text.endswith(" ", start, stop)
            start += text.startswith(" ", start, stop)
            links.append(PlacedLink(address, element, start, stop))
    return Prose(text, links)
