"""A topic: a weight for each feature word. A page's score is the cosine of its tf-idf vector with them."""

import math
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable
from operator import mul
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from crawler.common.errors import FormatError, NotFoundError
from crawler.common.files import write_json
from crawler.parse import main_text
from crawler.parse.document import Document, parser_limits, read_document
from crawler.storage.capture import Capture
from crawler.topic.lexicon import Lexicon, Word
from crawler.topic.words import words

FORMAT, VERSION = "yongyai topic", 2
MAX_WORDS, MAX_TEXT_BYTES = 1200, 8000  # Of a page's text, in UTF-8. The rest is not read.
MAX_FILE_BYTES = 16 << 20  # A model takes up to 3 MB.
LOG_ODDS_APART = 6  # The relevance of the mean negative example and the mean positive: about 0.05 and 0.95.

_LOG_ODDS_PER_WEIGHT = 4  # About the ratio of the two in a lexicon.
_TRAIN = "make one with `yongyai topic train`"

Weights = dict[str, Annotated[float, Meta(ge=-1, le=1)]]
Rarities = dict[str, Annotated[float, Meta(gt=0, le=100)]]


class _Header(msgspec.Struct, frozen=True, kw_only=True):
    format: str
    version: int


class Topic(_Header, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    classifier: str
    threshold: Annotated[float, Meta(ge=-1, le=1)]  # The score from which a page is relevant.
    slope: Annotated[float, Meta(gt=0)]  # How fast relevance rises there.
    examples: tuple[str, ...] = ()  # URLs of the positive examples.
    idf: Rarities
    weights: Weights  # Of unit length, for the same words.
    lexicon: Lexicon | None = None  # From version 2.

    def score(self, text: str) -> float:
        return self.score_words(page_words(text))

    def score_words(self, found: Iterable[str]) -> float:
        """Return the cosine, from -1 to 1. It is 0 if no word is a feature."""
        counts = Counter(filter(self.idf.__contains__, found))
        vector = list(map(mul, counts.values(), map(self.idf.__getitem__, counts)))
        return sum(map(mul, vector, map(self.weights.__getitem__, counts))) / (math.hypot(*vector) or 1)

    def relevance(self, score: float) -> float:
        """Map a score to 0..1 by a logistic curve. A page is relevant from 0.5 up."""
        return (1 + math.tanh(self.slope * (score - self.threshold) / 2)) / 2

    def lexicon_for_links(self) -> Lexicon:
        """A model without a lexicon makes do with its feature words."""
        if self.lexicon:
            return self.lexicon
        scale = self.slope / LOG_ODDS_APART
        scaled = {word: weight * scale for word, weight in self.weights.items()}
        return Lexicon(
            0, {w: Word(self.idf[w], scaled[w], _LOG_ODDS_PER_WEIGHT * scaled[w], 0) for w in scaled}
        )

    def save(self, path: Path | str) -> None:
        write_json(Path(path), self)

    @staticmethod
    def load(path: Path | str) -> "Topic":
        file = Path(path)
        if not file.exists():
            raise NotFoundError(f"there is no topic model at {path}; {_TRAIN}")
        if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
            raise FormatError(f"{path} is not a topic model; {_TRAIN}")
        data = file.read_bytes().removeprefix(BOM_UTF8)
        try:
            header = msgspec.json.decode(data, type=_Header)
            if header.format != FORMAT:
                raise ValueError(f"its format is {header.format[:40]!r}")
            if header.version > VERSION:
                raise FormatError(f"{path} is a topic model of a newer release; upgrade yongyai, or {_TRAIN}")
            topic = msgspec.json.decode(data, type=Topic)
            if not topic.weights or topic.weights.keys() != topic.idf.keys():
                raise ValueError("`weights` and `idf` must list the same words")
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise FormatError(f"{path} is not a topic model, or is damaged ({error}); {_TRAIN}") from None
        return topic


def page_text(capture: Capture) -> str:
    """Return a page's title and the start of its main text. Raise OverLimitError as `page.parse` does."""
    with parser_limits():
        return document_text(read_document(capture))


def document_text(document: Document) -> str:
    return f"{document.title} {main_text.of(document, enough_letters=MAX_TEXT_BYTES)}"


def page_words(text: str) -> list[str]:
    """Return the words by which a page is judged, in training as in scoring."""
    start = " ".join(text.split(maxsplit=MAX_WORDS)[:MAX_WORDS])[:MAX_TEXT_BYTES]
    return words(start.encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore"))
