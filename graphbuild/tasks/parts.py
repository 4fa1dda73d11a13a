"""Tasks write the snapshot's columns in parts, one for each range of nodes. Joining them makes the files."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from crawler.common.files import replacing
from graphbuild.storage.columns import Array, index_type
from graphbuild.tasks.arrays import byte_lengths
from graphbuild.tasks.bundles import Bundle


def lists(name: str, values: Array, sizes: Array) -> dict[str, Array]:
    """A part of NAME.bin, and the size of each list in it, from which NAME.idx is made."""
    return {f"{name}.bin": values, f"{name}.idx": sizes}


def strings(name: str, values: pa.Array) -> dict[str, Array]:
    sizes = byte_lengths(values)
    data = np.frombuffer(values.buffers()[2] or b"", np.uint8, sizes.sum())
    return lists(name, data, sizes)


def join(parts: list[Path], snapshot: Path, _index: int, file: str) -> None:
    with replacing(snapshot / file, durable=False) as draft, draft.open("wb") as output:
        if file.endswith(".bin"):
            for part in parts:
                output.write(Bundle(part)[file].data)
            return
        total = sum(int(Bundle(part)[file].sum()) for part in parts)
        last = np.zeros(1, index_type(total))
        output.write(last.data)
        for part in parts:
            offsets = np.cumsum(Bundle(part)[file], dtype=last.dtype) + last
            output.write(offsets.data)
            last = offsets[-1:] if len(offsets) else last
