"""The crawl's event loop: plan, fetch, digest, store, enter.

One coroutine owns the database. Fetches and digests run as tasks beside it, and hand it their results.
An answer is written to the repository before it is entered, so a crash repeats work and never loses it.
"""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from crawler import database, digest, ledger, planner, repository
from crawler.capture import Capture
from crawler.digest import Visit
from crawler.errors import YongyaiError
from crawler.fetch import Fetcher
from crawler.frontier import Lead
from crawler.health import is_passing
from crawler.job import Failure, Job
from crawler.lock import exclusive
from crawler.progress import Ending, Progress, count_parked, count_reasons
from crawler.recovery import recover
from crawler.settings import CrawlSettings
from crawler.sites import Site
from crawler.state import CrawlState
from crawler.webbase import Packed
from crawler.workers import Workers, available_cores

_COMMIT_S = 1.0
_REVIEW_S = 3600
_BATCH = 32  # Captures to a worker at once, and so site files open at once.
_MAX_WORKERS = 4  # More would wait for the loop.


class Crawl:
    """`async with Crawl(workspace, settings) as crawl: crawl.add_seeds(urls); await crawl.run()`"""

    def __init__(self, workspace: Path, settings: CrawlSettings) -> None:
        self._workspace, self._settings = workspace, settings
        self._tasks: set[asyncio.Task[None]] = set()
        self._fetches: set[asyncio.Task[None]] = set()
        self._captures: deque[tuple[Job, Capture]] = deque()  # Fetched, for a worker to digest.
        self._digested: deque[list[tuple[Job, tuple[Visit, Packed]]]] = deque()  # For the repository.
        self._entries: deque[Callable[[], None]] = deque()  # Other changes, for the database's owner to make.
        self._jobs = 0  # Begun and not yet entered.
        self._wake = asyncio.Event()
        self._stopping = False
        self._ended: Ending | None = None
        self._activity = "starting"
        self._new_pages = 0
        self._history = deque([(time.monotonic(), 0)], maxlen=10)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._fetcher = Fetcher(self._settings)
            stack.push_async_callback(self._fetcher.close)
            repository.create(self._workspace)
            busy = f"another crawler is using {self._workspace}; stop it, or choose another workspace with -d"
            stack.enter_context(exclusive(self._workspace / "crawl.lock", busy))
            self._idle_workers = min(available_cores(), _MAX_WORKERS)
            self._workers = Workers(self._idle_workers)
            stack.callback(self._workers.shutdown, cancel_futures=True)
            for _ in range(self._idle_workers):
                self._workers.submit(digest.digest, [])  # They load the parser while robots.txt is fetched.
            with self._database_errors():
                self._db = database.open_for_crawl(self._workspace)
                stack.callback(self._db.close)
                self._state = await asyncio.to_thread(CrawlState, self._db, self._settings)
            self._exit = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit.aclose()

    def add_seeds(self, addresses: Iterable[str]) -> None:
        self._entries.extend(partial(self._state.add, Lead(url, depth=0, priority=0)) for url in addresses)
        self._wake.set()

    def stop(self) -> None:
        """Make `run` drop the requests in flight, store what has arrived, and return."""
        self._stopping = True
        self._wake.set()

    def progress(self) -> Progress:
        sites = self._state.sites
        since, pages_then = self._history[0]
        rate = (self._new_pages - pages_then) / max(time.monotonic() - since, 1e-3)
        reasons = count_reasons(self._state.frontier.outcomes), count_parked(sites.queued)
        totals = sites.pages, sites.good_pages, self._new_pages, sites.queued[""], sites.files, sites.bytes
        return Progress(*totals, rate, *reasons, self._ended or self._activity, self._ended)

    async def run(self) -> Progress:
        """Crawl until the frontier is empty, the budget is spent or `stop` is called."""
        self._ended, self._commit_at = None, time.monotonic() + _COMMIT_S
        try:
            with self._database_errors():
                self._make_entries()
                self._activity = "checking the repository"
                with suppress(_StoppedError):
                    await recover(self._workspace, self._state, self._workers, self._commit_unless_stopped)
                self._activity = "crawling"
                self._ended = await self._loop()
                self._state.facts.set("ended", self._ended)
                await self._commit()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        return self.progress()

    async def _loop(self) -> Ending:
        review_at = 0.0
        while True:
            self._wake.clear()
            if time.monotonic() >= review_at:
                self._state.review()
                review_at = time.monotonic() + _REVIEW_S
            self._make_entries()
            if self._stopping:
                for task in self._fetches:
                    task.cancel()
            else:
                self._start_jobs()
            if self._digested:
                await self._store(self._digested.popleft())
            elif not self._tasks and not self._entries and (ending := self._ending()):
                return ending
            else:
                await self._sleep()
            if time.monotonic() >= self._commit_at:
                await self._commit()

    def _ending(self) -> Ending | None:
        if self._stopping:
            return "stopped"
        if not self._state.schedule:
            return "finished"
        return None if self._room() else "budget"

    def _room(self) -> bool:
        budget = self._settings.max_pages
        return (
            self._jobs < self._fetcher.concurrency and not 0 < budget <= self._state.sites.pages + self._jobs
        )

    async def _sleep(self) -> None:
        until = min(self._state.schedule.next_alarm(), self._commit_at) if self._room() else self._commit_at
        alarm = asyncio.get_running_loop().call_later(max(until - time.monotonic(), 0.001), self._wake.set)
        await self._wake.wait()
        alarm.cancel()

    def _make_entries(self) -> None:
        while self._entries:
            self._entries.popleft()()

    def _start_jobs(self) -> None:
        until = time.monotonic() + 0.01  # Skipping URLs never waits, and must not keep the loop to itself.
        while self._room() and (site := self._state.schedule.take()):
            if job := planner.next_job(self._state, site):
                self._jobs += 1
                work = self._fetch if job.is_request else self._locate if job.reread is None else self._reread
                self._fetches.add(self._spawn(work(job)))
            if time.monotonic() > until:
                asyncio.get_running_loop().call_soon(self._wake.set)
                return

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._fetches.discard(task)
        if not task.cancelled() and task.exception():
            self._entries.append(task.result)  # Raises it in `run`.
        self._wake.set()

    def _finish(self, enter: Callable[[], None]) -> None:
        """End a job that has nothing to store."""
        self._entries.append(enter)
        self._jobs -= 1

    async def _locate(self, job: Job) -> None:
        started = time.monotonic()
        answer = await self._fetcher.locate(job.url)
        self._finish(partial(ledger.enter_address, self._state, job, answer, started))

    async def _reread(self, job: Job) -> None:
        path, start = repository.site_path(self._workspace, job.site.name), job.reread or 0
        records, _ = await asyncio.wrap_future(self._workers.submit(digest.replay, path, start, start + 1))
        self._finish(partial(ledger.enter_reread, self._state, job, [visit for visit, _, _ in records]))

    async def _fetch(self, job: Job) -> None:
        started = time.monotonic()
        answer = await self._fetcher.fetch(job)
        ledger.end_request(self._state, job, answer, started)
        if isinstance(answer, Failure):
            self._finish(partial(ledger.enter_failure, self._state, job, answer))
            return
        self._captures.append((job, answer))
        if self._idle_workers:
            self._idle_workers -= 1
            self._spawn(self._digest())

    async def _digest(self) -> None:
        """Keep one worker busy. Batches grow by themselves when the workers fall behind."""
        while self._captures:
            batch = [self._captures.popleft() for _ in range(min(len(self._captures), _BATCH))]
            results = await asyncio.wrap_future(self._workers.submit(digest.digest, [c for _, c in batch]))
            self._digested.append([(job, result) for (job, _), result in zip(batch, results, strict=True)])
            self._wake.set()
        self._idle_workers += 1

    async def _store(self, batch: list[tuple[Job, tuple[Visit, Packed]]]) -> None:
        by_site: dict[Site, list[tuple[Visit, Packed]]] = {}
        for job, result in batch:
            by_site.setdefault(job.site, []).append(result)
            self._new_pages += job.role == "page" and not is_passing(result[0].capture.status)
        appends = (
            repository.append(
                repository.site_path(self._workspace, site.name),
                site.length,
                site.records,
                [p for _, p in results],
            )
            for site, results in by_site.items()
        )
        written = await asyncio.gather(*appends, return_exceptions=True)
        for (site, results), offsets in zip(by_site.items(), written, strict=True):
            if isinstance(offsets, BaseException):
                raise offsets
            for (visit, _), (offset, end) in zip(results, pairwise(offsets), strict=True):
                ledger.enter_visit(self._state, site, visit, offset, end)
        self._jobs -= len(batch)

    async def _commit(self) -> None:
        self._state.save()
        await asyncio.to_thread(self._db.commit)
        self._history.append((time.monotonic(), self._new_pages))
        self._commit_at = time.monotonic() + _COMMIT_S

    async def _commit_unless_stopped(self) -> None:
        if self._stopping:
            raise _StoppedError
        if time.monotonic() >= self._commit_at:
            await self._commit()

    @contextmanager
    def _database_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            path = database.path_in(self._workspace)
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                advice = "delete it, and the same command will rebuild it from the repository"
            elif error.sqlite_errorname.startswith(
                ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANT")
            ):
                advice = "check that the disk has room and can be written to, then run the same command"
            else:
                raise
            raise YongyaiError(f"{path}: {error}; {advice}") from error


class _StoppedError(Exception):
    pass
