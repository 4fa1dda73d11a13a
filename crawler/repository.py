"""The repository: one append-only WebBase file a site, and the only source of truth."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import aiofiles

from crawler.errors import FormatError
from crawler.webbase import Packed

FORMAT = 1


@dataclass(slots=True)
class SiteFile:
    """How much of a site's file holds complete records."""

    length: int = 0
    records: int = 0


def create(workspace: Path) -> None:
    (workspace / "repository").mkdir(parents=True, exist_ok=True)
    if not _check_format(workspace):
        _format_file(workspace).write_text(f"{FORMAT}\n")


def site_files(workspace: Path) -> list[Path]:
    _check_format(workspace)
    return sorted((workspace / "repository").rglob("*.gz"), key=str)


def site_path(workspace: Path, site: str) -> Path:
    """Place a site's file in one of 256 folders, under a name that any file system takes."""
    name = quote(site, safe="")
    if len(name) > 200:
        name = f"{name[:160]}~{hashlib.sha256(site.encode()).hexdigest()[:32]}"
    return workspace.joinpath(f"repository/{zlib.crc32(site.encode()) & 0xFF:02x}/{name}.gz")


async def append(path: Path, file: SiteFile, captures: Sequence[Packed]) -> list[int]:
    """Add records to a site's file, and return their offsets. `file` advances only if all are written."""
    offsets, members = [file.length], []
    for doc_id, capture in enumerate(captures, file.records):
        members.append(capture.member(offsets[-1], doc_id))
        offsets.append(offsets[-1] + len(members[-1]))
    if not file.length:
        path.parent.mkdir(exist_ok=True)
    async with aiofiles.open(path, "ab") as output:
        await output.write(b"".join(members))
    file.length = offsets.pop()
    file.records += len(captures)
    return offsets


def _format_file(workspace: Path) -> Path:
    return workspace / "repository.format"


def _check_format(workspace: Path) -> bool:
    """Refuse a repository that this release cannot read, and tell whether its version is recorded."""
    path = _format_file(workspace)
    found = path.read_text(errors="replace").strip() if path.exists() else ""
    if found and found != str(FORMAT):
        raise FormatError(
            f"{path}: format {found[:20]!r} is not one this release reads ({FORMAT}); upgrade yongyai"
        )
    return bool(found)
