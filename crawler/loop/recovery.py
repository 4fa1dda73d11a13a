"""Bringing the database up to the repository, after a crash, a power cut or the loss of the database.

The database commits, with everything else, how much of each site file it has taken in. Whatever lies
beyond is replayed. If a file has lost pages, all that is known of it is forgotten first.
"""

import asyncio
import os
from collections.abc import AsyncGenerator
from pathlib import Path

from crawler.frontier.sites import FLUSH_S, Site
from crawler.loop.pipeline import Pipeline
from crawler.loop.state import CrawlState
from crawler.storage import members, repository


async def recover(workspace: Path, state: CrawlState, pipeline: Pipeline) -> AsyncGenerator[None]:
    """Replay what the database lacks, and cut torn tails. It yields wherever a commit may be made."""
    files = await asyncio.to_thread(_survey, workspace)
    at_risk_since = state.saved_at - 2 * FLUSH_S
    shrunk = (
        site for site in state.sites_with_files() if _has_lost(site, files.get(site.name), at_risk_since)
    )
    if lost := await asyncio.to_thread(list, shrunk):
        state.forget_files(lost)

    for name, (path, size) in files.items():
        site = state.site(name)
        start = site.length if size > site.length else None
        while start is not None:
            records, start = await pipeline.read_back(name, start)
            for parsed, offset, end in records:
                await state.record(parsed, offset, end)
            yield
        if size > site.length:
            os.truncate(path, site.length)  # Anything appended after a torn member would be lost to `zcat`.


def _survey(workspace: Path) -> dict[str, tuple[Path, int]]:
    sites = ((repository.site_of(workspace, path), path) for path in repository.site_files(workspace))
    return {site: (path, path.stat().st_size) for site, path in sites if site}


def _has_lost(site: Site, file: tuple[Path, int] | None, at_risk_since: float) -> bool:
    if file is None or file[1] < site.length:
        return True
    if site.mark_date < at_risk_since:
        return False
    # A power cut can also leave holes in what was written last.
    with file[0].open("rb") as stored:
        return any(piece.fault or piece.plain for piece in members.read(stored, site.flushed, site.length))
