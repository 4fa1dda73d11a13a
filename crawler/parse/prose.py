"""A page's text as a reader sees it, with the place of each link."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.parse.page import MAX_TEXT_LENGTH, Page, anchor_of, parser_limits, read_document
from crawler.storage.capture import Capture

# Thai has no spaces between words, so these must add none. Any other element parts the text.
_INLINE = {
    "a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "em", "font", "i", "ins", "mark", "nobr",
    "q", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "wbr",
}  # fmt: skip


class PlacedLink(NamedTuple):
    address: str
    anchor: str  # As `Page.links` has it. An image's `alt` is no part of the text.
    start: int
    stop: int


class Prose(NamedTuple):
    text: str  # With single spaces.
    links: list[PlacedLink]  # In the page's order. Frames and refreshes have no place, and are left out.

    def around(self, link: PlacedLink, width: int) -> tuple[str, str]:
        """Up to `width` characters before a link, and after it."""
        return self.text[max(link.start - width, 0) : link.start], self.text[link.stop : link.stop + width]


def read(capture: Capture) -> Prose:
    """Read an HTML page. Raise OverLimitError if it defeats the parser."""
    with parser_limits():
        return _read(capture)


def _read(capture: Capture) -> Prose:
    document = read_document(capture, Page())
    text, places = _lay_out(document.tree.body)
    links = []
    for href, element, _ in document.links:
        if element is not None and element.mem_id in places:
            with suppress(ValueError):
                if address := urls.resolve(href.partition("#")[0], document.base, document.encoding):
                    start, stop = places[element.mem_id]
                    own = text[start:stop]
                    stop -= own.endswith(" ")
                    start = min(start + own.startswith(" "), stop)
                    links.append(PlacedLink(address, anchor_of(element)[:MAX_TEXT_LENGTH], start, stop))
    return Prose(text.rstrip(), links)


def _lay_out(body: LexborNode | None) -> tuple[str, dict[int, list[int]]]:
    """The text, and where in it each `a` and `area` starts and stops."""
    pieces: list[str] = []
    places: dict[int, list[int]] = {}
    length, after_space = 0, True
    for node, tag in _walk(body):
        if tag in ("a", "area"):
            places.setdefault(node.mem_id, []).append(length)
        if tag in _INLINE or tag == "-comment":
            continue
        raw = (node.text_content or "") if tag == "-text" else " "
        piece = " ".join(f".{raw}.".split())[1:-1]  # The dots keep a space at either end.
        if piece := piece.lstrip() if after_space else piece:
            pieces.append(piece)
            length, after_space = length + len(piece), piece[-1] == " "
    return "".join(pieces), places


def _walk(root: LexborNode | None) -> Iterator[tuple[LexborNode, str | None]]:
    """Each text once, and each element on the way in and on the way out. No recursion: pages nest deeply."""
    open_elements: list[LexborNode] = []
    node = None if root is None else root.child
    while node is not None or open_elements:
        if node is None:
            node = open_elements.pop()
        elif node.tag != "-text":
            yield node, node.tag
            open_elements.append(node)
            node = node.child
            continue
        yield node, node.tag
        node = node.next
