"""A snapshot, turned back into the tables that `scan` writes. Its edges become the rows of a link list."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from crawler.common import urls
from crawler.storage.capture import NO_DATE
from graphbuild.export.tables import Tables
from graphbuild.snapshot.graph import Graph
from graphbuild.stages.pointers import POINTER
from graphbuild.stages.read import ScannedTable
from graphbuild.stages.scan import LINK_WEIGHT, STRING_COPIES, STRING_WEIGHT
from graphbuild.storage.columns import CAPTURE, FACTS, LISTED, SCORED_CAPTURE, Array, Strings, look_up
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.job import Job

_ROWS = 1 << 15  # Of a table.


def tables_of(job: Job, graph: Graph, left_out: Array, names: dict[int, str]) -> Iterator[ScannedTable]:
    """Leave out the captures and the outlinks of some nodes, and give some other `names`."""
    keys = _sort_keys(job, graph, names)
    inputs = np.arange(len(graph.inputs), dtype=np.uint32)
    for number, table in enumerate(chain(_captures(graph, left_out), _edges(graph, left_out))):
        ids, places = np.unique(np.concatenate([table["source"], table["target"]]), return_inverse=True)
        table["source"], table["target"] = np.split(places.astype(np.uint32), [len(table["source"])])
        table |= {"keys": keys.take(ids), "pointers": np.empty(0, POINTER)}
        bundles.write(path := job.path("retold", number), [table])
        text_bytes = sum(int(arrays.byte_lengths(table[name]).sum()) for name in ("keys", "texts", "titles"))
        weight = LINK_WEIGHT * len(places) + STRING_WEIGHT * len(ids) + STRING_COPIES * text_bytes
        yield ScannedTable(path, inputs, weight)


def _sort_keys(job: Job, graph: Graph, names: dict[int, str]) -> pa.Array:
    """Those of all nodes, by id, in a mapped file."""
    with (job.scratch / "keys.bin").open("wb") as data, (job.scratch / "keys.idx").open("wb") as index:
        index.write(bytes(8))
        for first in range(0, graph.num_nodes, _ROWS):
            chunk = graph.urls.to_arrow(first, min(first + _ROWS, graph.num_nodes)).to_pylist()
            keys = [urls.sort_key(names.get(id, url)).encode() for id, url in enumerate(chunk, first)]
            index.write((data.tell() + np.cumsum(list(map(len, keys)), dtype="<i8")).tobytes())
            data.write(b"".join(keys))
    return Strings(job.scratch, "keys", graph.num_nodes).to_arrow(0, graph.num_nodes)


def _captures(graph: Graph, left_out: Array) -> Iterator[dict[str, Array | pa.Array]]:
    captured, nothing = np.asarray(graph.captured), np.empty(0, np.uint32)
    for first in range(0, len(captured), _ROWS):
        stop = min(first + _ROWS, len(captured))
        if not len(rows := first + np.flatnonzero(~np.isin(captured[first:stop], left_out))):
            continue
        ids, captures = captured[rows], np.zeros(len(rows), SCORED_CAPTURE)
        captures[list(CAPTURE.names or ())] = graph.captures[rows]
        captures["merged"] = np.maximum(
            captures["merged"], (captures["status"] < 400) | captures["seed"]
        )  # So it stays.
        captures["topic"] = np.nan if graph.relevance is None else graph.relevance[rows]
        captures["confirmed"] = graph.confirmed[rows]
        if graph.facts is not None:
            captures[list(FACTS.names or ())] = graph.facts[rows]
        captures["last_date"], captures["last_status"] = captures["date"], captures["status"]
        was_retried, attempts = look_up(graph.attempts["id"], ids)
        for field in "date", "status":
            captures[f"last_{field}"][was_retried] = graph.attempts[field][attempts]
        yield {
            "captures": captures,
            "titles": graph.titles.to_arrow(first, stop).take(rows - first),
            "source": ids,
            "degree": np.zeros(len(rows), np.uint32),
            "texts": arrays.string_array([]),
            "nofollow": np.empty(0, bool),
            **dict.fromkeys(("target", "text"), nothing),
        }


def _edges(graph: Graph, left_out: Array) -> Iterator[dict[str, Array | pa.Array]]:
    for block in Tables(graph, None).edges():
        kept = block.filter(pa.array(~np.isin(block["source"].to_numpy(), left_out)))
        for first in range(0, len(kept), _ROWS):
            edges = kept.slice(first, _ROWS).sort_by("source")
            sources, degrees = np.unique(edges["source"].to_numpy(), return_counts=True)
            captures = np.zeros(len(sources), SCORED_CAPTURE)
            captures["status"], captures["date"], captures["confirmed"] = LISTED, NO_DATE, NO_DATE
            captures["input"] = (
                len(graph.inputs) - 1
            )  # Behind any row of a real list, as `settle` orders them.
            texts, numbers = arrays.distinct(edges["anchor"].combine_chunks())
            yield {
                "captures": captures,
                "titles": arrays.string_array([""] * len(sources)),
                "source": sources,
                "degree": degrees.astype(np.uint32),
                "texts": texts,
                "nofollow": edges["nofollow"].to_numpy(),
                "target": edges["target"].to_numpy(),
                "text": numbers,
            }
