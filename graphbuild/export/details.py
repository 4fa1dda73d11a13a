"""All that `node` knows beyond a node's URL, rank and title or size, as Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from crawler.storage.capture import NO_DATE
from graphbuild.snapshot.entities import EntityGraph, column_of_tag
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.snapshot.level import Level
from graphbuild.storage.columns import LISTED, Array, look_up

TEXT = pa.large_string()

_TAKEN = "id", "url", "label", "pagerank", "fetched", "pages"  # By the columns that come before these.


def details(level: Level[Any, Any], ids: Array) -> dict[str, pa.Array]:
    """Of ascending ids, which may be none."""
    columns = {
        "in_degree": pa.array(level.in_degrees(ids), pa.int64()),
        "out_degree": pa.array(level.out_degrees(ids), pa.int64()),
        "linking_domains": pa.array(level.linking_domains[ids], pa.int64()),
    }
    if isinstance(level, Graph):
        columns |= _of_pages(level, ids)
    elif isinstance(level, GroupGraph):
        is_seed = level.groups["seeds"][ids] > 0
        outcomes = [
            level.outcome(id) if seed else None
            for id, seed in zip(ids.tolist(), is_seed.tolist(), strict=True)
        ]
        columns |= {
            "seed": pa.array(is_seed),
            "fetched_pages": pa.array(level.groups["fetched"][ids], pa.int64()),
            "outcome": pa.array(outcomes, TEXT),
        }
    if isinstance(level, EntityGraph):
        columns["name"] = pa.array(list(map(level.label, ids.tolist())), TEXT)
        tags, taken = list(map(level.tags, ids.tolist())), [*_TAKEN, *columns]
        for tag in level.tag_names:
            columns[column_of_tag(tag, taken)] = pa.array([own.get(tag) for own in tags], TEXT)
    return columns


def _of_pages(graph: Graph, ids: Array) -> dict[str, pa.Array]:
    is_captured, rows = look_up(np.asarray(graph.captured), ids.astype(np.uint32))

    def spread(values: Array, absent: float = 0) -> Array:
        column = np.full(len(ids), absent, values.dtype)
        column[is_captured] = values
        return column

    captures = graph.captures[rows]
    status, confirmed = spread(captures["status"], LISTED), spread(graph.confirmed[rows], NO_DATE)
    topic = (
        spread(graph.relevance[rows], np.nan) if graph.relevance is not None else np.full(len(ids), np.nan)
    )
    has_text = spread(captures["fetched"]) & (status < LISTED)
    return {
        "seed": pa.array(spread(captures["seed"])),
        "status": pa.array(status, pa.int64(), mask=status >= LISTED),
        "merged": pa.array(spread(captures["merged"]), pa.int64()),
        "num_aliases": pa.array(
            graph.aliases.counts(ids) if graph.aliases else np.zeros_like(ids), pa.int64()
        ),
        "thai_share": pa.array(spread(captures["thai_share"]).astype(float).round(4), mask=~has_text),
        "topic": pa.array(topic.astype(float).round(4), mask=np.isnan(topic)),
        "confirmed": dates(confirmed),
    }


def dates(seconds: Array) -> pa.Array:
    spelt = np.datetime_as_string(np.maximum(seconds, 0).astype("datetime64[s]"), timezone="UTC")
    return pa.array(spelt, mask=seconds == NO_DATE).cast(TEXT)
