"""What a page says of each of its links. This runs in the parse workers."""

import struct
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from urllib.parse import unquote_to_bytes
from zlib import crc32

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.parse.page import Document, anchor_of
from crawler.topic.model import Topic
from crawler.topic.words import words

HASHES = 1 << 16
FEATURES, PLACES = 16, 4  # A link's features: four say where it stands and leads, and the rest are words.

# A clue: the score of the anchor and URL, that of the words around, and the features' hashes or zeros.
_CLUE = struct.Struct(f"<2f{FEATURES}H")
NO_CLUE = bytes(_CLUE.size)
Clues = dict[str, bytes]  # By address.

_REACH = 10  # Words either side of a link.
_REACH_CHARACTERS = 80  # About enough to hold them.
_NAME_CHARACTERS = 100  # Read of an anchor, and of the end of a URL.
_PASSAGE_CHARACTERS = 500
_EMPTY = [0] * FEATURES
_MARK = "\0"  # No parsed text holds it.


def describe(topic: Topic, document: Document) -> Clues:
    """Describe the first link to each address. This marks the tree, so it comes after all other reading."""
    links = _first_links(document)
    anchors = list(map(anchor_of, links.values()))
    text, starts = _lay_out(document, list(links.values()))
    page = crc32(document.html)
    is_feature = topic.idf.__contains__
    clues = {}
    for (url, element), anchor, start in zip(links.items(), anchors, starts, strict=False):
        name, known = _read_name(url, anchor[:_NAME_CHARACTERS])
        before = words(text[max(start - _REACH_CHARACTERS, 0) : start])[-_REACH:]
        stop = start + len(anchor) + 1
        around = list(filter(is_feature, before + words(text[stop : stop + _REACH_CHARACTERS])[:_REACH]))
        passage = page + 1 + start // _PASSAGE_CHARACTERS
        features = [page % HASHES, passage % HASHES, _hash(_markup(element)), *known, *map(_hash, around)]
        clues[url] = _CLUE.pack(
            topic.score_words(name) if any(map(is_feature, name)) else 0,
            topic.score_words(around) if around else 0,
            *(features + _EMPTY)[:FEATURES],
        )
    return clues


def _first_links(document: Document) -> dict[str, LexborNode]:
    written: dict[str, LexborNode] = {}
    for href, element, _ in document.links:
        if element is not None:
            written.setdefault(href.partition("#")[0], element)
    links: dict[str, LexborNode] = {}
    for href, element in written.items():
        with suppress(ValueError):
            if url := urls.resolve(href, document.base, document.encoding):
                links.setdefault(url, element)
    return links


def _lay_out(document: Document, links: list[LexborNode]) -> tuple[str, list[int]]:
    """Return the text with single spaces, and where each link starts. Marks spare a walk over the tree."""
    for link in links:
        link.insert_before(_MARK)
    pieces = b" ".join(document.text().encode().split()).decode().split(_MARK)
    return "".join(pieces), list(accumulate(map(len, pieces)))


@lru_cache(maxsize=4096)  # A site's menus are on all its pages.
def _read_name(url: str, anchor: str) -> tuple[list[str], list[int]]:
    """Return the words of an anchor and its URL, and the hashes of the URL's folder and of those words."""
    path = unquote_to_bytes(url.split("/", 3)[-1]).decode(errors="replace")
    name = words(f"{anchor} {path[-_NAME_CHARACTERS:]}")
    folder = urls.node(url).rpartition("/")[0]
    return name, list(map(_hash, [folder, *dict.fromkeys(name)][:FEATURES]))


@lru_cache(maxsize=16_384)
def _hash(feature: str) -> int:
    return crc32(feature.encode()) % HASHES


def _markup(link: LexborNode) -> str:
    """Tell a menu's links from a headline's or a paragraph's."""
    holder = link.parent or link
    return f"<{holder.tag} {holder.attributes.get('class')} {link.attributes.get('class')}"[:_NAME_CHARACTERS]
