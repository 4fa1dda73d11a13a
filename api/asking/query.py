"""A query is one typed function, `(graph, **parameters) -> Rows[SomeStruct]`. This turns it into answers.

The function says what all the rows are. Choosing the snapshot and paging are the same for every query, and
happen here. A question about the crawl is the same, but takes the workspace in place of a graph.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, get_args

import msgspec
from msgspec import Meta

from api.asking import cursors
from api.asking.columns import Getter, columns, named, named_kind
from api.asking.snapshots import Snapshots
from api.values import convert
from graphbuild import Graph
from graphbuild.snapshot.entities import EntityGraph
from graphbuild.storage.columns import Array

Row = TypeVar("Row", bound=msgspec.Struct)

DEFAULT_LIMIT = 20
MAX_LIMIT = 1000
BLOCK_ROWS = 10_000

_Limit = Annotated[int, Meta(description="How many rows to give.", ge=0)]
_Cursor = Annotated[str | None, Meta(description="`next` from the answer before.")]
_Snapshot = Annotated[str | None, Meta(description="The snapshot to ask, if not the newest.")]
_Old = Annotated[str, Meta(description="The earlier snapshot: the name of its folder in graphs/.")]
_New = Annotated[str, Meta(description="The later one, or `current`.")]


@dataclass(slots=True)
class Rows(Generic[Row]):
    """All the rows of a query. Only those that are asked for get made."""

    total: int
    read: Callable[[int, int], Sequence[Row]]  # Takes an offset and the greatest number of rows to make.
    kinds: tuple[type[Row], ...] = ()  # The types of these rows. Empty means all that the query declares.
    tags: Sequence[str] = ()  # That the rows may have.
    note: str = ""  # What the answer leaves out that the asker may expect.

    @staticmethod
    def of(rows: Sequence[Row], *kinds: type[Row]) -> "Rows[Row]":
        return Rows(len(rows), lambda offset, limit: rows[offset : offset + limit], kinds)

    @staticmethod
    def each(numbers: Array | range, row: Callable[[int], Row], *kinds: type[Row]) -> "Rows[Row]":
        """A row for each of some numbers, such as node ids."""
        return Rows(len(numbers), lambda at, limit: [row(int(n)) for n in numbers[at : at + limit]], kinds)


@dataclass(slots=True)
class Answer:
    """The rows that one request asked for, and the envelope around them."""

    graph: str | None
    next: str | None
    rows: Rows[Any]
    start: int
    stop: int
    block_rows: int | None = None  # In place of BLOCK_ROWS.

    def blocks(self) -> Iterator[Sequence[msgspec.Struct]]:
        size = self.block_rows or BLOCK_ROWS
        for start in range(self.start, self.stop, size):
            yield self.rows.read(start, min(size, self.stop - start))

    def listed(self) -> list[Any]:
        return [row for block in self.blocks() for row in block]

    def detached(self) -> "Answer":
        """With its rows made, so that it costs nothing to read and no longer holds its graph open."""
        rows, first = self.listed(), self.start
        return replace(self, rows=replace(self.rows, read=lambda at, limit: rows[at - first :][:limit]))


class Question:
    """About a workspace. A crawl moves on, so there is no cursor into its answers."""

    def __init__(
        self,
        function: Callable[..., Rows[Any]],
        default_limit: int = DEFAULT_LIMIT,
        slow: bool | Callable[[Any], bool] = False,  # or a test of the parameters, which are its attributes
    ) -> None:
        signature = inspect.signature(function)
        self.name = function.__name__
        self.description = inspect.getdoc(function) or ""
        (row,) = get_args(signature.return_annotation)
        self.kinds = get_args(row) or (row,)
        self._function = function
        self._default_limit = default_limit
        self._slow = slow
        self._own = dict(list(signature.parameters.items())[1:])

    def columns_of(self, answer: Answer) -> dict[str, Getter]:
        return columns(answer.rows.kinds or self.kinds, answer.rows.tags)

    @cached_property
    def parameters(self) -> type[msgspec.Struct]:
        """The function's parameters, then those that every question of its kind has."""
        own = [
            (name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
            for name, p in self._own.items()
        ]
        return msgspec.defstruct(self.name, [*own, *self._shared()], kw_only=True)

    def _shared(self) -> list[tuple[str, Any, object]]:
        return [("limit", _Limit, self._default_limit)]

    def answer_in(self, workspace: Path, values: Mapping[str, object]) -> Answer:
        """Answer for `values` as they were typed. A limit of 0 means all rows."""
        return self.prepare(Snapshots(workspace), convert(values, self.parameters))()

    def is_slow(self, given: Any) -> bool:
        """Whether the answer for these parameters may take over a few milliseconds."""
        return self._slow(given) if callable(self._slow) else self._slow

    def prepare(self, snapshots: Snapshots, given: msgspec.Struct, start: int = 0) -> Callable[[], Answer]:
        """Choose what to read, from the row `start`. Any thread may do the work that is returned."""
        *own, limit = msgspec.structs.astuple(given)

        def answer() -> Answer:
            rows = self._function(snapshots.workspace, *own)
            return Answer(None, None, rows, start, min(start + (limit or rows.total), rows.total))

        return answer


class Query(Question):
    """About a snapshot."""

    def _shared(self) -> list[tuple[str, Any, object]]:
        return [("graph", _Snapshot, None), *super()._shared(), ("cursor", _Cursor, None)]

    def _bind(self, snapshots: Snapshots, own: list[Any]) -> tuple[object, Callable[[Graph], Rows[Any]]]:
        """Return what identifies the question in a cursor, and the function that puts it to a graph."""
        return (self.name, own), lambda graph: self._function(graph, *own)

    def prepare(self, snapshots: Snapshots, given: msgspec.Struct, start: int = 0) -> Callable[[], Answer]:
        *own, name, limit, cursor = msgspec.structs.astuple(given)
        question, ask = self._bind(snapshots, own)
        if cursor:
            graph, start = cursors.resume(cursor, question, snapshots, name)
        else:
            graph = snapshots.get(name)

        def answer() -> Answer:
            try:
                rows = ask(graph)
                if getattr(given, "level", None) == "entity":
                    rows = _named(rows, self.kinds, graph.entities)
            except FileNotFoundError:
                if graph.folder.exists():
                    raise
                raise cursors.ExpiredError(f"graph {graph.name} has just been removed; ask again") from None
            stop = min(start + limit, rows.total) if limit else rows.total
            following = cursors.issue(graph, question, stop) if stop < rows.total else None
            return Answer(graph.name, following, rows, start, stop)

        return answer


class Comparison(Query):
    """About two snapshots: the function takes `old` and `new`, which are asked for by name."""

    def __init__(self, function: Callable[..., Rows[Any]]) -> None:
        super().__init__(function, slow=True)
        del self._own["new"]

    def _shared(self) -> list[tuple[str, Any, object]]:
        _, *paging = super()._shared()
        return [("old", _Old, msgspec.NODEFAULT), ("new", _New, msgspec.NODEFAULT), *paging]

    def _bind(self, snapshots: Snapshots, own: list[Any]) -> tuple[object, Callable[[Graph], Rows[Any]]]:
        *own, old_name = own
        old = snapshots.get(old_name)
        return (self.name, own, old.name, old.manifest.created), lambda new: self._function(old, new, *own)


def _named(rows: Rows[Any], kinds: Sequence[type[msgspec.Struct]], entities: EntityGraph) -> Rows[Any]:
    """Give the rows that stand for entities their names and tags."""
    own = rows.kinds or kinds
    if all(named_kind(kind) is kind for kind in own):
        return rows

    def read(offset: int, limit: int) -> list[Any]:
        return [named(row, entities) for row in rows.read(offset, limit)]

    return Rows(rows.total, read, tuple(map(named_kind, own)), entities.tag_names)
