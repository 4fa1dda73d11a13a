"""A snapshot's alias table: the other addresses of its nodes, and the way from any spelling to its node."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from crawler.aliases.detours import unwrapped
from crawler.aliases.evidence import Idle
from crawler.aliases.spelling import INDEX_NAMES, origins, spell, without_idle
from crawler.common import urls
from graphbuild.snapshot.level import find_row
from graphbuild.storage.columns import IDLE_FILE, AliasReason, Array, Strings, map_column, map_file

_USUAL_INDEX_NAMES = INDEX_NAMES[:4]


class Alias(msgspec.Struct, gc=False):
    url: str
    reason: str


class Aliases:
    def __init__(self, folder: Path) -> None:
        self.nodes = map_column(folder / "alias_nodes.bin", "<u4").data
        self.urls = Strings(folder, "aliases", len(self.nodes))
        self.reasons = map_file(folder / "alias_reasons.bin")
        self._order = map_column(folder / "alias_order.bin", "<u4").data
        self.keys = map_column(folder / "spelling_keys.bin", "<i8").data
        self.keyed_nodes = map_column(folder / "spelling_nodes.bin", "<u4").data
        self._idle_json = map_file(folder / IDLE_FILE)

    def find(self, address: str) -> tuple[int, AliasReason] | None:
        """The id of the node of which an address is an alias, and why it is."""
        rows, key = range(len(self.nodes)), urls.sort_key(address)
        row = bisect_left(rows, key, key=lambda row: urls.sort_key(self.urls[row]))
        is_there = row < len(rows) and self.urls[row] == address
        return (self.nodes[row], AliasReason(self.reasons[row])) if is_there else None

    def node_of(self, address: str) -> int | None:
        return found[0] if (found := self.find(address)) else None

    def count(self, id: int) -> int:
        return len(self._rows_of(id))

    def counts(self, ids: Array) -> Array:
        """Of ascending ids."""
        if not len(ids):
            return ids
        rows = self._order[self._span(ids.item(0)).start : self._span(ids.item(-1)).stop]
        nodes = np.asarray(self.nodes)[np.asarray(rows)]
        counts: Array = nodes.searchsorted(ids, "right") - nodes.searchsorted(ids)
        return counts

    def of_node(self, id: int, rows: slice) -> list[Alias]:
        """In the order of their URLs."""
        return [
            Alias(self.urls[row], AliasReason(self.reasons[row]).name.lower())
            for row in self._rows_of(id)[rows]
        ]

    def guess(self, address: str, known: Callable[[str], int | None]) -> int | None:
        """The node of a spelling that no page has linked to. `known` finds those that one has."""
        spelling = spell(address := unwrapped(address))
        if spelling.parameters:
            idle = self.idle.get(spelling.host, Idle())
            if (row := find_row(self.keys, idle.key(spelling))) is not None:
                return self.keyed_nodes[row]
            query = "&".join(without_idle(spelling.parameters, idle.rules_on(spelling.path)))
            address = urls.node(address) + (query and f"?{query}")
        return next((id for id in map(known, _likely_spellings(address)) if id is not None), None)

    def _rows_of(self, id: int) -> memoryview:
        return self._order[self._span(id)]

    def _span(self, id: int) -> slice:
        return slice(
            *(find(self._order, id, key=self.nodes.__getitem__) for find in (bisect_left, bisect_right))
        )

    @cached_property
    def idle(self) -> dict[str, Idle]:
        return msgspec.json.decode(self._idle_json[:], type=dict[str, Idle])


def _likely_spellings(address: str) -> Iterator[str]:
    """Yield the nearest first: its own path under each origin, and then the other endings of the path."""
    spelling, origin = spell(address), urls.origin(address)
    path, mark, query = address.removeprefix(origin).partition("?")
    folder = f"{spelling.path}/"
    paths = path, folder, spelling.path or folder, *(folder + name for name in _USUAL_INDEX_NAMES)
    for other_path in dict.fromkeys(paths):
        for other_origin in dict.fromkeys([origin, *origins(spelling.host)]):
            yield other_origin + other_path + mark + query
