"""Finding pages by their words."""

from typing import Annotated

from msgspec import Meta

from api.asking.lookup import Within
from api.asking.query import Rows
from crawler.common.errors import UsageError
from graphbuild.search.match import Match
from graphbuild.snapshot.graph import Graph

MAX_CHARACTERS = 300
MAX_WORDS = 16

Words = Annotated[
    str, Meta(description='The words to find. A "phrase" goes in quotes.', max_length=MAX_CHARACTERS)
]


def search(
    graph: Graph,
    q: Words,
    within: Within = None,
    fold: Annotated[bool, Meta(description="Give one row for a page and its near copies.")] = True,
) -> Rows[Match]:
    """The pages with these words in their title, anchors or text, best first."""
    from graphbuild.search.asked import parts_of
    from graphbuild.search.results import find

    if any("\ud800" <= letter <= "\udfff" for letter in q):  # How Python holds undecodable bytes.
        raise UsageError("`q` is not valid UTF-8; send Thai text as UTF-8")
    parts = parts_of(q)
    if not 1 <= len(parts) <= MAX_WORDS:
        raise UsageError(f"`q` has {len(parts)} words; give from 1 to {MAX_WORDS}")
    results = find(graph, parts, within, fold=fold)
    return Rows(results.total, results.read, note=results.note)
