"""`search` against SQLite's FTS5, which is given the same words of the same pages.

It asks the graphs that `search_index` and `build_large` leave.
"""

import argparse
import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks.build_large import national_web
from benchmarks.building import columns, index
from benchmarks.measure import YONGYAI
from benchmarks.search_index import real_workspace
from benchmarks.serving import serving
from benchmarks.table import print_table
from graphbuild import Graph
from graphbuild.search.asked import parts_of, terms_of
from graphbuild.search.index import index_of
from graphbuild.snapshot.level import find_row
from graphbuild.text.spelling import folded
from graphbuild.text.words import spaced
from yongyai import Workspace

ROWS = 20
# FTS5 splits only at ASCII signs here, so it keeps the words that it is given.
_TABLE = """CREATE VIRTUAL TABLE pages USING fts5(words, content='', tokenize="ascii tokenchars '+#'")"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="*", type=Path, help="in place of those two")
    parser.add_argument("--searches", type=int, default=300)
    given = parser.parse_args()
    for workspace in given.workspaces or (real_workspace(), national_web()):
        print(f"Bringing the index of {workspace.name} up to date:", columns(index(workspace)))
        compare(workspace, given.searches)


def compare(workspace: Path, count: int) -> None:
    study = Workspace(workspace)
    graph = study.graph()
    searches = _searches(graph, count)
    with closing(_fts5(graph, workspace)) as peer, serving(YONGYAI, "serve", "-d", workspace) as base:
        connection = HTTPConnection(base.removeprefix("http://"))

        def over_http(q: str) -> None:
            connection.request("GET", f"/api/v1/search?{urlencode({'q': q})}")
            answer = connection.getresponse()
            assert answer.read() and answer.status == 200

        def with_fts5(q: str) -> None:
            match = " ".join(f'"{" ".join(term.words)}"' for term in terms_of(parts_of(q)))
            peer.execute("SELECT count(*) FROM pages(?)", (match,)).fetchall()
            peer.execute("SELECT rowid FROM pages(?) ORDER BY rank LIMIT ?", (match, ROWS)).fetchall()

        engines = {
            "yongyai in Python": lambda q: list(study.search(q, limit=ROWS)),
            "yongyai over HTTP": over_http,
            "FTS5, without snippets": with_fts5,
        }
        rows = {name: _timed(ask, searches) for name, ask in engines.items()}
    print_table(f"{count} searches of {graph.num_nodes:,} nodes, for {ROWS} rows and the total, in ms.", rows)


def _searches(graph: Graph, count: int) -> list[str]:
    """One to three words in a row, from the title, the text or an anchor of a random node."""
    chance, searches = random.Random(0), []
    while len(searches) < count:
        id = chance.choice(graph.captured) if chance.random() < 0.5 else chance.randrange(graph.num_nodes)
        words = chance.choice(_texts(graph, id) or [""]).split()
        first = chance.randrange(len(words) or 1)
        q = " ".join(words[first : first + chance.randint(1, 3)])
        if len(q) <= 100 and terms_of(parts_of(q)):
            searches.append(q)
    return searches


def _texts(graph: Graph, id: int) -> list[str]:
    texts = [graph.texts[row] for row in range(*graph.anchors.offsets[id : id + 2])]
    if (row := find_row(graph.captured, id)) is None:
        return texts
    stored = index_of(graph).texts
    return [*texts, graph.titles[row], (stored and stored.text(row)) or ""]


def _fts5(graph: Graph, workspace: Path) -> sqlite3.Connection:
    cut = lru_cache(1 << 14)(lambda text: spaced(folded(text)))

    def rows() -> Iterator[tuple[int, str]]:
        for id in range(graph.num_nodes):
            host = graph.url(id).split("/")[2]
            yield id, " ".join(map(cut, [host, *_texts(graph, id)]))

    path = workspace / f"fts5-{index_of(graph).folder.name}.sqlite"
    if not path.exists():
        (draft := workspace / "fts5.draft").unlink(missing_ok=True)
        with closing(sqlite3.connect(draft)) as db, db:
            db.execute(_TABLE)
            db.executemany("INSERT INTO pages (rowid, words) VALUES (?, ?)", rows())
            db.execute("INSERT INTO pages (pages) VALUES ('optimize')")
        draft.rename(path)
    db = sqlite3.connect(path)
    db.execute(f"PRAGMA mmap_size = {1 << 40}")
    return db


def _timed(ask: Callable[[str], object], searches: list[str]) -> dict[str, str]:
    ask("warm")
    times = []
    for q in searches:
        started = time.perf_counter()
        ask(q)
        times.append(1000 * (time.perf_counter() - started))
    figures = {
        "median": np.median(times),
        "mean": np.mean(times),
        "95th": np.percentile(times, 95),
        "most": max(times),
    }
    return {name: f"{value:,.1f}" for name, value in figures.items()}


if __name__ == "__main__":
    main()
