"""A query's answer as a Python sequence, which also turns into Arrow and pandas."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Generic, overload

from msgspec import inspect, to_builtins

from api.asking.columns import Getter
from api.asking.formats import to_table
from api.asking.query import Answer, Question, Row
from api.values import suggest
from crawler.common.errors import UsageError
from yongyai.python.wording import errors_in_python

_SHOWN_ROWS = 10
_SHOWN_WIDTH = 200
_INDEXED_ROWS = 500  # How many rows are made at once when one is asked for by its position.


class Results(Sequence[Row], Generic[Row]):
    """The rows of a query. They are made as they are read, so a long answer takes little memory.

    `total` counts the rows that there are without a limit, and `graph` names the snapshot that answered.
    `note` says what the answer leaves out, if anything.
    """

    def __init__(self, question: Question, answer: Answer) -> None:
        self._getters = question.columns_of(answer)
        self.total, self.graph, self.columns = answer.rows.total, answer.graph, list(self._getters)
        self.note = answer.rows.note
        self._kinds = answer.rows.kinds or question.kinds
        self._answer = answer
        self._block: tuple[int, Sequence[Row]] = -1, ()  # The rows last indexed, and where they start.

    def __len__(self) -> int:
        return self._answer.stop

    def __iter__(self) -> Iterator[Row]:
        for block in self._blocks():
            yield from block

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    @overload
    def __getitem__(self, index: str) -> list[Any]: ...
    def __getitem__(self, index: int | slice | str) -> Row | list[Any]:
        if isinstance(index, str):
            if index not in self.columns:
                raise KeyError(f"there is no column {index!r}; {suggest(index, self.columns)}")
            return list(map(self._getters[index], self))
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no row {index} in an answer of {len(self):,}")
        position = range(len(self))[index]
        start = position - position % _INDEXED_ROWS
        if self._block[0] != start:
            with errors_in_python():
                self._block = start, self._answer.rows.read(start, min(_INDEXED_ROWS, len(self) - start))
        return self._block[1][position - start]

    if not TYPE_CHECKING:  # Or a type checker would allow any attribute.

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(
                f"an answer has no `{name}`; use `rows.to_pandas()` for a data frame, "
                '`rows[0]` for a row, or `rows["url"]` for a column'
            )

    def __repr__(self) -> str:
        shown = replace(self._answer, stop=min(len(self), _SHOWN_ROWS))
        table = b"".join(to_table(shown, self._getters)).decode() or "  ".join(self.columns)
        lines = [line[:_SHOWN_WIDTH] + "…" * (len(line) > _SHOWN_WIDTH) for line in table.splitlines()]
        size = f"{len(self):,} row{'' if len(self) == 1 else 's'}"
        if len(self) < self.total:
            size += f" of {self.total:,}"
        if shown.stop < len(self):
            size += f"; the first {shown.stop} are shown"
        return "\n".join([*lines, f"[{size}]", self.note]).rstrip()

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Table`. Its columns and their types do not depend on which rows there are."""
        import pyarrow as pa

        types: dict[str, list[inspect.Type]] = {name: [] for name in self.columns}
        for kind in inspect.multi_type_info(self._kinds):
            assert isinstance(kind, inspect.StructType)
            for field in kind.fields:
                types.get(field.name, []).append(field.type)
        schema = pa.schema({name: _arrow_type(choices) for name, choices in types.items()})
        batches = (
            pa.record_batch([_column(block, get) for get in self._getters.values()], schema)
            for block in self._blocks()
        )
        return pa.Table.from_batches(batches, schema)

    def to_pandas(self) -> Any:
        """Return a `pandas.DataFrame`. Whole numbers stay whole in a column that has gaps."""
        if find_spec("pandas") is None:
            raise UsageError("to_pandas() needs pandas; run `pip install pandas`")
        table = self.to_arrow()
        gapped = [name for name in self.columns if table[name].null_count and table[name].type == "int64"]
        return table.to_pandas().astype(dict.fromkeys(gapped, "Int64"))

    def _blocks(self) -> Iterator[Sequence[Any]]:
        with errors_in_python():
            yield from self._answer.blocks()


def _column(rows: Sequence[Any], get: Getter) -> list[Any]:
    values = list(map(get, rows))
    return to_builtins(values) if any(isinstance(value, list) for value in values) else values


def _arrow_type(choices: Sequence[inspect.Type]) -> Any:
    """The Arrow type that holds any of some field types."""
    import pyarrow as pa

    plain = [member for choice in choices for member in _members(choice)]
    if collections := [kind.item_type for kind in plain if isinstance(kind, inspect.CollectionType)]:
        return pa.list_(_arrow_type(collections))
    for kind in plain:
        if isinstance(kind, inspect.StructType):
            return pa.struct({field.name: _arrow_type([field.type]) for field in kind.fields})
    scalars = {
        inspect.FloatType: pa.float64(),  # Before integers, since it holds both.
        inspect.IntType: pa.int64(),
        inspect.BoolType: pa.bool_(),
        inspect.BytesType: pa.binary(),
    }
    return next((arrow for kind, arrow in scalars.items() if kind in map(type, plain)), pa.string())


def _members(kind: inspect.Type) -> Sequence[inspect.Type]:
    return kind.types if isinstance(kind, inspect.UnionType) else [kind]
