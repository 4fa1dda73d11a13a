"""The live service: a crawl and its rebuilds, on the event loop that answers queries."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from api.asking.snapshots import Snapshots
from api.live.rebuilds import Rebuilds
from api.workspace.demo_mark import refuse_demo
from api.workspace.plan import TICK_S, Plan, watch
from crawler.common.errors import YongyaiError
from crawler.crawl import Crawl
from crawler.progress import Progress

_RETRY_S = 60  # After a crawl has failed or lost the network.

log = logging.getLogger(__name__)


class ServiceState(msgspec.Struct):
    crawl: Progress | None  # None until this service has crawled.
    crawling: bool
    paused: bool
    building: bool
    builds: int
    last_build_s: float | None
    error: str  # Why the last crawl or build failed, if it did.


class Service:
    """It crawls only once it is given seeds or told to resume. `run` acts on the commands."""

    def __init__(self, plan: Plan, refresh_every_s: float | None = None) -> None:
        self.plan, self.workspace = plan, plan.workspace
        # An absolute path, so that the server can find it in error messages and hide it.
        self.snapshots = Snapshots(plan.workspace.resolve())
        self._refresh_every_s = refresh_every_s
        self._rebuilds = Rebuilds(plan.workspace, plan.build)
        self._seeds: list[str] = []  # Kept until a run that began with them has saved them.
        self._crawl_at: float | None = None  # When to start the crawler, by `time.monotonic`.
        self._refreshing = plan.crawl.refresh
        self._paused = self._stopping = False
        self._crawl: Crawl | None = None
        self._progress: Progress | None = None
        self._fetched = 0  # Pages, by the runs that have ended.
        self._error = ""

    def add_seeds(self, addresses: Sequence[str]) -> None:
        refuse_demo(self.workspace)
        self._seeds += addresses
        self._crawl_at = 0
        if self._crawl:
            self._crawl.add_seeds(addresses)

    def pause(self) -> None:
        self._paused = True
        self._stop_crawl()

    def resume(self) -> None:
        refuse_demo(self.workspace)
        self._paused, self._crawl_at = False, 0

    def request_build(self) -> None:
        self._rebuilds.request()

    def stop(self) -> None:
        self._stopping = True
        self._stop_crawl()

    def state(self) -> ServiceState:
        builds, progress = self._rebuilds, self._crawl.progress() if self._crawl else self._progress
        crawling = self._crawl is not None
        error = self._error or builds.error
        return ServiceState(
            progress, crawling, self._paused, builds.running, builds.count, builds.last_s, error
        )

    async def run(self) -> None:
        """Work until `stop`. A failure is shown in `state` and tried again, since queries must go on."""
        tasks = [asyncio.create_task(work) for work in (self._keep_crawling(), self._keep_building())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self.stop()
            tasks[1].cancel()
            await asyncio.wait(tasks)

    async def _keep_building(self) -> None:
        while True:
            in_this_run = self._crawl.progress().new_pages if self._crawl else 0
            await self._rebuilds.step(self._fetched + in_this_run)
            self.snapshots.close_removed()
            await asyncio.sleep(TICK_S)

    async def _keep_crawling(self) -> None:
        # New seeds must be saved even when paused or stopping. A crawl that stops at once saves them.
        while not self._stopping:
            self._check_refresh()
            due = self._crawl_at is not None and self._crawl_at <= time.monotonic()
            if due and (self._seeds or not self._paused):
                await self._try_crawl()
            else:
                await asyncio.sleep(TICK_S)
        if self._seeds:
            await self._try_crawl()
        if self._seeds:
            log.error("%d seeds could not be saved; give them again.", len(self._seeds))

    async def _try_crawl(self) -> None:
        try:
            await self._crawl_once()
        except Exception as error:  # Even after a bug, queries must go on.
            self._error, self._crawl_at = str(error), time.monotonic() + _RETRY_S
            log.error("The crawl stopped: %s", error, exc_info=not isinstance(error, YongyaiError | OSError))

    async def _crawl_once(self) -> None:
        self._crawl_at, self._error, refreshing = None, "", self._refreshing
        async with self.plan.open(refresh=refreshing) as crawl:
            given = len(self._seeds)
            crawl.add_seeds(self._seeds)
            self._crawl = crawl
            try:
                progress = await watch(crawl, lambda: self._steer_crawl(refreshing))
            finally:
                self._crawl, self._progress = None, crawl.progress()
                self._fetched += self._progress.new_pages
        del self._seeds[:given]
        if progress.ended == "offline":
            raise YongyaiError("the network is down")
        if progress.ended != "stopped":
            self._rebuilds.finish()
            if refreshing:
                self._refreshing = False
                self._refresh_clock.touch()

    def _steer_crawl(self, is_refresh: bool) -> None:
        self._check_refresh()
        # A refresh that falls due takes over this run's queue, so stopping for it loses nothing.
        if self._paused or self._stopping or (self._refreshing and not is_refresh):
            self._stop_crawl()

    @property
    def _refresh_clock(self) -> Path:
        """An empty file, last modified when the last round ended."""
        return self.workspace / "refreshed"

    def _check_refresh(self) -> None:
        if self._refresh_every_s is None or self._refreshing or not (self.workspace / "repository").is_dir():
            return
        with suppress(OSError):
            if not self._refresh_clock.exists():
                self._refresh_clock.touch()
            if time.time() >= self._refresh_clock.stat().st_mtime + self._refresh_every_s:
                self._refreshing, self._crawl_at = True, 0

    def _stop_crawl(self) -> None:
        if self._crawl:
            self._crawl.stop()
