"""An export takes its name only when it is whole, and only from an earlier export."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from crawler.errors import FormatError, UsageError
from graphbuild.snapshot.manifest import FORMAT, MANIFEST, read_json, write_json

RECEIPT = ".yongyai-export.json"


class _Receipt(msgspec.Struct):
    format: int
    files: list[str]


@contextmanager
def draft_file(path: Path, extension: str) -> Iterator[Path]:
    path = path.resolve()  # The checks must see the place that will be replaced.
    if path.exists() and not (path.is_file() and path.suffix == f".{extension}"):
        raise UsageError(f"{path} exists and is not a .{extension} file; give -o a new name")
    with _scratch(path) as scratch:
        yield scratch / "new"
        _sync(scratch / "new")
        (scratch / "new").replace(path)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    _check_replaceable(path := path.resolve())
    with _scratch(path) as scratch:
        (draft := scratch / "new").mkdir()
        yield draft
        write_json(draft / RECEIPT, _Receipt(FORMAT, sorted(file.name for file in draft.iterdir())))
        for file in draft.iterdir():
            _sync(file)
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
    if others := {entry.name for entry in path.iterdir()}.difference(ours):
        raise UsageError(f"{path} holds {min(others)!r}, which no export wrote; give -o a new name")


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    """A temporary folder on the same file system as `path`."""
    if any((folder / MANIFEST).exists() and (folder / "urls.db").exists() for folder in path.parents):
        raise UsageError(f"{path} is inside a snapshot, which never changes; give -o another place")
    if not path.parent.is_dir():
        raise UsageError(f"there is no folder {path.parent}; make it, or give -o another place")
    try:
        with TemporaryDirectory(prefix=".yongyai-export-", dir=path.parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise UsageError(f"cannot write {path} ({error.strerror or error}); give -o another place") from None


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
