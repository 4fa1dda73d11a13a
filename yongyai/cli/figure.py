"""`--svg FILE`: saving a figure."""

from pathlib import Path

from crawler.common.errors import UsageError
from crawler.common.files import replacing


def check_figure_path(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write {path}; --svg takes a file in a folder that exists")


def save_figure(path: Path, svg: str) -> None:
    with replacing(path) as draft:
        draft.write_text(svg, encoding="utf-8")
