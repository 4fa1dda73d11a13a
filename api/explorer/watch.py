"""How the workspace's crawl stands, whether this service runs it or another process does."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from api.live.service import Service
from api.monitoring.phase import Phase, phase_of
from crawler.common.errors import NotFoundError, YongyaiError
from crawler.progress import Outcome, Progress
from crawler.report import SeedFate, reading

_FRESH_S = 1.0  # For so long one reading serves all who ask, or for four times as long as it took.


class _Reading(NamedTuple):
    phase: Phase | Literal["no_crawl", "unreadable"]
    is_running: bool = False
    progress: Progress | None = None
    seeds: tuple[SeedFate, ...] = ()  # The worst first.


class Standing(NamedTuple):
    phase: Phase | Literal["no_crawl", "unreadable", "paused", "failed"]
    is_running: bool
    is_elsewhere: bool  # Another process runs it.
    progress: Progress | None
    seeds: tuple[SeedFate, ...]
    is_building: bool
    error: str  # It may name local paths, so only the owner sees it.

    @property
    def outcomes(self) -> dict[Outcome, int]:
        """The seeds by outcome, the best first."""
        return dict(Counter(seed.outcome for seed in reversed(self.seeds)))

    @property
    def has_reached_nothing(self) -> bool:
        return (
            bool(self.seeds)
            and not self.is_running
            and self.outcomes.keys().isdisjoint(("fetched", "queued"))
        )


class Watch:
    def __init__(self, service: Service) -> None:
        self._service, self._turn = service, asyncio.Lock()
        self._reading, self._fresh_until, self._was_crawling = _Reading("no_crawl"), 0.0, False

    async def standing(self) -> Standing:
        async with self._turn:
            state = self._service.state()
            if (started := time.monotonic()) >= self._fresh_until or state.crawling != self._was_crawling:
                self._reading = await asyncio.to_thread(_read, self._service.workspace)
                self._fresh_until = time.monotonic() + max(_FRESH_S, 4 * (time.monotonic() - started))
                self._was_crawling = state.crawling
        found, is_starting = self._reading, self._service.is_starting
        is_ours = self._service.is_working or is_starting
        is_elsewhere = found.is_running and not is_ours
        standing = Standing(
            found.phase,
            found.is_running or is_ours,
            is_elsewhere,
            found.progress,
            found.seeds,
            state.building,
            state.error,
        )
        if is_elsewhere:
            return standing._replace(error="")  # This service has failed only to take the workspace.
        if state.crawling and state.crawl:  # With a full disk, the database is behind.
            return standing._replace(phase=state.crawl.ended or state.crawl.activity, progress=state.crawl)
        if is_starting:
            return standing._replace(phase="starting")
        if state.paused and found.phase in ("stopped", "starting"):
            return standing._replace(phase="paused")
        return standing._replace(phase="failed") if state.error and found.phase == "broken_off" else standing


def _read(workspace: Path) -> _Reading:
    worst_first = get_args(Outcome)
    with suppress(YongyaiError, OSError):
        try:
            with reading(workspace) as report:
                seeds = sorted(report.seeds(), key=lambda seed: worst_first.index(seed.outcome))
                return _Reading(phase_of(report), report.running, report.progress, tuple(seeds))
        except NotFoundError:
            return _Reading("no_crawl")
    return _Reading("unreadable")
