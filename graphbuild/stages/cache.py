"""`cache/` keeps what each batch of records gave when it was parsed, so that none is parsed twice.

An entry is NAME.entry (a CRC-32, then msgpack) and its tables, NAME.N.arrow. Nothing is taken on trust: it
is used only while the parser, the bytes that were parsed and the tables are all as they were.
"""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
from isal import isal_zlib

import crawler
import graphbuild
from crawler.common.files import replacing
from graphbuild import readers
from graphbuild.snapshot.catalogue import CACHE
from graphbuild.snapshot.manifest import Damaged


class Source(msgspec.Struct, array_like=True, gc=False):
    """A range of an input file, and the checksum of its bytes."""

    path: bytes  # Relative to the workspace, if it lies inside.
    start: int
    end: int
    crc: int


class StoredTable(msgspec.Struct, array_like=True):
    crc: int
    weight: int
    last_source: int
    is_link_list: bool


class ParsedBatch(msgspec.Struct):
    name: str
    parser: str
    sources: list[Source]
    tables: list[StoredTable] = []
    records: int = 0
    dropped: dict[str, int] = {}
    damage: list[Damaged] = []


class Cache:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace.resolve()
        self._prefix = os.fsencode(self._workspace) + b"/"
        self.folder = self._workspace / CACHE / "parsed"

    def spell(self, path: Path) -> bytes:
        return os.fsencode(path).removeprefix(self._prefix)

    def source_path(self, source: Source) -> Path:
        return self._workspace / os.fsdecode(source.path)

    def table_path(self, entry: ParsedBatch, number: int) -> Path:
        return self.folder / f"{entry.name}.{number}.arrow"

    def entries(self) -> Iterator[ParsedBatch]:
        """Yield the entries that are whole and come from this parser."""
        for path in sorted(self.folder.glob("*.entry")):
            with suppress(OSError, msgspec.DecodeError):
                data = path.read_bytes()
                if data[:4] == _crc_bytes(data[4:]):
                    entry = msgspec.msgpack.decode(data[4:], type=ParsedBatch)
                    if entry.parser == parser_version():
                        yield entry

    def of_repository(self, but: Collection[bytes]) -> Iterator[ParsedBatch]:
        """Yield the entries that come from the repository's present files alone, and from none of some."""
        for entry in self.entries():
            is_own = all(source.path.startswith(b"repository/") for source in entry.sources)
            if is_own and all(
                each.path not in but and self.source_path(each).exists() for each in entry.sources
            ):
                yield entry

    def save(self, entry: ParsedBatch) -> None:
        data = msgspec.msgpack.encode(entry)
        with replacing(self.folder / f"{entry.name}.entry", durable=False) as draft:
            draft.write_bytes(_crc_bytes(data) + data)

    def check(self, _index: int, candidates: list[tuple[ParsedBatch, list[int]]]) -> list[bool]:
        return [self._holds(entry, sizes) for entry, sizes in candidates]

    def _holds(self, entry: ParsedBatch, sizes: list[int]) -> bool:
        """Check an entry against its tables, and against its inputs, which now have these sizes."""
        try:
            for source, size in zip(entry.sources, sizes, strict=True):
                path = self.source_path(source)
                if source.end > size or checksum(path, source.start, source.end) != source.crc:
                    return False
                # What follows must be readable alone. It is not if a record was half written last time.
                if source.end < size and readers.boundary(path, source.end) != source.end:
                    return False
            return all(
                checksum(self.table_path(entry, n)) == table.crc for n, table in enumerate(entry.tables)
            )
        except OSError:
            return False

    def keep_only(self, names: Collection[str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.folder.iterdir():
            if path.name.partition(".")[0] not in names:
                path.unlink(missing_ok=True)


def checksum(path: Path, start: int = 0, end: int = 2**62) -> int:
    crc = 0
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        while start < end and (data := file.read(min(end - start, 256 << 10))):
            crc, start = isal_zlib.crc32(data, crc), start + len(data)
    return crc


@cache
def parser_version() -> str:
    """A digest of the code and the libraries that decide what a record gives."""
    folders = [Path(crawler.__path__[0], name) for name in ("aliases", "common", "parse", "seeds", "storage")]
    folders += [Path(graphbuild.__path__[0], name) for name in ("readers", "stages", "storage", "tasks")]
    files = [file for folder in folders for file in sorted(folder.glob("*.py"))]
    libraries = "ada-url", "chardet", "publicsuffixlist", "selectolax", "w3lib", "warcio"
    facts = list(map(version, libraries)), list(map(checksum, files))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _crc_bytes(data: bytes) -> bytes:
    return isal_zlib.crc32(data).to_bytes(4, "little")
