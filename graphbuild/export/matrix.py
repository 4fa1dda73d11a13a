"""Who links to whom, as a table for a paper."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from crawler.common.errors import UsageError
from graphbuild.analysis.matrix import START, matrix_lines
from graphbuild.export.tables import Tables
from graphbuild.storage.columns import Array

MAX_NODES = 16_000  # A spreadsheet has 16,384 columns.


def matrix(tables: Tables, path: Path) -> None:
    """A row for each source and a column for each target, with the page edges between them."""
    if (n := tables.num_nodes) > MAX_NODES:
        raise UsageError(f"a matrix of {n:,} nodes fits no spreadsheet; give --within seeds, or --top")
    names = [tables.level.label(id) for ids in tables.batches() for id in ids.tolist()]
    none = np.empty((0, 3), np.int64)
    edges = np.concatenate([none, *map(_with_weights, tables.pairs())])
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(matrix_lines(names, edges))


def is_a_matrix(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).startswith(START.encode())


def _with_weights(pairs: pa.Table) -> Array:
    weights = pairs["weight"].to_numpy() if "weight" in pairs.column_names else np.ones(len(pairs), np.int64)
    return np.column_stack((pairs["source"].to_numpy(), pairs["target"].to_numpy(), weights))
