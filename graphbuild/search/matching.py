"""From what is asked to tantivy's queries."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from tantivy import Occur, Query

from graphbuild.analysis.patterns import ids_of
from graphbuild.search.asked import Part, Term, is_compound_of, terms_of, thai_grams
from graphbuild.search.documents import FRONT, GRAM, grams
from graphbuild.search.index import Index
from graphbuild.snapshot.graph import Graph
from graphbuild.text.spelling import folded

_INSIDE_SCORE = 0.01  # Of a part that only stands inside a word.
_FEW_PAGES = 256
_PAIR_WEIGHT = 0.4  # Of two words that stand side by side as they were typed.
_MOST_PAIRED = 50_000  # Pages. For more, to read the words' positions takes longer than it is worth.


class Matcher:
    def __init__(
        self, graph: Graph, index: Index, parts: tuple[Part, ...], within: Sequence[range] | None
    ) -> None:
        self._index, self._parts = index, parts
        self._schema, self._searcher = index.schema, index.searcher
        self._captured = np.asarray(graph.captured)
        self._filters = [] if within is None else [_unscored(self._among(graph, index, within))]
        self._required = {part: self._having(part) for part in parts}

    def complete(self) -> Query:
        """The pages that have every part: as words anywhere, or inside a word of a title or an anchor."""
        required = [query for queries in self._required.values() for query in queries]
        is_rare = any(self._pages_with(term) <= _MOST_PAIRED for term in terms_of(self._parts))
        return _query(must=[*required, *self._filters], should=self._pairs() if is_rare else [])

    def partial(self, complete: Query) -> Query | None:
        """The other pages that have some of the terms, and all that are quoted."""
        quoted = [query for part in self._parts if part.is_quoted for query in self._required[part]]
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
        compounds = self._compounds(part)
        other_ways = [Query.term_set_query(self._schema, "words", compounds)] if compounds else []
        other_ways += self._by_letters(part, [_query(must=as_words), *other_ways])
        if inside := self._inside(part.text, as_words):
            other_ways.append(inside)
        if not other_ways:
            return as_words or [Query.empty_query()]
        otherwise = Query.const_score_query(_query(should=other_ways), _INSIDE_SCORE)
        return [_query(should=[_query(must=as_words), otherwise]) if as_words else otherwise]

    def _compounds(self, part: Part) -> list[str]:
        """ICU's dictionary has words such as ประเทศไทย, in which ไทย should be found."""
        if not (part.is_thai and len(part.text) >= GRAM):
            return []
        longer = self._index.words_around(part.text)
        return [word for word in longer if part.is_sought_by_letters or is_compound_of(word, part.text)]

    def _by_letters(self, part: Part, found_otherwise: list[Query]) -> list[Query]:
        """The pages whose text spells a part, though it was cut into other words.

        A name that the dictionary lacks spoils the words on both sides of it. The index tells which pages
        have all the part's grams, and their texts settle it.
        """
        if not (part.is_sought_by_letters and (texts := self._index.texts)):
            return []
        having = [Query.term_query(self._schema, "thai", gram, "basic") for gram in thai_grams(part.text)]
        query = _unscored(_query(must=[*having, *self._filters], must_not=found_otherwise))
        ids, _, count = self._index.best(query, _FEW_PAGES)
        if count > len(ids):
            ids, _, _ = self._index.best(query, count)
        rows, wanted = self._captured.searchsorted(ids.astype(np.uint32)), part.text.replace(" ", "")
        stored = (texts.text(row) or "" for row in rows.tolist())
        spells = np.array([part.text in text or wanted in _unspaced(text, part) for text in stored], bool)
        keys = self._index.keys[ids[spells]].tolist()
        return [Query.term_set_query(self._schema, "key", keys)] if keys else []

    def _inside(self, text: str, as_words: list[Query]) -> Query | None:
        """The pages with a text in their title or an anchor, but not `as_words`. None if there are none."""
        if " " in text:
            return None
        if len(text) < GRAM:
            escaped = "".join(rf"\u{{{ord(letter):x}}}" for letter in text)
            found = Query.regex_query(self._schema, "letters", f"{escaped}.*")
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


def _unspaced(text: str, part: Part) -> str:
    """The spaces in a quoted phrase may be anywhere or nowhere."""
    return folded(text).replace(" ", "") if " " in part.text else folded(text)


def _query(must: Iterable[Query] = (), should: Iterable[Query] = (), must_not: Iterable[Query] = ()) -> Query:
    groups = (Occur.Must, must), (Occur.Should, should), (Occur.MustNot, must_not)
    return Query.boolean_query([(occur, query) for occur, queries in groups for query in queries])


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)
