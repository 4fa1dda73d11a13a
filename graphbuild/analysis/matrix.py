"""Who links to whom, as the lines of a CSV file."""

import csv
import io
from collections.abc import Iterator, Sequence

import numpy as np

from crawler.common.text import spreadsheet_text
from graphbuild.storage.columns import Array

START = "\ufefffrom \\ to,"  # Without the byte order mark, Excel reads the file in a legacy encoding.


def matrix_lines(names: Sequence[str], edges: Array) -> Iterator[str]:
    """`edges` has rows of source, target and links. A node's number is its place in `names`."""
    edges = edges[edges[:, 0].argsort(kind="stable")]
    bounds = edges[:, 0].searchsorted(np.arange(len(names) + 1))
    yield START + _line(list(map(spreadsheet_text, names)))
    for source, name in enumerate(names):
        counts, own = np.zeros(len(names), np.int64), edges[bounds[source] : bounds[source + 1]]
        counts[own[:, 1]] = own[:, 2]
        yield _line([spreadsheet_text(name), *counts.tolist()])


def _line(cells: Sequence[object]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue()
