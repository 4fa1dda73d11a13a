"""The compressed form of finished adjacency files, in their place.

Frames and the dictionary's samples depend on the graph alone, so the division into tasks changes no byte.
"""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from graphbuild.storage.adjacency import Adjacency, PlainLists
from graphbuild.storage.columns import Array
from graphbuild.storage.compressed import frames
from graphbuild.storage.compressed.merging import CHUNK, FRAME, group_starts, merge
from graphbuild.tasks import bundles
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

EDGE_WEIGHT = 20
NODE_WEIGHT = 60
TASK_WEIGHT = 16 << 20  # Larger tasks are no faster, and leave cores idle.
SAMPLES = 1500


def compress(job: Job, runner: Runner, folder: Path, nodes: int) -> None:
    """Write both directions to the scratch folder, so that the rest of the build reads the plain files."""
    for name, stage in ("forward", "Compressing outlinks"), ("transpose", "Compressing backlinks"):
        cuts, edges = _groups(Adjacency(folder, name, nodes))
        dictionary = runner.executor.submit(_train, folder, name, cuts).result()
        weights = np.cumsum(EDGE_WEIGHT * edges + NODE_WEIGHT * np.diff(cuts))
        _, firsts = np.unique(weights // min(job.partition_weight, TASK_WEIGHT), return_index=True)
        tasks = [cuts[first : stop + 1] for first, stop in pairwise([*firsts, len(edges)])]
        runner.run(stage, partial(_compress, job, folder, name, nodes, dictionary), tasks)

        parts = (Bundle(job.path(f"{name}.frames", index)) for index in range(len(tasks)))
        stem = job.scratch / name
        with stem.with_suffix(".zst").open("wb") as data, stem.with_suffix(".toc").open("wb") as toc:
            frames.write(((part["table"].view(FRAME), part["data"]) for part in parts), dictionary, data, toc)


def replace_plain(job: Job, folder: Path) -> None:
    for name in "forward", "transpose":
        for plain, compressed in (f"{name}.bin", f"{name}.zst"), (f"{name}.idx", f"{name}.toc"):
            (job.scratch / compressed).rename(folder / compressed)
            (folder / plain).unlink()


def _groups(lists: Adjacency) -> tuple[Array, Array]:
    """The nodes that cut the graph into groups, from 0 to the end, and the edges in each group."""
    cuts, edges = [], []
    for first, degrees in lists.degree_blocks():
        cuts.append(group_starts(first, degrees))
        edges.append(np.add.reduceat(degrees, cuts[-1] - first))
    return np.concatenate([*cuts, [lists.num_nodes]]), np.concatenate(edges)


def _train(folder: Path, name: str, cuts: Array) -> bytes:
    lists = PlainLists(folder, name, int(cuts[-1]))
    samples = []
    for group in range(0, len(cuts) - 1, len(cuts) // SAMPLES + 1):
        if lists.degree(cuts[group]) <= CHUNK:
            [content] = _merge(lists, cuts[group : group + 2])[1]
            samples.append(content[: frames.DICTIONARY_BYTES])
    return frames.train([sample for sample in samples if sample])


def _compress(
    job: Job, folder: Path, name: str, nodes: int, dictionary: bytes, index: int, cuts: Array
) -> None:
    table, contents = _merge(PlainLists(folder, name, nodes), cuts)
    deflated = frames.deflate(contents, dictionary)
    table["size"] = [len(frame) for frame in deflated]
    data = np.frombuffer(b"".join(deflated), np.uint8)
    bundles.write(job.path(f"{name}.frames", index), [{"table": table, "data": data}])


def _merge(lists: PlainLists, cuts: Array) -> tuple[Array, list[bytes]]:
    _, offsets, neighbours = lists.block(int(cuts[0]), int(cuts[-1]))
    return merge(cuts[:-1], offsets, neighbours)
