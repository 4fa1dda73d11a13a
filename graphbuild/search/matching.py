"""From what is asked to tantivy's queries."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import numpy as np
from tantivy import Occur, Query

from graphbuild.analysis.patterns import ids_of
from graphbuild.search.asked import Part, Term, terms_of
from graphbuild.search.documents import FRONT, GRAM, grams
from graphbuild.search.index import Index
from graphbuild.snapshot.graph import Graph

_INSIDE_SCORE = 0.01  # Of a part that only stands inside a word.
_MOST_LONGER_WORDS = 200
_PAIR_WEIGHT = 0.4  # Of two words that stand side by side as they were typed.
_MOST_PAIRED = 50_000  # Pages. For more, to read the words' positions takes longer than it is worth.


class Matcher:
    def __init__(
        self, graph: Graph, index: Index, parts: tuple[Part, ...], within: Sequence[range] | None
    ) -> None:
        self._index, self._parts = index, parts
        self._schema, self._searcher = index.schema, index.searcher
        self._filters = [] if within is None else [_unscored(self._among(graph, index, within))]

    def complete(self) -> Query:
        """The pages that have every part: as words anywhere, or inside a word of a title or an anchor."""
        required = [query for part in self._parts for query in self._having(part)]
        is_rare = any(self._pages_with(term) <= _MOST_PAIRED for term in terms_of(self._parts))
        return _query(must=[*required, *self._filters], should=self._pairs() if is_rare else [])

    def partial(self, complete: Query) -> Query | None:
        """The other pages that have some of the terms, and all that are quoted."""
        quoted = [query for part in self._parts if part.is_quoted for query in self._having(part)]
        terms = terms_of(tuple(part for part in self._parts if not part.is_quoted))
        if len(terms) + len(quoted) < 2 or not terms:
            return None
        some = [self._phrase("words", term.words) for term in terms]
        must, should = (quoted, some) if quoted else ([_query(should=some)], [])
        return _query(must=[*must, *self._filters], should=[*should, *self._pairs()], must_not=[complete])

    def front_pages(self, query: Query) -> Query:
        return _query(must=[query, _unscored(Query.term_query(self._schema, "site", FRONT, "basic"))])

    def _having(self, part: Part) -> list[Query]:
        as_words = [self._phrase("words", term.words) for term in part.terms]
        other_ways = [self._phrase("words", words) for words in self._in_longer_words(part)]
        if inside := self._inside(part.text, as_words):
            other_ways.append(inside)
        if not other_ways:
            return as_words or [Query.empty_query()]
        otherwise = Query.const_score_query(_query(should=other_ways), _INSIDE_SCORE)
        return [_query(should=[_query(must=as_words), otherwise]) if as_words else otherwise]

    def _in_longer_words(self, part: Part) -> list[list[str]]:
        """The other words with which a text may spell a Thai part.

        ICU's dictionary has compounds, and a name that it lacks takes letters from the word before.
        """
        if not part.is_long_thai or not part.terms:
            return []
        first, *rest = [word for term in part.terms for word in term.words]
        longer = self._index.words_around(f"{first}\n" if rest else first)
        return [[word, *rest] for word in islice(longer, _MOST_LONGER_WORDS)] if len(first) > 1 else []

    def _inside(self, text: str, as_words: list[Query]) -> Query | None:
        """The pages with a text in their title or an anchor, but not `as_words`. None if there are none."""
        if " " in text:
            return None
        if len(text) < GRAM:
            found = Query.regex_query(
                self._schema, "letters", "".join(f"\\u{{{ord(c):x}}}" for c in text) + ".*"
            )
            query = _query(must=[found], must_not=[_query(must=as_words)] if as_words else [])
        else:
            whole = grams(text)[: 1 - GRAM]
            rarest = min(whole, key=lambda gram: self._searcher.doc_freq("letters", gram))
            query = self._phrase("letters", [rarest])
            if as_words:
                query = _query(must=[query], must_not=[_query(must=as_words)])
            # Positions are slow to read, so they are looked at only in the pages that are left.
            if len(whole) > 1:
                query = _query(must=[query, self._phrase("letters", whole)])
        return query if self._searcher.search(_unscored(query), 1, count=False).hits else None

    def _pairs(self) -> list[Query]:
        pairs = [
            (one.words[-1], other.words[0])
            for part in self._parts
            for one, other in pairwise(part.terms)
            if min(self._pages_with(one), self._pages_with(other)) <= _MOST_PAIRED
        ]
        return [Query.boost_query(self._phrase("words", pair), _PAIR_WEIGHT) for pair in dict.fromkeys(pairs)]

    def _pages_with(self, term: Term) -> int:
        """At most."""
        return min(self._searcher.doc_freq("words", word) for word in term.words)

    def _phrase(self, field: str, words: Sequence[str]) -> Query:
        if len(words) == 1:
            return Query.term_query(self._schema, field, words[0], "freq")
        return Query.phrase_query(self._schema, field, list(words))

    def _among(self, graph: Graph, index: Index, within: Sequence[range]) -> Query:
        """Hosts that lie wholly in the ranges go by their names, and other pages by their keys."""
        hosts = graph.hosts
        outside = [
            range(one.stop, other.start)
            for one, other in pairwise([range(0), *within, range(graph.num_nodes, 0)])
        ]
        owners = hosts.owners_among(within)
        is_cut = np.isin(owners, hosts.owners_among(outside))
        starts, stops = np.array([(ids.start, ids.stop) for ids in within]).reshape(-1, 2).T
        keys: list[int] = []
        for host in owners[is_cut].tolist():
            ids = ids_of(hosts.page_ranges(host))
            at = starts.searchsorted(ids, "right") - 1
            keys += index.keys[ids[(at >= 0) & (ids < stops[at])]].tolist()
        names = [hosts.urls[host] for host in owners[~is_cut].tolist()]
        return _query(
            should=[
                Query.term_set_query(self._schema, "site", names),
                Query.term_set_query(self._schema, "key", keys),
            ]
        )


def _query(must: Iterable[Query] = (), should: Iterable[Query] = (), must_not: Iterable[Query] = ()) -> Query:
    groups = (Occur.Must, must), (Occur.Should, should), (Occur.MustNot, must_not)
    return Query.boolean_query([(occur, query) for occur, queries in groups for query in queries])


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)
