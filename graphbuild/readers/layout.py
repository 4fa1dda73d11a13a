"""Finding the separator and the columns of a link list in its first lines."""

import re
from collections import Counter
from statistics import mode
from typing import NamedTuple

from crawler.seeds import tables
from crawler.seeds.mentions import is_address

_SOURCE = re.compile(r"source|src|\bfrom|from\b|referr?(?:ing|er)|origin|parent|ต้นทาง|จาก")
_TARGET = re.compile(r"target|dest|dst|\bto\b|tourl|href|child|ปลายทาง|ไปยัง")
_ANCHORS = tuple(map(re.compile, ("anchor ?text", "anchor", r"(?<!con)text|label|ข้อความ")))
_NUMBER = re.compile(r"[\d.,\s-]*")


class Layout(NamedTuple):
    separator: str
    first_line: int
    width: int
    usual_width: int  # Less than `width` where the first lines have no anchors, but later ones may.
    source: int
    target: int
    anchor: int | None


def find_layout(sample: list[str]) -> Layout | None:
    """The layout that a header names, or under which most lines are links. None if there is neither."""
    fits = [fit for separator in tables.SEPARATORS if (fit := _fit(sample, separator))]
    return max(fits, key=lambda fit: fit[0])[1] if fits else None


def _fit(sample: list[str], separator: str) -> tuple[tuple[bool, int], Layout] | None:
    table = tables.filled(tables.split(iter(sample), separator))
    with_urls = [{at for at, cell in enumerate(cells) if is_address(cell)} for _, cells in table]
    uses = Counter(column for found in with_urls if len(found) > 1 for column in found)
    columns = sorted(column for column in uses if 2 * uses[column] > max(uses.values()))
    if len(columns) < 2:
        return None
    first = next(at for at, found in enumerate(with_urls) if len(found) > 1)
    header, names = _header(table[:first], columns)
    if (
        names
        and len(names) == max(columns) == len(table[first].cells) - 1
        and _NUMBER.fullmatch(table[first].cells[0])
    ):
        names.insert(0, "")  # R numbers its rows, and gives that column no name.

    source, target = (_named(names, pattern, columns) for pattern in (_SOURCE, _TARGET))
    source = next(at for at in columns if at != target) if source is None else source
    target = next(at for at in columns if at != source) if target in (None, source) else target
    assert target is not None
    if names:
        first = header + 1
    while not names and first and len(table[first - 1].cells) > 1 and with_urls[first - 1] & {source, target}:
        first -= 1  # A bad row, not a title.
    data = [cells for _, cells in table[first:]]
    links = sum(found >= {source, target} for found in with_urls[first:])
    if not names and 2 * links < len(data):
        return None

    anchor: int | None
    if names:
        others = [at for at in range(len(names)) if at not in (source, target)]
        anchor = next((at for name in _ANCHORS if (at := _named(names, name, others)) is not None), None)
        width = usual_width = max(len(names), source + 1, target + 1)
    else:
        usual_width = mode(map(len, data))
        if any(len(cells) > 2 and not tables.may_cut_a_url(cells, 2, separator) for cells in data):
            usual_width = max(usual_width, 3)
        width = max(usual_width, 3)
        anchor = ({0, 1, 2} - {source, target}).pop() if width == 3 else max(source, target) + 1
        width = max(width, anchor + 1, source + 1, target + 1)
        texts = [cells[anchor] for cells in data if len(cells) > anchor and cells[anchor].strip()]
        if texts and all(map(_NUMBER.fullmatch, texts)):  # Weights or dates.
            anchor = None
    return (bool(names), links), Layout(
        separator, table[first].line, width, usual_width, source, target, anchor
    )


def _header(above: list[tables.Row], columns: list[int]) -> tuple[int, list[str]]:
    """The last row above the links that names a source or a target column, and its names."""
    for at, (_, cells) in reversed(list(enumerate(above))):
        names = [re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", cell).lower() for cell in cells]
        filled = sum(bool(name.strip()) for name in names)
        named = any(_named(names, pattern, columns) is not None for pattern in (_SOURCE, _TARGET))
        if named and filled > 1 and not any(map(is_address, cells)):
            return at, names
    return 0, []


def _named(names: list[str], pattern: re.Pattern[str], columns: list[int]) -> int | None:
    """Of several, such as `Source domain` and `Source URL`, the one that says URL, or else the shortest."""
    found = [at for at in columns if at < len(names) and pattern.search(names[at])]
    return min(found, key=lambda at: ("url" not in names[at], len(names[at])), default=None)
