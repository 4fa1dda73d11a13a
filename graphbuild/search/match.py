"""A row of a search. It lies apart, so that a command which does not search need not load the engine."""

import msgspec

OPEN, CLOSE = "«", "»"


class Match(msgspec.Struct, gc=False):
    id: int
    url: str
    title: str
    pagerank: float
    in_title: bool  # whether the title has any of the words
    anchor: str  # for each word that the title lacks, the commonest anchor that has it
    snippet: str  # of its text, with the matches between OPEN and CLOSE
    score: float | None  # None without an index
    partial: bool  # it lacks some of the words
    copies: int  # the near copies of it that were found too, and have no row
