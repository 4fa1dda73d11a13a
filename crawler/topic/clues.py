"""What a page says of each of its links. This runs in the parse workers."""

import struct
from itertools import accumulate
from urllib.parse import unquote_to_bytes
from zlib import crc32

from selectolax.lexbor import LexborNode

from crawler import urls
from crawler.page import Document, anchor_of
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
        name = words(f"{anchor[:_NAME_CHARACTERS]} {_path(url)[-_NAME_CHARACTERS:]}")
        before = words(text[max(start - _REACH_CHARACTERS, 0) : start])[-_REACH:]
        stop = start + len(anchor) + 1
        around = list(filter(is_feature, before + words(text[stop : stop + _REACH_CHARACTERS])[:_REACH]))
        places = [f"#{page}", f"#{page}#{start // _PASSAGE_CHARACTERS}", _folder(url), _markup(element)]
        features = [*places, *dict.fromkeys(name + around)][:FEATURES]
        clues[url] = _CLUE.pack(
            topic.score_words(name) if any(map(is_feature, name)) else 0,
            topic.score_words(around) if around else 0,
            *[crc32(feature.encode()) % HASHES for feature in features],
            *[0] * (FEATURES - len(features)),
        )
    return clues


def _first_links(document: Document) -> dict[str, LexborNode]:
    links: dict[str, LexborNode] = {}
    for href, element, _ in document.links:
        try:
            url = urls.resolve(href.partition("#")[0], document.base, document.encoding)
        except ValueError:
            continue
        if url and element is not None:
            links.setdefault(url, element)
    return links


def _lay_out(document: Document, links: list[LexborNode]) -> tuple[str, list[int]]:
    """Return the text with single spaces, and where each link starts. Marks spare a walk over the tree."""
    for link in links:
        link.insert_before(_MARK)
    pieces = b" ".join(document.text().encode().split()).decode().split(_MARK)
    return "".join(pieces), list(accumulate(map(len, pieces)))


def _path(url: str) -> str:
    path = url.split("/", 3)[3]
    return unquote_to_bytes(path).decode(errors="replace") if "%" in path else path


def _folder(url: str) -> str:
    return urls.node(url).rpartition("/")[0]


def _markup(link: LexborNode) -> str:
    """Tell a menu's links from a headline's or a paragraph's."""
    holder = link.parent or link
    return f"<{holder.tag} {holder.attributes.get('class')} {link.attributes.get('class')}"
