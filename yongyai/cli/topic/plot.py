"""The experiment's curves as one SVG picture: a panel for each measure, and a line for each strategy."""

import math
from collections.abc import Iterator, Sequence

from graphbuild.analysis.experiment import Point

_MEASURES = ("precision", "recall", "harvest_rate")
_COLOURS = ("#777777", "#e69f00", "#0072b2")  # Told apart by colour-blind readers too.
_WIDTH, _HEIGHT, _MARGIN = 280, 220, 60  # Of a panel, in pixels.


def plot(curves: Sequence[Sequence[Point]]) -> str:
    width, height = len(_MEASURES) * (_WIDTH + _MARGIN) + _MARGIN // 2, _HEIGHT + 2 * _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
        "<title>Precision, recall and harvest rate against pages fetched</title>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for number, (curve, colour) in enumerate(zip(curves, _COLOURS, strict=False)):
        parts.append(
            f'<text x="{_MARGIN + 130 * number}" y="20" fill="{colour}">━ {curve[0].strategy}</text>'
        )
    for number, measure in enumerate(_MEASURES):
        left = _MARGIN + number * (_WIDTH + _MARGIN)
        parts += [f'<g transform="translate({left} {_MARGIN})">', *_panel(curves, measure), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(curves: Sequence[Sequence[Point]], measure: str) -> Iterator[str]:
    pages = max(map(len, curves))
    highest = max(getattr(point, measure) for curve in curves for point in curve)
    top = max(math.ceil(highest * 5), 1) / 5
    yield f'<text y="-12" font-weight="bold">{measure.replace("_", " ").capitalize()}</text>'
    yield f'<text x="{_WIDTH / 2}" y="{_HEIGHT + 38}" text-anchor="middle">pages fetched</text>'
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = _WIDTH * share, _HEIGHT * (1 - share)
        yield f'<path d="M0 {y}h{_WIDTH}" stroke="#dddddd"/>'
        yield f'<text x="-6" y="{y + 4}" text-anchor="end">{top * share:.0%}</text>'
        yield f'<text x="{x}" y="{_HEIGHT + 18}" text-anchor="middle">{pages * share:,.0f}</text>'
    for curve, colour in zip(curves, _COLOURS, strict=False):
        line = " ".join(
            f"{_WIDTH * point.pages / pages:.1f},{_HEIGHT * (1 - getattr(point, measure) / top):.1f}"
            for point in curve
        )
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
