"""Finding a build's input files, and dealing their bytes into batches of about one size."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from crawler.common.errors import NotFoundError, UsageError
from crawler.storage import repository
from graphbuild import readers
from graphbuild.snapshot.catalogue import CACHE, GRAPHS

OPENING_BYTES = 2048  # Opening a file takes about as long as reading this much of one.

_WRITTEN_BY_BUILDS = (CACHE, GRAPHS, "build.json")


class Span(NamedTuple):
    """The records that begin in a range of a file."""

    path: Path
    start: int
    end: int


def find_inputs(workspace: Path, given: Sequence[Path]) -> list[Span]:
    """Each file once, in path order, as long as it is now. With none given, the workspace's repository."""
    if given:
        files = {file for path in given for file in _files(path, workspace.resolve())}
    else:
        files = set(repository.site_files(workspace.resolve()))
    return [Span(file, 0, file.stat().st_size) for file in sorted(files, key=str)]


def batches(spans: Sequence[Span], batch_bytes: int) -> list[list[Span]]:
    """Split large spans at record boundaries, and group small ones."""
    dealt: list[list[Span]] = []
    room = 0
    for whole in spans:
        for span in _split(whole, batch_bytes):
            if room <= 0:
                dealt.append([])
                room = batch_bytes
            dealt[-1].append(span)
            room -= span.end - span.start + OPENING_BYTES
    return dealt


def spelled(path: Path) -> str:
    """A path as JSON can hold it, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _split(whole: Span, batch_bytes: int) -> Iterator[Span]:
    path, start, end = whole
    while end - start > batch_bytes:
        cut = readers.boundary(path, start + batch_bytes)
        if cut is None or cut >= end:
            break
        yield Span(path, start, cut)
        start = cut
    yield Span(path, start, end)


def _files(path: Path, workspace: Path) -> list[Path]:
    if not path.exists():
        raise NotFoundError(f"{path} does not exist; name a WebBase, WARC or link-list file, or a folder")
    real = path.resolve()
    if real.is_file():
        return [real]
    if not real.is_dir():
        raise UsageError(f"{path} is neither a file nor a folder; save its content to a file first")
    return list(_files_under(real, workspace))


def _files_under(folder: Path, workspace: Path) -> Iterator[Path]:
    """Of a workspace only the repository, and nothing that builds write."""
    if site_files := repository.site_files(folder):
        yield from site_files
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or (folder == workspace and path.name in _WRITTEN_BY_BUILDS):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_under(path, workspace)
