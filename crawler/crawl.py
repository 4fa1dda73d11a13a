"""The crawl's event loop: plan, fetch, store, enter, commit.

One coroutine owns the database. Fetches run as tasks beside it, and hand it their results.
"""

import asyncio
import shutil
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, aclosing, closing
from functools import partial
from pathlib import Path
from typing import Any, Self

from crawler.common.lock import exclusive
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.job import Failure, Job
from crawler.frontier import database, planner, refresh
from crawler.frontier.committer import Committer
from crawler.frontier.health import looks_like_outage
from crawler.frontier.state import CrawlState
from crawler.intake import ledger
from crawler.intake.recovery import recover
from crawler.intake.store import Store
from crawler.progress import Ending, Progress, count_parked, count_reasons
from crawler.settings import CrawlSettings
from crawler.storage import repository
from crawler.topic.focus import Aim

_COMMIT_S = 2.0  # A longer time would lose nothing in a crash: it only lengthens the replay.
_REVIEW_S = 3600
_BUILD_BYTES = 1.0  # Of disk that a build needs, for each byte of the repository.


class Crawl:
    """`async with Crawl(workspace, settings) as crawl: crawl.add_seeds(urls); await crawl.run()`"""

    def __init__(self, workspace: Path, settings: CrawlSettings) -> None:
        self._workspace, self._settings = workspace, settings
        self._tasks: set[asyncio.Task[None]] = set()
        self._entries: deque[Callable[[], None]] = deque()  # Changes for the database's owner to make.
        self._wake = asyncio.Event()
        self._stopping: Ending | None = None
        self._ended: Ending | None = None
        self._obstacle = ""  # What keeps all requests back, if anything.
        self._disk_is_short = False
        self._commit_at = 0.0
        self._history = deque([(time.monotonic(), 0)], maxlen=10)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._fetcher = Fetcher(self._settings, lambda: self._store.wait_for_room())
            stack.push_async_callback(self._fetcher.close)
            repository.create(self._workspace)
            busy = f"another crawler is using {self._workspace}; stop it, or choose another workspace with -d"
            stack.enter_context(exclusive(self._workspace / "crawl.lock", busy))
            self._store = Store(self._workspace, Aim.of(self._settings), self._wake.set)
            stack.callback(self._store.close)
            with database.worded_errors(self._workspace):
                db = stack.enter_context(closing(database.open_for_crawl(self._workspace)))
                self._committer = stack.enter_context(
                    closing(Committer(db, database.path_in(self._workspace)))
                )
                self._state = await asyncio.to_thread(CrawlState, db, self._settings)
            self._exit = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit.aclose()

    def add_seeds(self, addresses: Iterable[str]) -> None:
        self._entries.extend(partial(self._state.add_seed, url) for url in addresses)
        self._wake.set()

    def stop(self) -> None:
        """Make `run` drop the requests in flight, store what has arrived, and return."""
        self._stopping = "stopped"
        self._wake.set()

    def progress(self) -> Progress:
        state, sites = self._state, self._state.sites
        since, pages_then = self._history[0]
        return Progress(
            pages=sites.pages,
            good_pages=sites.good_pages,
            new_pages=state.new_pages,
            queued=sites.queued[""],
            sites=sites.files,
            bytes=sites.bytes,
            rate=(state.new_pages - pages_then) / max(time.monotonic() - since, 1e-3),
            counts=count_reasons(state.frontier.outcomes),
            parked=count_parked(sites.queued),
            state=self._ended or self._activity(),
            ended=self._ended,
        )

    async def run(self) -> Progress:
        """Crawl until the frontier is empty, the budget is spent or `stop` is called."""
        try:
            with database.worded_errors(self._workspace):
                await self._recover()
                if self._settings.refresh and not self._stopping:
                    await asyncio.to_thread(refresh.begin, self._state)
                await self._commit()
                ended = await self._loop()
                if self._settings.refresh and ended in ("finished", "budget"):
                    await asyncio.to_thread(refresh.end, self._state)
                self._ended = ended
                self._state.facts.set("ended", ended)
                await self._commit()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        return self.progress()

    async def _recover(self) -> None:
        self._obstacle = "checking the repository"
        self._make_entries()
        async with aclosing(recover(self._workspace, self._state, self._store)) as steps:
            async for _ in steps:
                self._state.new_pages = 0  # Earlier runs fetched these.
                if self._stopping:
                    break
                await self._commit_if_due()
        self._obstacle = ""

    async def _loop(self) -> Ending:
        review_at = 0.0
        while True:
            self._wake.clear()
            if time.monotonic() >= review_at:
                self._state.review()
                review_at = time.monotonic() + _REVIEW_S
            self._make_entries()
            if self._stopping:
                for task in self._tasks:
                    task.cancel()
            else:
                self._start_jobs()
            if self._store.ready:
                await self._store.write_batch(self._state)
            elif not self._jobs and not self._entries and (ending := self._ending()):
                return ending
            else:
                await self._sleep()
            await self._commit_if_due()

    @property
    def _jobs(self) -> int:
        """Those begun and not yet entered, so that fetching cannot outrun the workers or the disk."""
        return len(self._tasks) + self._store.held

    def _ending(self) -> Ending | None:
        if self._stopping:
            return self._stopping
        if not self._state.schedule:
            return "finished"
        return None if self._has_budget() else "budget"

    def _has_budget(self) -> bool:
        spent = self._state.refreshed or 0 if self._settings.refresh else self._state.sites.pages
        return not 0 < self._settings.max_pages <= spent + self._jobs

    def _has_room(self) -> bool:
        held_back = self._obstacle or self._disk_is_short
        return not held_back and self._jobs < self._fetcher.concurrency and self._has_budget()

    def _activity(self) -> str:
        if self._disk_is_short:
            return "paused until the disk has room for a build; free some space, or lower --min-free"
        opens_at, site = self._state.schedule.next_alarm()
        if site and not self._jobs and (wait_s := opens_at - time.monotonic()) > max(self._settings.delay, 1):
            cause = site.trouble or "its Crawl-delay, or a slow answer"
            return f"waiting {wait_s:.0f} s for {site.name} ({cause})"
        return self._obstacle or "crawling"

    async def _sleep(self) -> None:
        until = (
            min(self._state.schedule.next_alarm()[0], self._commit_at)
            if self._has_room()
            else self._commit_at
        )
        alarm = asyncio.get_running_loop().call_later(max(until - time.monotonic(), 0.001), self._wake.set)
        await self._wake.wait()
        alarm.cancel()

    def _make_entries(self) -> None:
        while self._entries:
            self._entries.popleft()()
        self._state.catch_up()

    def _start_jobs(self) -> None:
        until = time.monotonic() + 0.01  # Skipping URLs never waits, and must not keep the loop to itself.
        while self._has_room() and (site := self._state.schedule.take()):
            if job := planner.next_job(self._state, site):
                self._spawn(self._fetch(job) if job.is_request else self._look_up(job))
            if time.monotonic() > until:
                asyncio.get_running_loop().call_soon(self._wake.set)
                return

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._entries.append(task.result)  # Raises it in `run`.
        self._wake.set()

    def _enter(self, change: Callable[..., None], *arguments: object) -> None:
        self._entries.append(partial(change, self._state, *arguments))

    async def _fetch(self, job: Job) -> None:
        started = time.monotonic()
        answer = await self._fetcher.fetch(job)
        if await self._lost_to_outage(job, answer):
            return
        ledger.end_request(self._state, job, answer, started)
        if isinstance(answer, Failure):
            self._enter(ledger.enter_failure, job, answer)
        else:
            self._store.put(answer)

    async def _look_up(self, job: Job) -> None:
        """Do a job that needs no request: read a stored record, or find a site's IP address."""
        if job.reread is not None:
            self._enter(ledger.enter_reread, job, await self._store.reread(job, job.reread))
            return
        started = time.monotonic()
        answer = await self._fetcher.locate(job.url)
        if not await self._lost_to_outage(job, answer):
            self._enter(ledger.enter_address, job, answer, started)

    async def _lost_to_outage(self, job: Job, answer: object) -> bool:
        if not (looks_like_outage(answer) and await self._fetcher.outage.explains_failure()):
            return False
        self._enter(ledger.take_back, job)
        if not self._obstacle:
            self._obstacle = "waiting for the network"
            if not await self._fetcher.outage.wait(self._settings.max_outage):
                self._stopping = "offline"
            self._obstacle = ""
        return True

    async def _commit_if_due(self) -> None:
        if time.monotonic() >= self._commit_at:
            await self._commit()

    async def _commit(self) -> None:
        needed = self._settings.min_free * 1e6 + _BUILD_BYTES * self._state.sites.bytes
        self._disk_is_short = shutil.disk_usage(self._workspace / "repository").free < needed
        self._state.save()
        self._state.facts.set("progress", self.progress())
        self._state.facts.set("progress_at", time.time())
        await self._committer.commit()
        self._history.append((time.monotonic(), self._state.new_pages))
        self._commit_at = time.monotonic() + _COMMIT_S
