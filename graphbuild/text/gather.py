"""Writing the texts of a snapshot's pages. Only those that an earlier store lacks are read and parsed."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
import zstandard

from crawler.aliases.spelling import spell
from crawler.common.workers import OverLimitError
from crawler.parse import main_text
from crawler.parse.document import parser_limits, read_document
from crawler.storage.capture import Capture
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array, look_up
from graphbuild.tasks.job import Runner
from graphbuild.text import copies
from graphbuild.text.captures import read_rows
from graphbuild.text.site_names import site_names
from graphbuild.text.spelling import folded
from graphbuild.text.store import (
    ENTRIES,
    ENTRY,
    PLACE,
    PLACES,
    SKETCHES,
    TEXTS,
    Outcome,
    PageText,
    Texts,
    map_sketches,
)
from graphbuild.text.words import spaced

READING = "Reading the text"
PAGES_A_WORKER = 200  # For fewer, another worker is not worth starting.

_FEWEST_PAGES, _MOST_PAGES = 100, 4000  # Of a task.
_TASKS = 16  # At least, where there are pages enough.
_FEWEST_WORDS = 12
_COPIED_PAGES = 1 << 14


def gather(graph: Graph, rows: Array, earlier: Texts | None, folder: Path, runner: Runner) -> int:
    """Store the texts of some `page_rows` in `folder`. Return how many pages had to be read."""
    with (folder / TEXTS).open("wb") as texts, (folder / SKETCHES).open("wb") as sketches:
        entries = np.empty(0, ENTRY)
        if earlier and graph.facts is not None:
            known = _entries_with(earlier, graph.facts["digest"][rows])
            entries = _copy(earlier, known[known >= 0], texts, sketches)
            entries["row"], rows = rows[known >= 0], rows[known < 0]
        tasks = list(_tasks(graph, rows))
        parts = runner.run(READING, partial(_read_pages, graph.folder, folder), tasks)
        for name, part in parts:
            part["stop"] += texts.tell()
            for suffix, file in (TEXTS, texts), (SKETCHES, sketches):
                with (path := folder / f"{name}.{suffix}").open("rb") as piece:
                    shutil.copyfileobj(piece, file)
                path.unlink()
    entries = np.concatenate([entries, *(part for _, part in parts)])
    (folder / ENTRIES).write_bytes(entries.tobytes())
    (folder / PLACES).write_bytes(_places(graph, entries["row"], map_sketches(folder)).tobytes())
    return len(rows)


def _entries_with(earlier: Texts, digests: Array) -> Array:
    """For each digest, the entry that has it, or -1. A capture that was lost is looked for again."""
    usable = np.flatnonzero(earlier.entries["outcome"] != Outcome.LOST)
    usable = usable[np.argsort(earlier.entries["digest"][usable])]
    is_known, positions = look_up(earlier.entries["digest"][usable], digests)
    found = np.full(len(digests), -1)
    found[is_known] = usable[positions]
    return found


def _copy(earlier: Texts, numbers: Array, texts: BinaryIO, sketches: BinaryIO) -> Array:
    entries: Array = earlier.entries[numbers]
    entries["stop"] = np.cumsum(np.diff(earlier.entries["stop"].astype(np.int64), prepend=0)[numbers])
    for first in range(0, len(numbers), _COPIED_PAGES):
        some = numbers[first : first + _COPIED_PAGES]
        texts.writelines(map(earlier.frame, some.tolist()))
        sketches.write(earlier.sketches[some].tobytes())
    return entries


def _tasks(graph: Graph, rows: Array) -> Iterator[Array]:
    """Records that share an offset stay together, since they can only be read from its start."""
    size = min(max(len(rows) // _TASKS, _FEWEST_PAGES), _MOST_PAGES)
    inputs, offsets = graph.captures["input"][rows], graph.captures["offset"][rows]
    cuts = np.append(
        1 + np.flatnonzero((inputs[1:] != inputs[:-1]) | (offsets[1:] != offsets[:-1])), len(rows)
    )
    first = 0
    while first < len(rows):
        stop = cuts[min(int(cuts.searchsorted(first + size)), len(cuts) - 1)]
        yield rows[first:stop]
        first = stop


def _read_pages(snapshot: Path, folder: Path, _index: int, rows: Array) -> tuple[str, Array]:
    """Write a part of the store. Its name is new at each run, since a cluster may run a task twice."""
    graph, compressor, entries, name = Graph(snapshot), zstandard.ZstdCompressor(), [], os.urandom(6).hex()
    with (
        (folder / f"{name}.{TEXTS}").open("wb") as texts,
        (folder / f"{name}.{SKETCHES}").open("wb") as sketches,
    ):
        for row, capture in read_rows(graph, rows):
            outcome, page = _text_of(capture)
            if page:
                texts.write(compressor.compress(msgspec.msgpack.encode(page)))
            digest = capture.digest if capture else 0
            sketches.write(
                _sketch(graph.titles[row], page.text, digest) if page and page.text else copies.NO_SKETCH
            )
            entries.append((digest, texts.tell(), row, outcome))
    return name, np.array(entries, ENTRY)


def _text_of(capture: Capture | None) -> tuple[Outcome, PageText | None]:
    if capture is None or not capture.is_html:
        return Outcome.LOST if capture is None else Outcome.NOT_HTML, None
    try:
        with parser_limits():
            document = read_document(capture)
            page = PageText(main_text.of(document))
            if capture.is_front_door or spell(capture.url).is_home:
                page.site_names = "\n".join(site_names(document))
            if b"nosnippet" in document.html and (barred := document.tree.css("[data-nosnippet]")):
                for element in barred:
                    element.decompose(recursive=False)
                page.quotable = main_text.of(document)
            return Outcome.READ, page
    except OverLimitError:
        return Outcome.UNPARSABLE, None


def _sketch(title: str, text: str, digest: int) -> bytes:
    """Many sites greet with the same few words, so such a page is a copy only of the very same bytes."""
    words = spaced(folded(f"{title} {text}")).encode().split()
    return copies.sketch(words if len(words) >= _FEWEST_WORDS else [b"%d" % digest])


def _places(graph: Graph, rows: Array, sketches: Array) -> Array:
    """Of a page and its copies, the best-ranked is the original."""
    best_first = np.lexsort((rows, -graph.scores[np.asarray(graph.captured)[rows]]))
    places = np.empty(len(graph.captured), PLACE)
    places["entry"], places["original"] = -1, np.arange(len(places))
    places["entry"][rows] = np.arange(len(rows))
    places["original"][rows] = rows[copies.originals(sketches, best_first)]
    return places
