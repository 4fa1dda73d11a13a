"""Where a map's dots, arrows and labels go. Lengths are shares of its width, and templates scale them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, log1p, sqrt
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from api.explorer.drawings import name_of
from api.queries.maps import Between

HEIGHT = 0.75
MAX_EDGES = 3000
FILE_WIDTH = 1600
# In pixels. A label shows from the first of these at which it has room, as explorer.css has them.
WIDTHS = (300, 480, 720, 1020, FILE_WIDTH, 2400, 3600, 5400, 8000)
COLOURS = ("#3b6fd4", "#e0782b", "#199a84", "#c9489a", "#8a62d6", "#b89a12", "#d9504a", "#3aa3cf", "#6f9a2c")
OTHER_COLOUR = "#8d93a3"

_MARGIN = 0.07
_HUBS = 5  # So many dots with the most arrows get labels ahead of their rank.
_LETTER_PX, _LINE_PX, _LABEL_LETTERS = 7.4, 19, 30


class Scale(NamedTuple):
    """How lengths are written."""

    across: float
    down: float
    of_radii: float
    unit: str

    def x(self, length: float) -> str:
        return f"{length * self.across:.2f}{self.unit}"

    def y(self, length: float) -> str:
        return f"{length * self.down:.2f}{self.unit}"

    def radius(self, length: float) -> str:
        return f"{length * self.of_radii:.2f}{self.unit}"


IN_A_FILE = Scale(FILE_WIDTH, FILE_WIDTH, FILE_WIDTH, "")
ON_A_PAGE = Scale(100, 100 / HEIGHT, 100 / (hypot(1, HEIGHT) / sqrt(2)), "%")  # As SVG reads percentages.


@dataclass(slots=True)
class Dot:
    name: str
    x: float
    y: float
    radius: float
    colour: str
    label: str
    anchor: str  # Of the label, as SVG names it.
    shown_from: int | None = None  # A place in WIDTHS.


class Arrow(NamedTuple):
    edge: Between
    x1: float
    y1: float
    x2: float
    y2: float
    weight: float  # Its stroke, in pixels.


class MapDrawing:
    """`places` are rows of `map`, best first. They are coloured by a `tag`, or else by community."""

    def __init__(self, places: Sequence[Any], edges: Sequence[Between], tag: str | None) -> None:
        names = list(map(name_of, places))
        groups = [place.tags.get(tag) if tag else place.community for place in places]
        colours = _colours(groups, least=1 if tag else 2)
        # A community goes by its best-ranked member.
        self.legend = {
            str(group) if tag else _shortened(names[groups.index(group)]): colour
            for group, colour in colours.items()
        }
        self.has_others = any(group not in colours for group in groups)
        largest = min(0.16 / sqrt(len(places) or 1), 0.026)
        dots = {}
        for place, name, group in zip(places, names, groups, strict=True):
            x, y = _MARGIN + (1 - 2 * _MARGIN) * place.x, 0.045 + (HEIGHT - 0.12) * place.y
            radius = max(largest, 0.009) * sqrt(place.pagerank / places[0].pagerank)
            anchor = "start" if x < 0.09 else "end" if x > 0.91 else "middle"
            colour = colours.get(group, OTHER_COLOUR)
            dots[place.id] = Dot(name, x, y, max(radius, largest / 2.5), colour, _shortened(name), anchor)
        self.dots = list(dots.values())
        self.arrows = [_arrow(edge, dots[edge.source_id], dots[edge.target_id]) for edge in edges]
        degrees = Counter(id for edge in edges for id in (edge.source_id, edge.target_id))
        hubs = [id for id, degree in degrees.most_common(_HUBS) if degree > _HUBS]
        first = dict.fromkeys([*list(dots)[:_HUBS], *hubs, *dots])
        _make_room_for_labels([dots[id] for id in first])


def _colours(groups: list[Any], least: int) -> dict[Any, str]:
    common = [group for group, size in Counter(groups).most_common() if group is not None and size >= least]
    return dict(zip(common, COLOURS, strict=False))


def _shortened(name: str) -> str:
    """Thai marks take no room, and are not parted from their letters."""
    if cell_len(name) <= _LABEL_LETTERS:
        return name
    stop = next(stop for stop in range(len(name)) if cell_len(name[: stop + 1]) >= _LABEL_LETTERS)
    return f"{name[:stop]}…"


def _arrow(edge: Between, source: Dot, target: Dot) -> Arrow:
    """From rim to rim, and a little to the right, so that the way back has a line of its own."""
    distance = hypot(target.x - source.x, target.y - source.y) or 1
    dx, dy = (target.x - source.x) / distance, (target.y - source.y) / distance
    aside = min(source.radius, target.radius) / 4
    start, end = min(source.radius, distance / 2), min(target.radius, distance / 2)
    return Arrow(
        edge,
        source.x + dx * start - dy * aside,
        source.y + dy * start + dx * aside,
        target.x - dx * end - dy * aside,
        target.y - dy * end + dx * aside,
        round(min(0.6 + 0.55 * log1p(edge.links), 4), 1),
    )


def _make_room_for_labels(dots: list[Dot]) -> None:
    """At each width, the earlier dots get labels first. A label that shows stays at greater widths."""
    xs, ys = np.array([dot.x for dot in dots]), np.array([dot.y + dot.radius for dot in dots])
    lengths = _LETTER_PX * np.array([cell_len(dot.label) + 1 for dot in dots])
    lefts = lengths * np.array([{"start": 0, "middle": 0.5, "end": 1}[dot.anchor] for dot in dots])
    shown: list[int] = []
    for step, width in enumerate(WIDTHS):
        starts, tops = xs * width - lefts, ys * width
        stops = starts + lengths
        fits, is_free = (starts >= 0) & (stops <= width), np.ones(len(dots), bool)
        for number in [*shown, *range(len(dots))]:
            if dots[number].shown_from is None and is_free[number] and fits[number]:
                dots[number].shown_from = step
                shown.append(number)
            # A label that the frame would cut keeps its place, or a neighbour's would seem to be its dot's.
            if dots[number].shown_from is not None or is_free[number]:
                is_free &= (
                    (abs(tops - tops[number]) > _LINE_PX)
                    | (starts > stops[number])
                    | (stops < starts[number])
                )
