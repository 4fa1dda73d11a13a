"""The adjacency lists and the anchors, one *bucket* of consecutive nodes at a time.

A bucket of targets merges its slices of the shards' runs into backlinks and anchors, and writes its edges
again as a run by source. A bucket of sources merges those into outlinks. A node's list is never divided.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphbuild.stages.link import Edges, Linked
from graphbuild.storage import adjacency
from graphbuild.storage.columns import ANCHOR, Array
from graphbuild.tasks import arrays, bundles, parts
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

BACKLINK_FILES = [
    f"{name}.{kind}" for name in ("transpose", "labels", "anchors", "texts") for kind in ("bin", "idx")
]
OUTLINK_FILES = ["forward.bin", "forward.idx"]
NODE_WEIGHT = 50
OUTLINK_WEIGHT = 32


class Listed(NamedTuple):
    edges: int
    dangling: int


def write_lists(job: Job, runner: Runner, shards: int, linked: Linked, snapshot: Path) -> Listed:
    provisional = len(Bundle(job.path("ids"))["ids"]) - 1
    targets = job.buckets([linked.target_samples], provisional, NODE_WEIGHT)
    samples = runner.run("Sorting backlinks", partial(_backlinks, job, shards), targets)
    sources = job.buckets(samples, linked.nodes, NODE_WEIGHT)
    counts = runner.run("Sorting outlinks", partial(_outlinks, job, len(targets)), sources)
    for kind, buckets, files in ("backlinks", targets, BACKLINK_FILES), ("outlinks", sources, OUTLINK_FILES):
        paths = [job.path(kind, index) for index in range(len(buckets))]
        runner.run(f"Writing {kind}", partial(parts.join, paths, snapshot), files)
    return Listed(*map(sum, zip(*counts, strict=True)))


def _backlinks(job: Job, shards: int, index: int, bucket: tuple[int, int]) -> list[int]:
    ids = Bundle(job.path("ids"))["ids"]
    first, count = int(ids[bucket[0]]), int(ids[bucket[1]] - ids[bucket[0]])
    edges, texts = _merge_runs(job, shards, bucket)
    targets, sources = ids[arrays.high(edges.key)], ids[arrays.low(edges.key)]
    text, nofollow = edges.text, edges.nofollow
    del edges

    by_source = arrays.pack(sources, targets)
    by_source.sort()
    bundles.write(job.path("source_run", index), [{"key": by_source}])
    sample = arrays.high(by_source)[job.sample(np.broadcast_to(OUTLINK_WEIGHT, len(by_source)), index)]
    del by_source

    targets -= first
    degrees = np.bincount(targets, minlength=count)
    domains = Bundle(job.path("domains"))["domain"][sources]
    numbers, anchors = _anchors(targets, count, domains, text, texts)
    part = {
        **parts.lists("transpose", *adjacency.encode(first, degrees, sources)),
        **parts.lists("labels", numbers << 1 | nofollow, degrees),
        **anchors,
    }
    bundles.write(job.path("backlinks", index), [part])
    return list(sample.tolist())


def _merge_runs(job: Job, shards: int, bucket: tuple[int, int]) -> tuple[Edges, pa.Array]:
    """The distinct edges into a bucket, and the distinct texts that they refer to."""
    slices, texts, known = [], [], 0
    for shard in range(shards):
        run = Bundle(job.path("run", shard))
        rows = arrays.key_range(run["key"], *bucket)
        edges = Edges(*(run[name][rows] for name in Edges._fields))
        used, numbers = arrays.distinct(pa.array(edges.text))
        slices.append(edges._replace(text=numbers + known))
        texts.append(Bundle(job.path("links", shard)).strings("texts").take(used))
        known += len(used)
    distinct, numbers = arrays.distinct(pa.concat_arrays(texts))
    edges = Edges(*map(np.concatenate, zip(*slices, strict=True)))
    del slices, texts
    edges = edges._replace(text=numbers[edges.text])
    return edges.distinct(arrays.byte_lengths(distinct) == 0), distinct


def _anchors(
    targets: Array, count: int, domains: Array, text: Array, texts: pa.Array
) -> tuple[Array, dict[str, Array]]:
    """Group sorted edges by target and text. A target's anchors go by count, then by first linking node.

    Return each edge's anchor number within its target (from 1, or 0 for none), and the anchors' columns.
    """
    # 1. An anchor is a group of edges with one target and one text. Edges without a text have none.
    rows = np.flatnonzero((arrays.byte_lengths(texts) > 0)[text]).astype(np.uint32)
    keys = arrays.pack(targets[rows], text[rows])
    order = np.argsort(keys)
    rows, starts = rows[order], arrays.run_starts(keys[order])
    del keys, order
    anchor_of_row = arrays.run_numbers(starts, len(rows))
    anchors = np.empty(len(starts), ANCHOR)
    anchors["count"] = np.diff(starts, append=len(rows))
    anchors["domains"] = arrays.count_distinct(arrays.pack(anchor_of_row, domains[rows]), len(starts))

    # 2. Sort the anchors by target and falling count. The sort is stable, so ties stay in order of first row.
    first_rows = np.minimum.reduceat(rows, starts)
    owners = targets[first_rows]
    order = np.argsort(first_rows)
    order = order[np.argsort(arrays.pack(owners, ~anchors["count"])[order], kind="stable")]

    # 3. An anchor's number is its place in that order, less the anchors of all earlier targets.
    sizes = np.bincount(owners, minlength=count)
    earlier = (np.cumsum(sizes) - sizes).astype(np.uint32)
    numbers = np.zeros(len(targets), np.uint32)
    numbers[rows] = (arrays.inverse(order) - earlier[owners] + 1)[anchor_of_row]
    columns = parts.lists("anchors", anchors[order], sizes)
    return numbers, columns | parts.strings("texts", texts.take(text[first_rows[order]]))


def _outlinks(job: Job, runs: int, index: int, bucket: tuple[int, int]) -> Listed:
    first, stop = bucket
    source_runs = (Bundle(job.path("source_run", run))["key"] for run in range(runs))
    keys = np.concatenate([run[arrays.key_range(run, first, stop)] for run in source_runs])
    keys.sort()
    degrees = np.bincount(arrays.high(keys) - first, minlength=stop - first)
    part = parts.lists("forward", *adjacency.encode(first, degrees, arrays.low(keys)))
    bundles.write(job.path("outlinks", index), [part])
    return Listed(len(keys), int((degrees == 0).sum()))
