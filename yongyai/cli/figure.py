"""`--svg FILE`: saving a figure, and that of `structure`."""

from collections.abc import Mapping
from pathlib import Path

from api.explorer.rendering import draw_structure
from api.queries import QUERIES
from crawler.common.errors import UsageError
from crawler.common.files import replacing
from yongyai.cli.ask import ask


def check_figure_path(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write {path}; --svg takes a file in a folder that exists")


def save_figure(path: Path, svg: str) -> None:
    with replacing(path) as draft:
        draft.write_text(svg, encoding="utf-8")


def structure_with_figure(workspace: Path, path: Path, given: Mapping[str, object]) -> None:
    check_figure_path(path)
    values = {name: value for name, value in given.items() if name != "format"}
    answer = QUERIES["structure"].answer_in(workspace, values)
    degrees = QUERIES["degrees"].answer_in(workspace, {**values, "graph": answer.graph}).rows
    [row] = answer.rows.read(0, 1)
    figure = draw_structure(row, degrees.read(0, degrees.total), str(given.get("level", "page")), "en")
    save_figure(path, figure)
    ask(QUERIES["structure"], workspace, {**given, "graph": answer.graph})
