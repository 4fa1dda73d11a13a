"""What a page says of each of its links. This runs in the parse workers."""

import re
import struct
from functools import cache, lru_cache
from itertools import filterfalse
from urllib.parse import unquote_to_bytes
from zlib import crc32

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.parse.prose import Prose
from crawler.topic.lexicon import Judge
from crawler.topic.words import STOP_WORDS, words

HASHES = 1 << 16
FEATURES, PLACES = 16, 4  # A link's features: four say where it stands and leads, and the rest what it says.
FOLDER = PLACES - 1  # Which of them is the folder that it leads to.

# A clue: the score of the anchor and URL, that of the words around, and the features' hashes or zeros.
_CLUE = struct.Struct(f"<2f{FEATURES}H")
NO_CLUE = bytes(_CLUE.size)
Clues = dict[str, bytes]  # By address.

_REACH_CHARACTERS = 70  # Either side of a link: about ten words.
_NAME_CHARACTERS = 100  # Read of an anchor, and of the end of a URL.
_NAME_FEATURES = FEATURES - PLACES - 2  # Its words, beside its shape and its ending.
_PASSAGE_CHARACTERS = 500
_SHAPE_CHARACTERS, _ENDING_CHARACTERS = 8, 3
_KINDS = bytes.maketrans(
    bytes([*range(ord("A"), ord("Z") + 1), *range(ord("a"), ord("z") + 1), *b"0123456789", *range(128, 256)]),
    b"A" * 26 + b"a" * 26 + b"9" * 10 + b"x" * 128,
)
_REPEAT = re.compile(rb"(.)(?=\1)")


def describe(judge: Judge, prose: Prose, html: bytes) -> Clues:
    """Describe the links of a `prose.sketch`, which has one for each address."""

    @cache
    def passage_score(number: int) -> float:
        start = number * _PASSAGE_CHARACTERS
        return judge.context(words(prose.text[start : start + _PASSAGE_CHARACTERS]))

    page = crc32(html)
    clues = {}
    for link in prose.links:
        url, element, start, _ = link
        name_score, name_features = _read_name(judge, url, link.anchor[:_NAME_CHARACTERS])
        around = words(" ".join(prose.around(link, _REACH_CHARACTERS)))
        passage = start // _PASSAGE_CHARACTERS
        context_score = (judge.context(around) + passage_score(passage)) / 2
        places = page % HASHES, (page + 1 + passage) % HASHES, _hash(_markup(element))
        clues[url] = _CLUE.pack(name_score, context_score, *places, *name_features)
    return clues


@lru_cache(maxsize=4096)  # A site's menus are on all its pages.
def _read_name(judge: Judge, url: str, anchor: str) -> tuple[float, list[int]]:
    """Return the score of an anchor and its URL, and all of a link's features from the URL's folder on."""
    path = unquote_to_bytes(url.split("/", 3)[-1]).decode(errors="replace")
    name = words(f"{anchor} {path[-_NAME_CHARACTERS:]}")
    folder = urls.node(url).rpartition("/")[0]
    distinct = list(filterfalse(STOP_WORDS.__contains__, dict.fromkeys(name)))
    features = [folder, f"={_shape(anchor)}", f"-{anchor[-_ENDING_CHARACTERS:]}", *distinct[:_NAME_FEATURES]]
    return judge.name(distinct), [*map(_hash, features), *[0] * (_NAME_FEATURES - len(distinct))]


@lru_cache(maxsize=4096)
def _shape(anchor: str) -> str:
    """Tell a name from a common noun, a date or a page number.

    >>> _shape("Marie Curie"), _shape("sulfuric acid"), _shape("หน้า 12")
    ('Aa Aa', 'a a', 'x 9')
    """
    return _REPEAT.sub(b"", anchor.encode(errors="replace").translate(_KINDS))[:_SHAPE_CHARACTERS].decode()


def _hash(feature: str) -> int:
    return crc32(feature.encode()) % HASHES


def _markup(link: LexborNode) -> str:
    """Tell a menu's links from a headline's or a paragraph's."""
    holder = link.parent or link
    return f"<{holder.tag} {holder.attributes.get('class')} {link.attributes.get('class')}"[:_NAME_CHARACTERS]
