"""An export takes its name only when it is whole, and only from an earlier export."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from crawler.common.errors import FormatError, UsageError
from crawler.common.files import read_json, replacing, sync, write_json
from graphbuild.snapshot.manifest import MANIFEST

RECEIPT = ".yongyai-export.json"
_RECEIPT_FORMAT = 1


class _Receipt(msgspec.Struct):
    format: int
    files: list[str]


@contextmanager
def draft_file(path: Path, extension: str) -> Iterator[Path]:
    path = path.resolve()  # The checks must see the place that will be replaced.
    if path.exists() and not (path.is_file() and path.suffix == f".{extension}"):
        raise UsageError(f"{path} exists and is not a .{extension} file; give -o a new name")
    with _writing(path), replacing(path) as draft:
        yield draft


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Give a folder from which a draft can be renamed to `path`."""
    with _writing(path), TemporaryDirectory(prefix=".yongyai-export-", dir=path.parent) as name:
        yield Path(name)


def check_own_file(path: Path, is_export: Callable[[Path], bool]) -> None:
    """For a format in which people also keep what they cannot make again, the name is no proof."""
    if path.exists() and not (path.is_file() and is_export(path)):
        raise UsageError(f"{path} exists and is not an earlier export; give -o a new name")


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    _check_replaceable(path := path.resolve())
    with scratch_beside(path) as scratch:
        (draft := scratch / "new").mkdir()
        yield draft
        write_json(draft / RECEIPT, _Receipt(_RECEIPT_FORMAT, sorted(file.name for file in draft.iterdir())))
        for file in draft.iterdir():
            sync(file)
        _check_replaceable(path)  # Something may have been saved there meanwhile.
        try:
            if path.exists():
                path.rename(scratch / "old")
            draft.rename(path)
        finally:
            if not path.exists() and (scratch / "old").exists():
                (scratch / "old").rename(path)


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise UsageError(f"{path} is a file, and this format is a folder; give -o a new name")
    if path.samefile("."):
        raise UsageError("the current folder cannot be replaced; give -o a new name")
    try:
        ours = [RECEIPT, *read_json(path / RECEIPT, _Receipt, "give -o a new name").files]
    except FormatError:
        ours = []
    names = {entry.name for entry in path.iterdir() if not entry.name.startswith(("._", ".DS_Store"))}
    if others := names.difference(ours):
        raise UsageError(f"{path} holds {min(others)!r}, which no export wrote; give -o a new name")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Refuse a place where no export belongs, and word a failure to write there."""
    if any((folder / MANIFEST).exists() and (folder / "urls.db").exists() for folder in path.parents):
        raise UsageError(f"{path} is inside a snapshot, which never changes; give -o another place")
    if not path.parent.is_dir():
        raise UsageError(f"there is no folder {path.parent}; make it, or give -o another place")
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path} ({error.strerror or error}); give -o another place") from None
