"""Merging small cache entries, of which a live service would leave one for each build. Nothing is parsed."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from isal import isal_zlib

from graphbuild.readers.inputs import OPENING_BYTES
from graphbuild.stages.cache import Cache, ParsedBatch, Source, StoredTable, checksum
from graphbuild.stages.pointers import gather_pointers
from graphbuild.storage.columns import SCORED_CAPTURE, Array
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle, gather, gather_indices, gather_strings

MAX_SMALL = 16  # More entries than this that are under half of a full one get merged.


def input_bytes(entry: ParsedBatch) -> int:
    """As `batches` counts them."""
    return sum(source.end - source.start + OPENING_BYTES for source in entry.sources)


def groups_to_merge(
    entries: list[ParsedBatch], batch_bytes: int, table_weight: int
) -> list[list[ParsedBatch]]:
    """Pack the small entries into groups that are no larger than a batch, nor heavier than a table."""

    def share(entry: ParsedBatch) -> float:
        weight = sum(table.weight for table in entry.tables)
        return max(input_bytes(entry) / batch_bytes, weight / table_weight)

    # The order of a link list's tables decides anchors, so they stay apart.
    of_pages = (entry for entry in entries if not any(table.is_link_list for table in entry.tables))
    small = [entry for entry in of_pages if share(entry) < 0.5]
    if len(small) <= MAX_SMALL:
        return []
    groups: list[list[ParsedBatch]] = []
    room = 0.0
    for entry in sorted(small, key=lambda entry: _place(entry.sources[0])):
        if share(entry) > room:
            groups.append([])
            room = 1.0
        groups[-1].append(entry)
        room -= share(entry)
    return [group for group in groups if len(group) > 1]


def merge(cache: Cache, build: str, index: int, group: list[ParsedBatch]) -> ParsedBatch:
    """Save one entry that gives what the group does. The caller removes the group's."""
    sources, numbers = _joined(source for entry in group for source in entry.sources)
    dropped: Counter[str] = Counter()
    tables, inputs, weight = [], [], 0
    for entry in group:
        dropped.update(entry.dropped)
        renumbered = np.array([numbers[_place(source)] for source in entry.sources], np.uint32)
        for number, stored in enumerate(entry.tables):
            tables.append(Bundle(cache.table_path(entry, number)))
            inputs.append(renumbered[tables[-1].captures["input"]])
            weight += stored.weight
    merged = ParsedBatch(
        f"{build}-merged-{index}",
        group[0].parser,
        sources,
        records=sum(entry.records for entry in group),
        dropped=dict(dropped),
        damage=[place for entry in group for place in entry.damage],
    )
    if tables:
        path = cache.table_path(merged, 0)
        bundles.write(path, [_one_table(tables, np.concatenate(inputs))])
        merged.tables.append(StoredTable(checksum(path), weight, len(sources) - 1, is_link_list=False))
    cache.save(merged)
    return merged


def _place(source: Source) -> tuple[bytes, int]:
    return source.path, source.start


def _joined(sources: Iterable[Source]) -> tuple[list[Source], dict[tuple[bytes, int], int]]:
    """Join the ranges that touch. Also return, by the place of each old range, the number of its new one."""
    joined: list[Source] = []
    numbers = {}
    for source in sorted(sources, key=_place):
        if joined and (joined[-1].path, joined[-1].end) == _place(source):
            last = joined[-1]
            last.end, last.crc = (
                source.end,
                isal_zlib.crc32_combine(last.crc, source.crc, source.end - source.start),
            )
        else:
            joined.append(Source(source.path, source.start, source.end, source.crc))
        numbers[_place(source)] = len(joined) - 1
    return joined, numbers


def _one_table(tables: list[Bundle], inputs: Array) -> bundles.Arrays:
    """`scan` describes a table's arrays."""
    keys, key_numbers = arrays.distinct(gather_strings(tables, "keys"))
    texts, text_numbers = arrays.distinct(gather_strings(tables, "texts"))
    captures = gather(tables, "captures").view(SCORED_CAPTURE)
    captures["input"] = inputs
    return {
        "keys": keys,
        "texts": texts,
        "captures": captures,
        "titles": gather_strings(tables, "titles"),
        "source": key_numbers[gather_indices(tables, "source", into="keys")],
        "degree": gather(tables, "degree"),
        "target": key_numbers[gather_indices(tables, "target", into="keys")],
        "text": text_numbers[gather_indices(tables, "text", into="texts")],
        "nofollow": gather(tables, "nofollow"),
        "pointers": gather_pointers(tables, key_numbers),
    }
