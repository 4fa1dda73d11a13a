"""manifest.json: what a snapshot was made from, what was left out, and what its files must be."""

import hashlib
import os
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from crawler.common.errors import FormatError
from crawler.common.files import read_json
from graphbuild.storage import REMEDY

FORMAT = 2
MANIFEST = "manifest.json"
SEEDS_FILE = "seeds.json"

# A reader might use such a file unchecked. Any other stray one, like Thumbs.db, does no harm.
_DATA_FILE = re.compile(
    r"(?:host\.|domain\.|entity\.)?[a-z_]+\.(?:bin|idx|zst|toc)|urls\.db|(?:inputs|idle|seeds|entities)\.json"
)


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    keep_query: bool = True
    compress: bool = False
    as_of: str | None = None  # These two are ISO 8601, UTC.
    since: str | None = None

    @property
    def period(self) -> tuple[int, int]:
        """Its first and last second."""
        first, last = (
            int(datetime.fromisoformat(text).timestamp()) if text else default
            for text, default in ((self.since, -(2**63)), (self.as_of, 2**63 - 1))
        )
        return first, last


class Provenance(msgspec.Struct, frozen=True):
    """What a paper's methods section needs. Times are ISO 8601, UTC. docs/queries.md describes each."""

    release: str | None = None
    crawled_with: list[str] = []
    seeds: int | None = None
    seeds_fetched: int | None = None
    settings: dict[str, Any] = {}
    crawl_began: str | None = None
    first_confirmed: str | None = None
    last_confirmed: str | None = None
    rounds: int | None = None
    ending: str | None = None
    added: list[str] = []
    forgotten: int = 0


class Counts(msgspec.Struct, frozen=True):
    records: int  # read from the inputs
    nodes: int
    edges: int
    fetched: int
    dangling: int
    hosts: int
    merged: int  # pages that share their node with another page
    aliases: int = 0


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
    interim: bool = False  # the live service will soon remove it
    automatic: bool = False  # the live service built it unasked, and keeps only so many of those
    options: Options
    provenance: Provenance = Provenance()  # Format 1 has none.
    counts: Counts
    parsed: int  # the records that this build did not find in the cache
    levels: dict[str, LevelCounts]  # of the host and domain graphs
    dropped: dict[str, int]  # by reason
    damage: list[Damaged]  # the first places; dropped["damaged_records"] counts them all
    scheduling: float | None = None  # the share of a cluster build's time
    pagerank: Convergence  # of the pages, or else of a level that did not converge
    files: dict[str, File]
    seal: str | None = None  # See `_seal`. The format does not require one.

    @property
    def has_aliases(self) -> bool:
        """In format 1, `keep_query` only kept the queries."""
        return self.format > 1 and self.options.keep_query


def sealed(manifest: Manifest) -> Manifest:
    return msgspec.structs.replace(manifest, seal=_seal(msgspec.to_builtins(manifest)))


def read_manifest(snapshot: Path) -> Manifest:
    """Read a snapshot's manifest, and check it against itself and the names and sizes of the files."""
    path = snapshot / MANIFEST
    manifest = read_json(path, Manifest, REMEDY, FORMAT)
    with os.scandir(snapshot) as entries:
        sizes = {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}
    for name, expected in manifest.files.items():
        if name not in sizes:
            raise FormatError(f"{snapshot / name} is missing; {REMEDY}")
        if sizes[name] != expected.size:
            raise FormatError(
                f"{snapshot / name} has {sizes[name]:,} bytes instead of {expected.size:,}; {REMEDY}"
            )
    # The seal is of the fields as they were written, whatever defaults `Manifest` has gained since.
    if manifest.seal not in (None, _seal(read_json(path, dict, REMEDY, FORMAT))) or not _counts_fit(manifest):
        raise FormatError(f"{path} was altered after the build; {REMEDY}")
    for name in sizes.keys() - manifest.files.keys():
        if _DATA_FILE.fullmatch(name):
            raise FormatError(f"{snapshot / name} is not in the manifest; move it away, or {REMEDY}")
    return manifest


def _seal(fields: dict[str, Any]) -> str:
    """A digest of what answers rest on and no file's checksum confirms."""
    facts = [*(fields[key] for key in ("created", "options", "counts", "levels")), sorted(fields["files"])]
    return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()


def _counts_fit(manifest: Manifest) -> bool:
    """Check the counts by which arrays are sized, which matters where there is no seal."""
    counts, levels = manifest.counts, manifest.levels
    if levels.keys() - {"entity"} != {"host", "domain"} or counts.hosts != levels["host"].nodes:
        return False
    items = {"ranking.bin": counts.nodes, "labels.bin": counts.edges}
    for name, level in levels.items():
        items |= {f"{name}.ranking.bin": level.nodes, f"{name}.out_links.bin": level.edges}
    return all(name in manifest.files and manifest.files[name].size == 4 * n for name, n in items.items())
