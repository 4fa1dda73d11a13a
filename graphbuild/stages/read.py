"""From the inputs to tables: those in the cache that still hold, and new ones for all the rest."""

import os
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crawler.common.patterns import Pattern
from graphbuild.readers.inputs import Span, batches
from graphbuild.snapshot.manifest import Damaged
from graphbuild.stages.cache import Cache, ParsedBatch, Source
from graphbuild.stages.merge import groups_to_merge, input_bytes, merge
from graphbuild.stages.scan import MAX_DAMAGE_LISTED, scan
from graphbuild.storage.columns import Array
from graphbuild.tasks.job import Job, Runner

PARSING = "Reading pages"

Candidate = tuple[ParsedBatch, list[int]]  # With the present size of each source's file.
Ranges = list[tuple[int, int]]  # Of a file, ascending and apart.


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
    checks = runner.run("Checking the cache", cache.check, _in_batches(candidates, batch_bytes))

    # 2. Each byte counts once. A cluster's task that outlived its build may have left a second batch for it.
    kept: list[ParsedBatch] = []
    covered: dict[bytes, Ranges] = defaultdict(list)
    for entry, _ in compress(candidates, chain.from_iterable(checks)):
        if not any(_overlaps(source, covered[source.path]) for source in entry.sources):
            kept.append(entry)
            for source in entry.sources:
                insort(covered[source.path], (source.start, source.end))
    cache.keep_only({entry.name for entry in kept + for_other_builds})

    # 3. Parse the rest.
    rest = [span for path, number in numbers.items() for span in _uncovered(files[number], covered[path])]
    table_weight, build = min(job.partition_weight, 16 << 20), os.urandom(6).hex()
    task = partial(scan, cache, table_weight, forgotten, build)
    fresh = runner.run(PARSING, task, batches(rest, batch_bytes))

    # 4. Keep the entries few, however many builds there have been.
    entries = kept + fresh
    if groups := groups_to_merge(entries, batch_bytes, table_weight):
        merged = runner.run("Merging the cache", partial(merge, cache, build), groups)
        gone = {entry.name for group in groups for entry in group}
        entries = [entry for entry in entries if entry.name not in gone] + merged
        cache.keep_only({entry.name for entry in entries + for_other_builds})
    return _combine(cache, entries, numbers, parsed=sum(entry.records for entry in fresh))


def _in_batches(candidates: list[Candidate], batch_bytes: int) -> list[list[Candidate]]:
    """A task for each small entry would cost more than its check."""
    dealt: list[list[Candidate]] = []
    room = 0
    for candidate in candidates:
        if room <= 0:
            dealt.append([])
            room = batch_bytes
        dealt[-1].append(candidate)
        room -= input_bytes(candidate[0])
    return dealt


def _overlaps(source: Source, covered: Ranges) -> bool:
    starting_before_its_end = bisect_left(covered, (source.end, 0))
    return starting_before_its_end > 0 and covered[starting_before_its_end - 1][1] > source.start


def _uncovered(file: Span, covered: Ranges) -> Iterator[Span]:
    at = 0
    for start, end in [*covered, (file.end, file.end)]:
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
