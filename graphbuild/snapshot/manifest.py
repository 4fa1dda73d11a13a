"""manifest.json: what a snapshot was made from, what was left out, and what its files must be."""

from pathlib import Path
from typing import TypeVar

import msgspec

from crawler.errors import FormatError

FORMAT = 1
MANIFEST = "manifest.json"


class Options(msgspec.Struct, frozen=True):
    """The build options that a workspace remembers."""

    keep_query: bool = False
    compress: bool = False
    as_of: str | None = None  # ISO 8601, UTC. Unlike the others, it is not remembered.


class Counts(msgspec.Struct, frozen=True):
    records: int  # read from the inputs
    nodes: int
    edges: int
    fetched: int
    dangling: int
    hosts: int
    merged: int  # pages that share their node with another page


class LevelCounts(msgspec.Struct, frozen=True):
    nodes: int
    edges: int
    fetched: int
    dangling: int


class Input(msgspec.Struct, frozen=True):
    path: str  # relative to the workspace, if it lies inside
    size: int


class Damaged(msgspec.Struct, frozen=True):
    path: str
    offset: int | None  # None if the reason is about the whole file, or names a line
    reason: str


class Convergence(msgspec.Struct, frozen=True):
    iterations: int
    residual: float
    converged: bool


class File(msgspec.Struct, frozen=True):
    size: int
    sha256: str


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    created: str  # ISO 8601, UTC
    interim: bool = False  # the live service will remove it
    options: Options
    counts: Counts
    parsed: int  # the records that this build did not find in the cache
    levels: dict[str, LevelCounts]  # of the host and domain graphs
    dropped: dict[str, int]  # by reason
    damage: list[Damaged]  # the first places; dropped["damaged_records"] counts them all
    scheduling: float | None = None  # the share of a cluster build's time
    pagerank: Convergence
    files: dict[str, File]


class _Versioned(msgspec.Struct):
    format: int


Stored = TypeVar("Stored")


def read_json(path: Path, kind: type[Stored], remedy: str) -> Stored:
    """Decode a JSON file that has a `format` field, or refuse it with `remedy` as the next step."""
    try:
        data = path.read_bytes()
        found = msgspec.json.decode(data, type=_Versioned).format
        if found > FORMAT:
            raise FormatError(
                f"{path}: format {found} is newer than this release reads ({FORMAT}); "
                f"upgrade yongyai, or {remedy}"
            )
        return msgspec.json.decode(data, type=kind)
    except FileNotFoundError:
        raise FormatError(f"{path} is missing; {remedy}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FormatError(f"{path} is damaged ({error}); {remedy}") from None


def write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def read_manifest(snapshot: Path) -> Manifest:
    """Read a snapshot's manifest, and check that each of its files has the size it was written with."""
    remedy = "copy the snapshot again or run `yongyai build`"
    manifest = read_json(snapshot / MANIFEST, Manifest, remedy)
    for name, expected in manifest.files.items():
        path = snapshot / name
        if not path.is_file():
            raise FormatError(f"{path} is missing; {remedy}")
        if (size := path.stat().st_size) != expected.size:
            raise FormatError(f"{path} has {size:,} bytes instead of {expected.size:,}; {remedy}")
    return manifest
