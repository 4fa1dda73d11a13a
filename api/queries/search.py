"""Finding pages by their words."""

from typing import Annotated

from msgspec import Meta

from api.asking.query import Rows
from crawler.common.errors import UsageError
from graphbuild.analysis.search import Match, match_rows, matching_pages, words_of
from graphbuild.snapshot.graph import Graph

MAX_CHARACTERS = 300
MAX_WORDS = 16

Words = Annotated[str, Meta(description="The words to find.", max_length=MAX_CHARACTERS)]


def search(graph: Graph, q: Words) -> Rows[Match]:
    """The pages with all these words in their title or anchors, best-ranked first."""
    if any("\ud800" <= letter <= "\udfff" for letter in q):  # How Python holds undecodable bytes.
        raise UsageError("`q` is not valid UTF-8; send Thai text as UTF-8")
    words = words_of(q)
    if not 1 <= len(words) <= MAX_WORDS:
        raise UsageError(f"`q` has {len(words)} words; give from 1 to {MAX_WORDS}")
    ids = matching_pages(graph, words)
    return Rows(len(ids), lambda offset, limit: match_rows(graph, words, ids[offset : offset + limit]))
