"""What a page says of each of its links. This runs in the parse workers."""

import struct
from functools import lru_cache
from urllib.parse import unquote_to_bytes
from zlib import crc32

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.parse.prose import Prose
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


def describe(topic: Topic, prose: Prose, html: bytes) -> Clues:
    """Describe the first link to each address."""
    page = crc32(html)
    is_feature = topic.idf.__contains__
    clues = {}
    for link in prose.links:
        url, element, start, _ = link
        if url in clues:
            continue
        name, known = _read_name(url, link.anchor[:_NAME_CHARACTERS])
        before, after = prose.around(link, _REACH_CHARACTERS)
        around = list(filter(is_feature, words(before)[-_REACH:] + words(after)[:_REACH]))
        passage = page + 1 + start // _PASSAGE_CHARACTERS
        features = [page % HASHES, passage % HASHES, _hash(_markup(element)), *known, *map(_hash, around)]
        clues[url] = _CLUE.pack(
            topic.score_words(name) if any(map(is_feature, name)) else 0,
            topic.score_words(around) if around else 0,
            *(features + _EMPTY)[:FEATURES],
        )
    return clues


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
