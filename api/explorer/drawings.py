"""Where things go in the explorer's figures. The templates draw them."""

from collections.abc import Sequence
from math import ceil, log10, sqrt
from typing import Any, NamedTuple

from api.queries.structure import Degree
from crawler.common import urls
from graphbuild.snapshot.graph import Link
from graphbuild.snapshot.groups import GroupLink

_LETTER_WIDTH = 7
_ROW_HEIGHT = 34


class LogAxis:
    """Whole decades, from 1 at the coordinate `start` to at least `largest` at `stop`.

    >>> LogAxis(70, 0, 200).ticks
    [(0, 0), (1, 100), (2, 200)]
    """

    def __init__(self, largest: int, start: int, stop: int) -> None:
        decades = max(ceil(log10(largest)), 1)
        self.start, self.stop, self._step = start, stop, (stop - start) / decades
        self.ticks = [(power, self.place(10**power)) for power in range(decades + 1)]

    def place(self, value: int) -> int:
        return round(self.start + self._step * log10(value))


class DegreePlot:
    """Degree 0 has no place on a logarithmic axis. Points that coincide are drawn once."""

    def __init__(self, degrees: Sequence[Degree]) -> None:
        rows = [row for row in degrees if row.degree]
        self.x = LogAxis(max((row.degree for row in rows), default=1), 46, 324)
        self.y = LogAxis(max((max(row.in_count, row.out_count) for row in rows), default=1), 256, 14)
        self.ins = self._points([(row.degree, row.in_count) for row in rows])
        self.outs = self._points([(row.degree, row.out_count) for row in rows])

    def _points(self, counts: list[tuple[int, int]]) -> list[tuple[int, int]]:
        return sorted({(self.x.place(degree), self.y.place(count)) for degree, count in counts if count})


class Neighbour(NamedTuple):
    url: str  # Or an entity's name.
    label: str
    y: int  # from the node in the middle
    radius: float


class Neighbourhood:
    """A node, between a column of its sources and one of its targets. A dot grows with its PageRank."""

    def __init__(
        self, url: str, sources: Sequence[Link | GroupLink], targets: Sequence[Link | GroupLink], width: int
    ) -> None:
        self.width, self.height = width, _ROW_HEIGHT * (max(len(sources), len(targets)) + 1)
        self.label_width = round(width * 0.34)
        self._origin = urls.origin(url) if "://" in url else ""
        self._best = max((link.pagerank for link in (*sources, *targets)), default=0) or 1
        self.sources, self.targets = self._column(sources), self._column(targets)

    def _column(self, links: Sequence[Link | GroupLink]) -> list[Neighbour]:
        top = -_ROW_HEIGHT * (len(links) - 1) // 2
        return [
            Neighbour(
                getattr(link, "name", link.url),
                self._label(link),
                top + _ROW_HEIGHT * row,
                self._radius(link.pagerank),
            )
            for row, link in enumerate(links)
        ]

    def _radius(self, pagerank: float) -> float:
        return round(2.5 + 5.5 * sqrt(pagerank / self._best), 1)

    def _label(self, link: Link | GroupLink) -> str:
        """A page of the node's own site goes by its path."""
        label, letters = name_of(link).removeprefix("www."), int(self.label_width / _LETTER_WIDTH)
        if self._origin and link.url.startswith(self._origin + "/") and "/" in label:
            label = label[label.index("/") :]
        return label if len(label) <= letters else label[: letters - 1] + "…"


def name_of(row: Any) -> str:
    """Of the node that a row of any level stands for."""
    return getattr(row, "name", "") or short_name(row.url)


def short_name(url: str) -> str:
    """A page's URL or a host's name in its own script, without the scheme or a lone slash.

    >>> short_name("https://a.test/"), short_name("http://a.test/%E0%B8%81/"), short_name("a.test")
    ('a.test', 'a.test/ก/', 'a.test')
    """
    site, _, path = urls.readable(url if "://" in url else f"http://{url}/").split("/", 2)[2].partition("/")
    return f"{site}/{path}" if path else site
