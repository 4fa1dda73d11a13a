"""The binary formats."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from graphbuild.export.tables import Tables
from graphbuild.storage import adjacency
from graphbuild.storage.columns import index_type


def parquet(tables: Tables, folder: Path) -> None:
    nodes = tables.detailed_nodes(with_pages=True)
    for name, schema, parts in (
        ("nodes", next(nodes).schema, nodes),
        ("edges", tables.edge_schema, tables.edges()),
    ):
        path = folder / f"{name}.parquet"
        with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=["anchor"]) as writer:
            for part in parts:
                writer.write_table(part)


def haveliwala(tables: Tables, folder: Path) -> None:
    level = tables.level
    for name, lists in ("forward", level.forward), ("transpose", level.transpose):
        starts = np.zeros(level.num_nodes + 1, np.int64)
        with (folder / f"{name}.bin").open("wb") as file:
            for block in lists.blocks():
                degrees = np.diff(block.offsets).astype(np.int64)
                halves, sizes = adjacency.encode(block.first, degrees, block.neighbours)
                starts[1:][block.nodes] = file.tell() + np.cumsum(sizes)
                file.write(halves.data)
        (folder / f"{name}.idx").write_bytes(starts.astype(index_type(starts[-1])).data)
    prefix = f"{level.level_name}." if tables.weighted else ""
    for name in "urls.bin", "urls.idx", "pagerank.bin":
        shutil.copyfile(level.folder / f"{prefix}{name}", folder / name)
    if not tables.weighted:
        shutil.copyfile(level.folder / "urls.db", folder / "urls.db")
