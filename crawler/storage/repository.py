"""The repository: one append-only WebBase file a site, and the only source of truth."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from crawler.common import urls
from crawler.common.errors import FormatError
from crawler.common.files import exclusive, replacing
from crawler.storage.capture import Capture
from crawler.storage.webbase import Packed, Record, read

FORMAT = 2  # Version 1 has no records of visits, and no added captures.


def create(workspace: Path) -> None:
    (workspace / "repository").mkdir(parents=True, exist_ok=True)
    if check_format(workspace) < FORMAT:
        with replacing(_format_file(workspace)) as draft:
            draft.write_text(f"{FORMAT}\n")


def locked(workspace: Path) -> AbstractContextManager[None]:
    """Hold the lock of whoever writes to the repository, the journal or the crawl's database."""
    busy = f"another crawler is using {workspace}; stop it, or choose another workspace with -d"
    return exclusive(workspace / "crawl.lock", busy)


def site_files(workspace: Path) -> list[Path]:
    check_format(workspace)
    # A copy from a Mac has a `._` file beside each.
    files = (workspace / "repository").rglob("*.gz")
    return sorted((file for file in files if not file.name.startswith("._")), key=str)


def site_path(workspace: Path, site: str) -> Path:
    """Place a site's file in one of 256 folders. A name too long for a file runs on through subfolders."""
    name = quote(site, safe="")
    parts = "+/".join(name[at : at + 200] for at in range(0, len(name), 200))
    return workspace / f"repository/{zlib.crc32(site.encode()) & 0xFF:02x}/{parts}.gz"


def site_of(workspace: Path, path: Path) -> str | None:
    """Return the site whose file this is, or None for a file that the crawler did not put there."""
    parts = path.parts[len(workspace.parts) + 2 :]
    site = unquote("".join(parts).replace("+", "").removesuffix(".gz"))
    return site if site_path(workspace, site) == path else None


def records(path: Path, start: int = 0, end: int | None = None) -> Iterator[Record]:
    """Yield those that begin in a range of a site's file, if it has one, but not a torn tail."""
    return (
        (each for each in read(path, start, end) if isinstance(each, Record)) if path.exists() else iter(())
    )


def capture_at(workspace: Path, url: str, offset: int) -> Capture | None:
    """Return the capture of a URL that begins at an offset of its site's file, if one does."""
    found = next(records(site_path(workspace, urls.site(url)), offset, offset + 1), None)
    return found.capture if found and found.offset == offset and found.capture.url == url else None


class Addition(NamedTuple):
    """Captures for a site's file, which has this length and this many records."""

    site: str
    length: int
    records: int
    captures: Sequence[Packed]


async def append(workspace: Path, additions: Sequence[Addition]) -> list[list[int]]:
    """Return, for each addition, its records' offsets and then the file's new length."""
    from aiofiles.base import wrap  # It loads asyncio, which a look-up can do without.

    # One trip to aiofiles' threads for all the files: a trip for each open, write and close costs more
    # than the writing, and a polite crawl has a different file for almost every page.
    offsets: list[list[int]] = await wrap(lambda: [append_to(workspace, *each) for each in additions])()
    return offsets


def append_to(workspace: Path, site: str, length: int, records: int, captures: Sequence[Packed]) -> list[int]:
    offsets, members = [length], []
    for doc_id, capture in enumerate(captures, records):
        members.append(capture.member(offsets[-1], doc_id))
        offsets.append(offsets[-1] + len(members[-1]))
    path = site_path(workspace, site)
    if not length:
        path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        data = b"".join(members)
        while data:
            data = data[file.write(data) :]
    return offsets


def _format_file(workspace: Path) -> Path:
    return workspace / "repository.format"


def check_format(workspace: Path) -> int:
    """Refuse a repository that this release cannot read. Return its version, or 0 if none is recorded."""
    path = _format_file(workspace)
    found = (path.read_text(errors="replace").strip() if path.exists() else "") or "0"
    if found not in map(str, range(FORMAT + 1)):
        raise FormatError(
            f"{path}: format {found[:20]!r} is not one this release reads ({FORMAT}); upgrade yongyai"
        )
    return int(found)
