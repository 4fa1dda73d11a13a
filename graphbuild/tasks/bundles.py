"""The files between tasks. A *bundle* is a few named arrays of any lengths; a file holds one or more.

On disk, a bundle is an Arrow record batch of one row of lists, so reading one copies nothing.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawler.common.files import replacing
from graphbuild.storage.columns import SCORED_CAPTURE, Array

Arrays = Mapping[str, Array | pa.Array]

_FLAG = pa.int8()  # Arrow packs booleans into bits, which numpy could not read in place.


class Bundle:
    def __init__(self, path: Path, index: int = 0) -> None:
        with pa.memory_map(str(path)) as file:
            self._batch = pa.ipc.open_file(file).get_batch(index)

    def __getitem__(self, name: str) -> Array:
        values = self.strings(name)
        numbers: Array = values.to_numpy()
        return numbers.view(bool) if values.type == _FLAG else numbers

    def strings(self, name: str) -> pa.Array:
        return self._batch.column(name).values

    @property
    def captures(self) -> Array:
        return self["captures"].view(SCORED_CAPTURE)


def write(path: Path, bundles: Iterable[Arrays]) -> None:
    batches = (pa.record_batch({name: _row(array) for name, array in each.items()}) for each in bundles)
    first = next(batches)
    with (
        replacing(path, durable=False) as draft,
        draft.open("wb") as file,
        pa.ipc.new_file(file, first.schema) as writer,
    ):
        for batch in chain([first], batches):
            writer.write_batch(batch)


def gather(bundles: Sequence[Bundle], name: str) -> Array:
    return np.concatenate([bundle[name] for bundle in bundles])


def gather_strings(bundles: Sequence[Bundle], name: str) -> pa.Array:
    return pa.concat_arrays([bundle.strings(name) for bundle in bundles])


def gather_indices(bundles: Sequence[Bundle], name: str, into: str) -> Array:
    """Gather positions in each bundle's array `into`, as positions in the gathered one."""
    firsts = np.cumsum([0] + [len(bundle.strings(into)) for bundle in bundles[:-1]])
    return np.concatenate([bundle[name] + first for bundle, first in zip(bundles, firsts, strict=True)])


def _row(array: Array | pa.Array) -> pa.Array:
    if isinstance(array, np.ndarray):
        stored = np.uint8 if array.dtype.names else np.int8 if array.dtype == bool else array.dtype
        array = pa.array(array.view(stored))
    return pa.LargeListArray.from_arrays([0, len(array)], array)
