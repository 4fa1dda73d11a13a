"""The strategy link-evidence: a URL is judged by what all the links to it say."""

import sqlite3
from array import array
from contextlib import suppress
from math import log1p
from typing import TYPE_CHECKING
from urllib.parse import unquote
from zlib import crc32

import msgspec

from crawler import urls
from crawler.frontier import Entry, Frontier
from crawler.page import Document, anchor_of
from crawler.topic.model import Topic
from crawler.topic.words import words

if TYPE_CHECKING:
    from crawler.digest import Visit


class Clues(msgspec.Struct, gc=False):
    links: dict[str, tuple[float, float, bytes]] = {}


def describe(topic: Topic, document: Document) -> Clues:
    """Describe a page's links. This marks the tree, so it comes after all other reading."""
    links = [(href, element) for href, element, _ in document.links if element is not None]
    anchors = [anchor_of(element)[:200] for _, element in links]
    for _, element in links:
        element.insert_before("\0")
    pieces = (document.tree.body or document.tree).text().split("\0")
    text, start, clues = "".join(pieces), 0, Clues()
    for (href, _), anchor, piece in zip(links, anchors, pieces, strict=False):
        start += len(piece)
        with suppress(ValueError):
            url = urls.resolve(href.partition("#")[0], document.base, document.encoding)
            if url and url not in clues.links:
                own = words(f"{anchor} {unquote(url.split('/', 3)[3][-200:]).replace('_', ' ')}")
                stop = start + len(anchor)
                near = words(f"{text[max(start - 70, 0) : start]} {text[stop : stop + 70]}")
                hashes = array("H", [0, *(crc32(word.encode()) & 0xFFFF for word in own + near)])
                clues.links[url] = (topic.score_words(own), topic.score_words(near), hashes.tobytes())
    return clues


class Evidence:
    def __init__(self, db: sqlite3.Connection, frontier: Frontier, topic: Topic) -> None:
        from crawler.topic.apprentice import Apprentice

        self._db, self._frontier = db, frontier
        db.execute(
            "CREATE TABLE IF NOT EXISTS evidence (id INTEGER PRIMARY KEY, n, words, relevance, features)"
        )
        db.execute("CREATE TABLE IF NOT EXISTS apprentice (id INTEGER PRIMARY KEY, weights BLOB)")
        self._apprentice = Apprentice(*db.execute("SELECT weights FROM apprentice").fetchone() or ())

    def enter(self, entry: Entry, visit: "Visit") -> None:
        if visit.clues is None:
            return
        relevance = visit.relevance or 0.0
        if row := self._db.execute("SELECT * FROM evidence WHERE id = ?", (entry.id,)).fetchone():
            self._apprentice.learn(row[4], _prior(*row[1:4]), relevance)
        rows = {}
        for url in visit.links:
            if (clue := visit.clues.links.get(url)) and (row := self._db.execute(_KNOWN, (url,)).fetchone()):
                features = (clue[2] + (row[4] or b""))[:256]
                sums = ((row[1] or 0) + 1, (row[2] or 0) + clue[0] + clue[1], (row[3] or 0) + relevance)
                rows[url] = (row[0], *sums, features)
        if rows:
            self._db.executemany("REPLACE INTO evidence VALUES (?, ?, ?, ?, ?)", rows.values())
            learnt = self._apprentice.judge([row[4] for row in rows.values()]).tolist()
            scores = zip(rows.items(), learnt, strict=True)
            self._frontier.set_priorities({url: -_prior(*row[1:4]) - more for (url, row), more in scores})

    def save(self) -> None:
        self._db.execute("REPLACE INTO apprentice VALUES (0, ?)", (self._apprentice.to_bytes(),))


def _prior(parents: int, scores: float, relevance: float) -> float:
    return (8 * scores + 2 * relevance) / parents + 0.5 * log1p(relevance) - 3


_KNOWN = "SELECT id, n, words, relevance, features FROM urls LEFT JOIN evidence USING (id) WHERE url = ? AND state = 0"
