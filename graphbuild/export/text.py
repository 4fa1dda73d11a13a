"""The text formats. Arrow puts their lines together, a table at a time."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, cast
from xml.sax.saxutils import quoteattr

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawler.common import urls
from graphbuild.export.details import TEXT, details
from graphbuild.export.pages import page_columns
from graphbuild.export.tables import Tables, take
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import spread
from graphbuild.tasks.arrays import reversed_labels

TOP_ANCHORS = 10
_ADDRESS = r"^[\d.]+$|:"
_ENCODED = r"%[C-Fc-f]|xn--"
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_GRAPHML_TYPES = {TEXT: "string", pa.float64(): "double", pa.int64(): "long", pa.bool_(): "boolean"}


class _JsonlRow(msgspec.Struct, gc=False):
    id: int
    url: str
    title: str
    pagerank: float
    fetched: bool
    anchors: list[str]
    date: str | None
    thai_share: float | None
    text: str | None
    duplicate_of: str | None


def tsv(tables: Tables, folder: Path) -> None:
    with (folder / "vertices.txt").open("wb") as file:
        for nodes in tables.nodes():
            is_a_host = tables.level.level_name in ("host", "domain")
            names = _reversed(nodes["url"].combine_chunks()) if is_a_host else nodes["url"]
            _write(file, nodes["id"], "\t", names, "\n")
    with (folder / "edges.txt").open("wb") as file:
        for edges in tables.pairs():
            _write(file, edges["source"], "\t", edges["target"], "\n")


def mtx(tables: Tables, path: Path) -> None:
    with path.open("wb") as file:
        field, n = "integer" if tables.weighted else "pattern", tables.num_nodes
        header = f"%%MatrixMarket matrix coordinate {field} general\n{n} {n} {tables.count_edges()}\n"
        file.write(header.encode())
        for edges in tables.pairs():
            weight = (" ", edges["weight"]) if tables.weighted else ()
            _write(file, pc.add(edges["source"], 1), " ", pc.add(edges["target"], 1), *weight, "\n")


def jsonl(tables: Tables, path: Path) -> None:
    graph, encoder = cast(Graph, tables.level), msgspec.json.Encoder()
    starts = np.asarray(graph.anchors.offsets)
    with path.open("wb") as file:
        for ids in tables.batches():
            counts = np.minimum(starts[ids + 1] - starts[ids], TOP_ANCHORS).astype(np.int64)
            owners, places = spread(counts)
            texts = _values(take(graph.texts, starts[ids].astype(np.int64)[owners] + places))
            anchors = [texts[first:stop] for first, stop in pairwise([0, *np.cumsum(counts).tolist()])]
            nodes = tables.describe(ids)
            columns = {name: _values(nodes[name]) for name in nodes.column_names} | {"anchors": anchors}
            more = page_columns(graph, tables.texts, ids) | {"thai_share": details(graph, ids)["thai_share"]}
            columns |= {name: _values(column) for name, column in more.items()}  # NaN is written as null.
            rows = map(_JsonlRow, *(columns[name] for name in _JsonlRow.__struct_fields__))
            file.write(encoder.encode_lines(rows))


def graphml(tables: Tables, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write(b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        labelled = map(_labelled, tables.detailed_nodes())
        node_keys, edge_keys = _keys("n", next(labelled).schema, 1), _keys("e", tables.edge_schema, 2)
        for owner, keys in ("node", node_keys), ("edge", edge_keys):
            for id, key in keys.items():
                name = quoteattr(re.sub(r"[\x00-\x1f\ufffe\uffff]", "\ufffd", key.name))
                attribute = f'attr.name={name} attr.type="{_GRAPHML_TYPES[key.type]}"'
                file.write(f'<key id="{id}" for="{owner}" {attribute}/>\n'.encode())
        file.write(b'<graph edgedefault="directed">\n')
        for nodes in labelled:
            _write(file, '<node id="', nodes["id"], '">', *_data(nodes, node_keys), "</node>\n")
        for edges in tables.edges():
            for part in edges.to_batches(1 << 16):  # The markup is ten times the size of the table.
                ends = '<edge source="', part["source"], '" target="', part["target"], '">'
                _write(file, *ends, *_data(part, edge_keys), "</edge>\n")
        file.write(b"</graph>\n</graphml>\n")


def _labelled(nodes: pa.Table) -> pa.Table:
    """Gephi shows the label. An entity's is its name, and any other node's its URL."""
    readable = _readable(nodes["url"].combine_chunks())
    if "name" in nodes.column_names:
        return nodes.set_column(1, "label", nodes["name"]).append_column("url", readable)
    return nodes.set_column(1, "label", readable)


def _keys(prefix: str, schema: pa.Schema, first: int) -> dict[str, pa.Field]:
    """The fields from the first that is an attribute, by the ids of their keys."""
    return {f"{prefix}{place}": key for place, key in enumerate(list(schema)[first:])}


def _data(table: pa.Table, keys: dict[str, pa.Field]) -> list[str | pa.Array]:
    """A value that is null gets no element."""
    pieces: list[str | pa.Array] = []
    for id, key in keys.items():
        column = table[key.name]
        if key.type == TEXT:
            column = pc.replace_substring_regex(column, _NOT_XML, "\ufffd")
            for character, escape in _ESCAPES.items():
                column = pc.replace_substring(column, character, escape)
        element = [f'<data key="{id}">', column, "</data>"]
        pieces += [_joined(*element).fill_null("")] if column.null_count else element
    return pieces


def _readable(names: pa.Array) -> pa.Array:
    """URLs, or the names of hosts, with Thai letters in place of their escapes."""
    encoded = pc.match_substring_regex(names, _ENCODED)
    spelt = list(map(urls.readable_node, _values(names.filter(encoded))))
    return pc.replace_with_mask(names, encoded, pa.array(spelt, TEXT))


def _reversed(names: pa.Array) -> pa.Array:
    """`lib.ku.ac.th` becomes `th.ac.ku.lib`. IP addresses stay as they are."""
    return pc.if_else(pc.match_substring_regex(names, _ADDRESS), names, reversed_labels(names, "."))


def _write(file: BinaryIO, *pieces: str | pa.Array) -> None:
    """Write each row's pieces one after another. A string is the same in every row."""
    lines = _joined(*pieces)
    for chunk in lines.chunks if isinstance(lines, pa.ChunkedArray) else [lines]:
        _, offsets, data = chunk.buffers()
        first, stop = np.frombuffer(offsets, np.int64)[[chunk.offset, chunk.offset + len(chunk)]].tolist()
        file.write(data[first:stop])


def _joined(*pieces: str | pa.Array) -> pa.Array:
    columns = (pa.scalar(piece, TEXT) if isinstance(piece, str) else piece.cast(TEXT) for piece in pieces)
    return pc.binary_join_element_wise(*columns, pa.scalar("", TEXT))


def _values(column: pa.Array) -> Any:
    return column.to_numpy(zero_copy_only=False).tolist()
