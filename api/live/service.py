"""The live service: a crawl and its rebuilds, on the event loop that answers queries."""

import asyncio
import gc
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from api.asking.snapshots import Snapshots
from api.live.clock import BackOff, RefreshClock
from api.live.rebuilds import Rebuilds
from api.workspace.demo_mark import refuse_demo
from api.workspace.plan import TICK_S, Plan, watch
from api.workspace.remembered import Flags, stored_flags
from crawler.common import urls
from crawler.common.errors import YongyaiError
from crawler.crawl import Crawl
from crawler.fetch import guard
from crawler.progress import Leftover, Progress

FIRST_RETRY_S = 60.0  # After a crawl has failed, or has left a site parked.

log = logging.getLogger(__name__)


class ServiceState(msgspec.Struct):
    crawl: Progress | None  # None until this service has crawled.
    crawling: bool
    paused: bool
    building: bool
    builds: int
    last_build_s: float | None
    error: str  # Why the last crawl or build failed, if it did.
    parked_sites: int = 0  # Those that the last run left parked for their trouble.
    retry_at: float | None = None  # When the crawl will next be tried. This and the next are Unix times.
    last_round_at: float | None = None  # When the last round that counted as done ended.


class Service:
    """It crawls only once it is given seeds or told to resume. `run` acts on the commands."""

    def __init__(self, plan: Plan, refresh_every_s: float | None = None, *, is_demo: bool = False) -> None:
        """The demo's own service crawls through the sample web, and so may use the demo's workspace."""
        self._is_demo = is_demo
        self._plan, self.workspace = plan, plan.workspace
        self._flags_seen = self._stored_flags()
        # An absolute path, so that the server can find it in error messages and hide it.
        self.snapshots = Snapshots(plan.workspace.resolve())
        self._refresh_every_s = refresh_every_s
        self._rebuilds = Rebuilds(plan.workspace, plan.build)
        self._seeds: list[str] = []  # Kept until a run that began with them has saved them.
        self._crawl_at: float | None = None  # When to start the crawler, by `time.monotonic`.
        self._clock, self._back_off = RefreshClock(plan.workspace), BackOff(FIRST_RETRY_S)
        self._owes_round = plan.crawl.refresh  # A round is due, or under way and not yet done.
        self._is_retry = False  # The next run only goes on with what the last one left.
        self._in_round = False  # What the last run left belongs to a round.
        self._has_finished = False  # Some run has come to its end.
        self._parked_sites = 0
        self._paused = self._stopping = self._is_opening = False
        self.is_working = False  # It has the workspace for a crawl, or is trying to take it.
        self._crawl: Crawl | None = None
        self._progress: Progress | None = None
        self._fetched = 0  # Pages, by the runs that have ended.
        self._error = ""

    @property
    def plan(self) -> Plan:
        """It follows a crawl that another program has run meanwhile, so as to keep its scope and proxy."""
        if not self._crawl and (flags := self._stored_flags()) not in (self._flags_seen, None):
            self._plan, self._flags_seen = self._plan.afresh(), flags
        return self._plan

    def _stored_flags(self) -> Flags | None:
        with suppress(YongyaiError, OSError):
            return stored_flags(self.workspace)
        return None

    def add_seeds(self, addresses: Sequence[str]) -> None:
        self.check_may_crawl()
        self._seeds += addresses
        self._crawl_now()
        if self._crawl:
            self._crawl.add_seeds(addresses)

    def pause(self) -> None:
        self._paused = True
        self._stop_crawl()

    def resume(self) -> None:
        self.check_may_crawl()
        self._paused = False
        self._crawl_now()

    def refresh(self) -> None:
        self.resume()
        self._owes_round = True

    def change_settings(self, **changes: object) -> None:
        """As if these flags had been given. A run that is under way starts again with them."""
        crawl = msgspec.structs.replace(self.plan.crawl, **changes)
        if crawl != self.plan.crawl:
            self._plan = msgspec.structs.replace(self.plan, crawl=crawl, given={**self.plan.given, **changes})
            if self._crawl:
                self._crawl_now()
                self._stop_crawl()

    def private_among(self, seeds: Sequence[str]) -> list[str]:
        """Those that this service may not fetch."""
        return [] if self.plan.crawl.allow_private else [s for s in seeds if guard.is_private(urls.host(s))]

    def check_may_crawl(self) -> None:
        if not self._is_demo:
            refuse_demo(self.workspace)

    @property
    def has_repository(self) -> bool:
        return (self.workspace / "repository").is_dir()

    @property
    def is_starting(self) -> bool:
        """A run has been asked for, and has not yet begun."""
        return not self._paused and (self._crawl_at == 0 or self._is_opening) and self._crawl is None

    def request_build(self) -> None:
        self._rebuilds.request()

    def stop(self) -> None:
        self._stopping = True
        self._stop_crawl()

    def state(self) -> ServiceState:
        builds, progress = self._rebuilds, self._crawl.progress() if self._crawl else self._progress
        return ServiceState(
            crawl=progress,
            crawling=self._crawl is not None,
            paused=self._paused,
            building=builds.running,
            builds=builds.count,
            last_build_s=builds.last_s,
            error=self._error or builds.error,
            parked_sites=self._parked_sites,
            retry_at=time.time() + self._crawl_at - time.monotonic() if self._crawl_at else None,
            last_round_at=self._clock.last_round_at,
        )

    async def run(self) -> None:
        """Work until `stop`. A failure is shown in `state` and tried again, since queries must go on."""
        self._check_refresh()
        if self._crawl_at is None:  # Or else the end of the crawl sees to that.
            await self._rebuilds.catch_up()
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
            in_this_run = _good_answers(self._crawl.progress()) if self._crawl else 0
            await self._rebuilds.step(self._fetched + in_this_run)
            await asyncio.to_thread(self.snapshots.close_removed)  # Freeing a large file takes time.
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
        self._is_opening = self.is_working = True
        try:
            await self._crawl_once()
        except Exception as error:  # Even after a bug, queries must go on.
            if str(error) != self._error:
                is_bug = not isinstance(error, YongyaiError | OSError)
                log.error("The crawl stopped: %s", error, exc_info=is_bug)
            self._error = str(error)
            self._wait(self._back_off.next_s())
        self._is_opening = self.is_working = False
        gc.collect()  # A crawl's state is large and has cycles, and an idle server would hardly ever collect.

    async def _crawl_once(self) -> None:
        owes_round, is_retry, before = self._owes_round, self._is_retry, self._progress
        in_round = self._in_round = owes_round or (is_retry and self._in_round)
        self._crawl_at = None
        async with self.plan.open(refresh=in_round) as crawl:
            self._flags_seen = self._stored_flags()
            # A second round would count a page as missed twice, so one that failed is gone on with.
            if is_retry or (owes_round and (await crawl.leftover()).round_reached_nothing):
                crawl.only_retry()
            given = len(self._seeds)
            crawl.add_seeds(self._seeds)
            self._crawl, self._is_opening = crawl, False
            try:
                progress = await watch(crawl, lambda: self._steer_crawl(owes_round))
            finally:
                self._crawl, self._progress = None, crawl.progress()
                self._fetched += _good_answers(self._progress)
            leftover = await crawl.leftover()
        del self._seeds[:given]
        if progress.ended == "stopped":
            return

        parked_before, self._parked_sites = self._parked_sites, len(leftover.resume_at)
        # A page that is missed may lapse, and a site that is no longer parked may have forbidden its pages.
        has_news = (
            not is_retry
            or _good_answers(progress) > 0
            or self._parked_sites < parked_before
            or (before is not None and progress.missed != before.missed)
        )
        if has_news:
            self._back_off.reset()
        self._is_retry = (
            self._crawl_at is None
        )  # Unless a command or the clock has asked for a run meanwhile.
        if progress.ended == "offline":
            raise YongyaiError("the network is down")
        if has_news or not self._has_finished:
            self._rebuilds.finish()
        self._has_finished = True
        if owes_round and leftover.round_reached_nothing:
            raise YongyaiError("the round reached no site; check the network and any proxy")
        self._error = ""
        if owes_round:
            self._owes_round = False
            self._clock.note_round()
        self._plan_retry(progress, leftover)

    def _plan_retry(self, progress: Progress, leftover: Leftover) -> None:
        waits_s = [at - time.time() for at in leftover.resume_at if at is not None]
        if progress.ended == "budget":
            waits_s = []
        # An earlier process's round has a budget of its own, which may not be spent.
        left_by_a_round = progress.unreached > 0 and not self._in_round
        self._in_round |= left_by_a_round
        if left_by_a_round or (progress.ended != "budget" and None in leftover.resume_at):
            waits_s.append(self._back_off.next_s())
        if waits_s:
            self._wait(min(waits_s))

    def _wait(self, wait_s: float) -> None:
        if self._crawl_at is None:
            self._crawl_at = time.monotonic() + wait_s

    def _crawl_now(self) -> None:
        self._crawl_at, self._is_retry = 0, False

    def _steer_crawl(self, is_round: bool) -> None:
        self._check_refresh()
        if self._error and self._crawl and _good_answers(self._crawl.progress()):
            self._error = ""
        # A refresh that falls due takes over this run's queue, so stopping for it loses nothing.
        if self._paused or self._stopping or (self._owes_round and not is_round):
            self._stop_crawl()

    def _check_refresh(self) -> None:
        if self._refresh_every_s is None or self._owes_round or not self.has_repository:
            return
        if self._clock.has_run(self._refresh_every_s):
            self._owes_round = True
            self._crawl_now()

    def _stop_crawl(self) -> None:
        if self._crawl:
            self._crawl.stop()


def _good_answers(progress: Progress) -> int:
    """Errors are left out, or a site that refuses each retry would cause a build each time."""
    return progress.new_pages - progress.new_errors
