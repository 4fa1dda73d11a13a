"""From the inputs to tables: those in the cache that still hold, and new ones for all the rest."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphbuild.readers.inputs import Span, batches
from graphbuild.snapshot.manifest import Damaged
from graphbuild.stages.cache import Cache, Entry
from graphbuild.stages.scan import MAX_DAMAGE_LISTED, scan
from graphbuild.storage.columns import Array
from graphbuild.tasks.job import Job, Runner

PARSING = "Reading pages"


class Table(NamedTuple):
    path: Path
    inputs: Array  # For each input that the table's captures name, its number in this build.
    weight: int


class Scanned(NamedTuple):
    tables: list[Table]
    records: int
    parsed: int  # The records that were not in the cache.
    dropped: Counter[str]
    damage: list[Damaged]


def read(
    job: Job, runner: Runner, cache: Cache, files: list[Span], batch_bytes: int, *, reuse: bool
) -> Scanned:
    numbers = {cache.spell(file.path): number for number, file in enumerate(files)}
    candidates, for_other_builds = [], []
    for entry in cache.entries():
        if not any(source.path in numbers for source in entry.sources):
            if all(cache.source_path(source).exists() for source in entry.sources):
                for_other_builds.append(entry)
        elif reuse and all(s.path in numbers and s.end <= files[numbers[s.path]].end for s in entry.sources):
            candidates.append((entry, [files[numbers[source.path]].end for source in entry.sources]))
    checks = runner.run("Checking the cache", partial(_holds, cache), candidates)

    kept: list[Entry] = []
    covered: dict[int, set[tuple[int, int]]] = {}
    for (entry, _), holds in zip(candidates, checks, strict=True):
        # A cluster's task that outlived its build may have left a second entry for the same records.
        taken = ((s, covered.get(numbers[s.path], ())) for s in entry.sources)
        if holds and not any(s.start < end and start < s.end for s, spans in taken for start, end in spans):
            kept.append(entry)
            for source in entry.sources:
                covered.setdefault(numbers[source.path], set()).add((source.start, source.end))
    cache.keep_only({entry.name for entry in kept + for_other_builds})

    rest = [
        span for number, file in enumerate(files) for span in _uncovered(file, covered.get(number, set()))
    ]
    task = partial(scan, cache, min(job.partition_weight, 16 << 20), os.urandom(6).hex())
    fresh = runner.run(PARSING, task, batches(rest, batch_bytes))
    return _combine(cache, kept + fresh, numbers, parsed=sum(entry.records for entry in fresh))


def _holds(cache: Cache, _index: int, candidate: tuple[Entry, list[int]]) -> bool:
    return cache.holds(*candidate)


def _uncovered(file: Span, covered: set[tuple[int, int]]) -> Iterator[Span]:
    at = 0
    for start, end in [*sorted(covered), (file.end, file.end)]:
        if at < start:
            yield Span(file.path, at, start)
        at = end


def _combine(cache: Cache, entries: list[Entry], numbers: dict[bytes, int], parsed: int) -> Scanned:
    """Put everything in the order of the inputs, link lists last, however it was batched."""
    placed: list[tuple[tuple[bool, int, int], Table]] = []
    dropped: Counter[str] = Counter()
    for entry in entries:
        inputs = np.array([numbers[source.path] for source in entry.sources], np.uint32)
        dropped.update(entry.dropped)
        for number, table in enumerate(entry.tables):
            place = table.is_link_list, int(inputs[table.last_source]), entry.sources[table.last_source].start
            placed.append((place, Table(cache.table_path(entry, number), inputs, table.weight)))
    tables = [table for _, table in sorted(placed, key=lambda pair: pair[0])]
    damage = sorted((d for entry in entries for d in entry.damage), key=lambda d: (d.path, d.offset or 0))
    return Scanned(
        tables, sum(entry.records for entry in entries), parsed, dropped, damage[:MAX_DAMAGE_LISTED]
    )
