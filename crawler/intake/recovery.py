"""Bringing the database up to the repository, after a crash, a power cut or the loss of the database.

The database commits, with everything else, how much of each site file it has taken in. Whatever lies
beyond is replayed. If a file has lost pages, all that is known of it is forgotten first.
"""

import asyncio
import os
from collections.abc import AsyncGenerator
from pathlib import Path

from crawler.frontier.sites import Site
from crawler.frontier.state import CrawlState
from crawler.intake import ledger
from crawler.intake.store import Store
from crawler.storage import members, repository


async def recover(workspace: Path, state: CrawlState, store: Store) -> AsyncGenerator[None]:
    """Replay what the database lacks, and cut torn tails. It yields wherever a commit may be made."""
    found = await asyncio.to_thread(_survey, workspace)
    files = {state.sites.named(name): file for name, file in found.items()}
    at_risk_since = state.facts.get("progress_at", float, 0.0) - 2 * ledger.FLUSH_S
    shrunk = await asyncio.to_thread(
        lambda: [
            site for site in state.sites if site.length and _has_lost(site, files.get(site), at_risk_since)
        ]
    )
    if shrunk:
        state.frontier.forget_answers(shrunk)
    for site in shrunk:
        state.sites.count_pages(site, -site.pages, -site.good_pages)
        state.sites.resize(site, 0, 0)
        site.mark = 0, 0
        site.flushed = site.texts = site.thai_pages = site.sitemaps = site.refusals = 0

    for site, (path, size) in files.items():
        start = site.length if size > site.length else None
        while start is not None:
            visits, start = await store.replay(path, start)
            for visit, offset, end in visits:
                ledger.enter_visit(state, site, visit, offset, end)
            yield
        if size > site.length:
            os.truncate(path, site.length)  # Anything appended after a torn member would be lost to `zcat`.


def _survey(workspace: Path) -> dict[str, tuple[Path, int]]:
    sites = ((repository.site_of(workspace, path), path) for path in repository.site_files(workspace))
    return {site: (path, path.stat().st_size) for site, path in sites if site}


def _has_lost(site: Site, file: tuple[Path, int] | None, at_risk_since: float) -> bool:
    if file is None or file[1] < site.length:
        return True
    if site.mark[0] < at_risk_since:
        return False
    # A power cut can also leave holes in what was written last.
    with file[0].open("rb") as stored:
        return any(piece.fault or piece.plain for piece in members.read(stored, site.flushed, site.length))
