"""The host graph and the entity graph from the page graph, and the domain graph from the host graph.

Each range of pages sums its backlinks into a *run* of weighted host edges, sorted by target. A bucket of
hosts merges its slices of the runs into backlinks, and passes them on in two more runs: by source, for the
hosts' outlinks, and between domains, where the same steps repeat.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crawler.common.files import DRAFT
from graphbuild.snapshot.manifest import LevelCounts
from graphbuild.stages import groups
from graphbuild.stages.entities import number_entities
from graphbuild.stages.seeds import Listing
from graphbuild.storage import adjacency
from graphbuild.storage.adjacency import Adjacency, PlainLists
from graphbuild.storage.columns import Array
from graphbuild.tasks import arrays, bundles, parts
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

LEVELS = ("host", "domain", "entity")
BACKLINK_FILES = ("transpose.bin", "transpose.idx", "in_links.bin", "in_links.idx", "linking_domains.bin")
OUTLINK_FILES = ("forward.bin", "forward.idx", "out_links.bin", "out_links.idx")
WEIGHT = 64  # Of an edge, and of a node.

Bucket = tuple[int, int]


class Weighted(NamedTuple):
    """Distinct pairs of different nodes as sorted keys, and the page edges that each stands for."""

    key: Array
    links: Array

    @classmethod
    def between(cls, owners: Array, others: Array, links: Array) -> Self:
        apart = owners != others
        keys = arrays.pack(owners, others)[apart]
        return cls._summed(keys, links[apart], np.argsort(keys))

    @classmethod
    def merge(cls, runs: Iterable["Weighted"], limit: int) -> Self:
        """Sum along the way once `limit` rows wait, since every run may repeat the same pairs."""
        merged = cls(np.zeros(0, np.uint64), np.zeros(0, np.uint32))
        waiting: list[Weighted] = []
        rows = 0
        for run in runs:
            if rows > max(limit, len(merged.key)):
                merged, waiting, rows = cls._joined([merged, *waiting]), [], 0
            waiting.append(run)
            rows += len(run.key)
        return cls._joined([merged, *waiting])

    @classmethod
    def _joined(cls, runs: list["Weighted"]) -> Self:
        keys, links = map(np.concatenate, zip(*runs, strict=True))
        return cls._summed(keys, links, np.argsort(keys, kind="stable"))  # Timsort, which merges runs.

    @classmethod
    def _summed(cls, keys: Array, links: Array, order: Array) -> Self:
        keys = keys[order]
        starts = arrays.run_starts(keys)
        return cls(keys[starts], np.add.reduceat(links[order], starts, dtype=np.uint32))


def write_levels(
    job: Job, runner: Runner, ranges: int, pages: int, snapshot: Path, listing: Listing
) -> dict[str, LevelCounts]:
    """Write the pages' linking domains, and each level's files in its folder, ready to be ranked."""

    def join(kind: str, count: int, files: Iterable[str], destination: Path) -> None:
        paths = [job.path(kind, index) for index in range(count)]
        runner.run(f"Writing {kind.replace('.', ' ')}", partial(parts.join, paths, destination), list(files))

    sizes = runner.run("Numbering sites", partial(_number, job, ranges, pages, snapshot, listing), LEVELS)
    buckets = _page_buckets(job, snapshot, pages)
    samples = runner.run("Linking hosts", partial(_link_pages, job, "host", snapshot, pages), buckets)
    join("page.backlinks", len(buckets), ["linking_domains.bin"], snapshot)

    counts = {}
    for level, (nodes, fetched) in zip(LEVELS, sizes, strict=True):
        if level == "entity":
            samples = runner.run(
                "Linking entities", partial(_link_pages, job, level, snapshot, pages), buckets
            )
        targets = job.buckets(samples, nodes, WEIGHT)
        sampled = runner.run(
            f"Sorting {level} backlinks", partial(_backlinks, job, level, len(samples)), targets
        )
        sources = job.buckets([by_source for by_source, _ in sampled], nodes, WEIGHT)
        listed = runner.run(
            f"Sorting {level} outlinks", partial(_outlinks, job, level, len(targets)), sources
        )
        samples = [between_domains for _, between_domains in sampled]

        level_folder(job, level).mkdir()
        join(f"{level}.groups", 1, groups.FILES, level_folder(job, level))
        join(f"{level}.backlinks", len(targets), BACKLINK_FILES, level_folder(job, level))
        join(f"{level}.outlinks", len(sources), OUTLINK_FILES, level_folder(job, level))
        edges, dangling = map(sum, zip(*listed, strict=True))
        counts[level] = LevelCounts(nodes, edges, fetched, dangling)
    return counts


def level_folder(job: Job, level: str) -> Path:
    """Where a level's files have the page graph's names, so that the same code can rank them."""
    return job.scratch / level


def move_level(job: Job, level: str, snapshot: Path) -> None:
    for path in list(level_folder(job, level).iterdir()):
        if path.suffix != DRAFT:
            path.rename(snapshot / f"{level}.{path.name}")


def _number(
    job: Job, ranges: int, pages: int, snapshot: Path, listing: Listing, index: int, level: str
) -> tuple[int, int]:
    if level == "entity":
        return number_entities(job, ranges, pages, snapshot, listing)
    return groups.number_groups(job, ranges, snapshot, index, level)


def _page_buckets(job: Job, snapshot: Path, pages: int) -> list[Bucket]:
    blocks = Adjacency(snapshot, "transpose", pages).degree_blocks()
    samples = [(first + job.sample(degrees * WEIGHT, first)).tolist() for first, degrees in blocks]
    return job.buckets(samples, pages, WEIGHT)


def _link_pages(job: Job, level: str, snapshot: Path, pages: int, index: int, bucket: Bucket) -> list[int]:
    owners = Bundle(job.path(f"{level}.pages"))["owner"]
    block = PlainLists(snapshot, "transpose", pages).block(*bucket)
    # A list ascends, so its pages of one owner mostly stand together. From here on they are one row.
    sources = owners[block.neighbours]
    is_start = np.ones(len(sources) + 1, bool)
    np.not_equal(sources[1:], sources[:-1], out=is_start[1:-1])
    is_start[block.offsets] = True
    starts = np.flatnonzero(is_start)
    sources, own = sources[starts[:-1]], owners[block.nodes]
    targets = arrays.run_numbers(starts.searchsorted(block.offsets[:-1]), len(sources))
    if level == "host":
        domains = Bundle(job.path("host.domains"))["domain"]
        linking = _linking_domains(targets, domains[own], domains[sources])
        bundles.write(job.path("page.backlinks", index), [{"linking_domains.bin": linking}])
    edges = Weighted.between(own[targets], sources, np.diff(starts).astype(np.uint32))
    return _write_run(job, f"{level}.by_target", index, edges)


def _backlinks(job: Job, level: str, runs: int, index: int, bucket: Bucket) -> tuple[list[int], list[int]]:
    """Return samples of the run by source, and of the run between domains."""
    first, stop = bucket
    edges = _read_runs(job, f"{level}.by_target", runs, bucket)
    targets, sources = arrays.high(edges.key), arrays.low(edges.key)
    domains = Bundle(job.path(f"{level}.domains"))["domain"]
    linking = _linking_domains(targets - first, domains[first:stop], domains[sources])
    part = {**_lists("transpose", "in_links", edges, bucket), "linking_domains.bin": linking}
    bundles.write(job.path(f"{level}.backlinks", index), [part])
    by_source = _write_run(job, f"{level}.by_source", index, Weighted.between(sources, targets, edges.links))
    if level != "host":
        return by_source, []
    edges = Weighted.between(domains[targets], domains[sources], edges.links)
    return by_source, _write_run(job, "domain.by_target", index, edges)


def _outlinks(job: Job, level: str, runs: int, index: int, bucket: Bucket) -> tuple[int, int]:
    """Return the numbers of edges and of dangling nodes."""
    edges = _read_runs(job, f"{level}.by_source", runs, bucket)
    part = _lists("forward", "out_links", edges, bucket)
    bundles.write(job.path(f"{level}.outlinks", index), [part])
    return len(edges.key), int((part["out_links.idx"] == 0).sum())


def _linking_domains(targets: Array, own_domains: Array, source_domains: Array) -> Array:
    """For targets numbered from 0: how many domains but its own link to each."""
    pairs = arrays.pack(targets, source_domains)[source_domains != own_domains[targets]]
    return arrays.count_distinct(pairs, len(own_domains)).astype("<u4")


def _lists(direction: str, weights: str, edges: Weighted, bucket: Bucket) -> dict[str, Array]:
    first, stop = bucket
    degrees = np.bincount(arrays.high(edges.key) - first, minlength=stop - first)
    return {
        **parts.lists(direction, *adjacency.encode(first, degrees, arrays.low(edges.key))),
        **parts.lists(weights, edges.links, degrees),
    }


def _write_run(job: Job, kind: str, index: int, edges: Weighted) -> list[int]:
    """Return a sample of the nodes by which it is sorted."""
    bundles.write(job.path(kind, index), [edges._asdict()])
    return list(arrays.high(edges.key)[job.sample(np.broadcast_to(WEIGHT, len(edges.key)), index)].tolist())


def _read_runs(job: Job, kind: str, runs: int, bucket: Bucket) -> Weighted:
    def read(index: int) -> Weighted:
        run = Bundle(job.path(kind, index))
        rows = arrays.key_range(run["key"], *bucket)
        return Weighted(run["key"][rows], run["links"][rows])

    return Weighted.merge(map(read, range(runs)), job.partition_weight // WEIGHT)
