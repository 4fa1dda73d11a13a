"""From the inputs to tables: those in the cache that still hold, and new ones for all the rest."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crawler.common.patterns import Pattern
from graphbuild.readers.inputs import Span, batches
from graphbuild.snapshot.manifest import Damaged
from graphbuild.stages.cache import Cache, ParsedBatch, Source
from graphbuild.stages.scan import MAX_DAMAGE_LISTED, scan
from graphbuild.storage.columns import Array
from graphbuild.tasks.job import Job, Runner

PARSING = "Reading pages"


class ScannedTable(NamedTuple):
    path: Path
    inputs: Array  # For each input that the table's captures name, its number in this build.
    weight: int


class Scanned(NamedTuple):
    tables: list[ScannedTable]
    records: int
    parsed: int  # The records that were not in the cache.
    dropped: Counter[str]
    damage: list[Damaged]


def read(
    job: Job,
    runner: Runner,
    cache: Cache,
    files: list[Span],
    batch_bytes: int,
    forgotten: list[Pattern],
    *,
    reuse: bool,
) -> Scanned:
    numbers = {cache.spell(file.path): number for number, file in enumerate(files)}
    candidates, for_other_builds = [], []
    # 1. A cached batch may serve if all its sources are inputs of this build, and its checksums hold.
    for entry in cache.entries():
        sizes = [files[numbers[source.path]].end for source in entry.sources if source.path in numbers]
        if not sizes and all(cache.source_path(source).exists() for source in entry.sources):
            for_other_builds.append(entry)
        elif reuse and len(sizes) == len(entry.sources):
            candidates.append((entry, sizes))
    checks = runner.run("Checking the cache", cache.holds, candidates)

    # 2. Each byte counts once. A cluster's task that outlived its build may have left a second batch for it.
    kept: list[ParsedBatch] = []
    covered: dict[bytes, set[tuple[int, int]]] = defaultdict(set)
    for entry, _ in compress(candidates, checks):
        if not any(_overlaps(source, covered[source.path]) for source in entry.sources):
            kept.append(entry)
            for source in entry.sources:
                covered[source.path].add((source.start, source.end))
    cache.keep_only({entry.name for entry in kept + for_other_builds})

    # 3. Parse the rest.
    rest = [span for path, number in numbers.items() for span in _uncovered(files[number], covered[path])]
    task = partial(scan, cache, min(job.partition_weight, 16 << 20), forgotten, os.urandom(6).hex())
    fresh = runner.run(PARSING, task, batches(rest, batch_bytes))
    return _combine(cache, kept + fresh, numbers, parsed=sum(entry.records for entry in fresh))


def _overlaps(source: Source, covered: set[tuple[int, int]]) -> bool:
    return any(source.start < end and start < source.end for start, end in covered)


def _uncovered(file: Span, covered: set[tuple[int, int]]) -> Iterator[Span]:
    at = 0
    for start, end in [*sorted(covered), (file.end, file.end)]:
        if at < start:
            yield Span(file.path, at, start)
        at = end


def _combine(cache: Cache, entries: list[ParsedBatch], numbers: dict[bytes, int], parsed: int) -> Scanned:
    """Put everything in the order of the inputs, link lists last, however it was batched."""
    placed: list[tuple[tuple[bool, int, int], ScannedTable]] = []
    dropped: Counter[str] = Counter()
    for entry in entries:
        inputs = np.array([numbers[source.path] for source in entry.sources], np.uint32)
        dropped.update(entry.dropped)
        for number, table in enumerate(entry.tables):
            place = table.is_link_list, int(inputs[table.last_source]), entry.sources[table.last_source].start
            placed.append((place, ScannedTable(cache.table_path(entry, number), inputs, table.weight)))
    tables = [table for _, table in sorted(placed, key=lambda pair: pair[0])]
    damage = sorted((d for entry in entries for d in entry.damage), key=lambda d: (d.path, d.offset or 0))
    return Scanned(
        tables, sum(entry.records for entry in entries), parsed, dropped, damage[:MAX_DAMAGE_LISTED]
    )
