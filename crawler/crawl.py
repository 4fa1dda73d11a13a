"""The crawl's event loop: choose, fetch, store, record, commit.

One coroutine owns the database. Fetches run as tasks beside it, and hand it their results.
"""

import asyncio
import shutil
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, ExitStack, aclosing, closing
from functools import partial
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from crawler.common import urls
from crawler.entities import table
from crawler.fetch.fetcher import HttpFetcher
from crawler.fetch.request import Failure, Fetcher, Request
from crawler.frontier import database
from crawler.frontier.committer import Committer
from crawler.frontier.dispatcher import LookUp, Reread, Task
from crawler.journal import Began, Ended, Journal, release
from crawler.loop import allocator
from crawler.loop.pipeline import Pipeline
from crawler.loop.recovery import recover
from crawler.loop.state import CrawlState
from crawler.progress import Activity, Ending, Leftover, Progress
from crawler.reasons import Code, words
from crawler.seeds.lists import Listed
from crawler.settings import COVERAGE, CrawlSettings
from crawler.storage import repository
from crawler.topic.focus import Scorer

_COMMIT_S = 2.0  # A longer time would lose nothing in a crash: it only lengthens the replay.
_REVIEW_S = 3600
_BUILD_BYTES = 1.0  # Of disk that a build needs, for each byte of the repository.
_ACTIVITIES = {
    "checking": "checking the repository",
    "crawling": "crawling",
    "no_network": "waiting for the network",
    "disk_short": "paused until the disk has room for a build; free some space, or lower --min-free",
}


class Crawl:
    """`async with Crawl(workspace, settings) as crawl: crawl.add_seeds(urls); await crawl.run()`

    It fetches over HTTP, unless it is given another `fetcher`. One that is `for_upkeep` only catches up: its
    caller holds the workspace's lock, and it leaves a focused crawl's order as it is.
    """

    def __init__(
        self,
        workspace: Path,
        settings: CrawlSettings,
        fetcher: Fetcher | None = None,
        *,
        for_upkeep: bool = False,
    ) -> None:
        self._for_upkeep = for_upkeep
        self._workspace, self._settings, self._given_fetcher = workspace, settings, fetcher
        self._tasks: set[asyncio.Task[None]] = set()
        self._changes: deque[Callable[[], Awaitable[None]]] = deque()  # For the database's owner to make.
        self._listed: set[str] = set()  # The seeds that the table of entities has been given.
        self._wake = asyncio.Event()
        self._stopping: Ending | None = None
        self._ended: Ending | None = None
        self._obstacle: Activity | None = None  # What keeps all requests back, if anything.
        self._disk_is_short = self._is_retry = False
        self._is_recovered = False  # Until then, nothing may be appended to a site's file.
        self._commit_at = self._review_at = 0.0
        self._look_ups = 0  # Under way. They may take long, and spend none of the page budget.
        self._history = deque([(time.monotonic(), 0)], maxlen=10)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._fetcher: Fetcher = self._given_fetcher or await stack.enter_async_context(
                aclosing(HttpFetcher(self._settings, self._workspace, lambda: self._pipeline.wait_for_room()))
            )
            repository.check_format(self._workspace)
            self._workspace.mkdir(parents=True, exist_ok=True)
            if not self._for_upkeep:
                stack.enter_context(repository.locked(self._workspace))
            self._journal = await asyncio.to_thread(Journal, self._workspace)
            stack.enter_context(allocator.mapping_large_blocks())
            scorer = None if self._for_upkeep else Scorer.of(self._settings)
            self._pipeline = Pipeline(self._workspace, scorer, self._fetcher.concurrency, self._wake.set)
            stack.push_async_callback(self._pipeline.aclose)
            with database.worded_errors(self._workspace):
                # Closing waits for the disk, which would keep queries waiting if the event loop did it.
                stack.push_async_callback(asyncio.to_thread, (connections := ExitStack()).close)
                db = connections.enter_context(closing(database.open_for_crawl(self._workspace)))
                self._committer = connections.enter_context(
                    closing(Committer(db, database.path_in(self._workspace)))
                )
                settings = replace(self._settings, concurrency=self._fetcher.concurrency)
                self._state = await asyncio.to_thread(
                    CrawlState, db, settings, self._journal.forgotten, may_focus=not self._for_upkeep
                )
                self._queue_seeds(await asyncio.to_thread(self._state.lacking, self._journal.seeds))
            repository.create(self._workspace)
            self._exit = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit.aclose()

    def add_seeds(self, addresses: Iterable[str]) -> None:
        seeds = list(addresses)
        self._changes.append(partial(asyncio.to_thread, self._note_seeds, seeds))
        self._queue_seeds(seeds)

    def list_entities(self, rows: list[Listed]) -> list[str]:
        """Call this before `add_seeds` with their rows. Return what a user should know of those left out."""
        self._listed.update(row.start for row in rows)
        return table.add_seeds(self._workspace, rows, self._journal.seeds, self._journal.forgotten)

    def only_retry(self) -> None:
        """Have `run` go on with what is queued: it begins no round, and gives failed URLs no new tries."""
        self._is_retry = True

    async def leftover(self) -> Leftover:
        """Not while `run` is under way."""
        return await asyncio.to_thread(self._state.leftover)

    def stop(self) -> None:
        """Make `run` drop the requests in flight, store what has arrived, and return."""
        self._stopping = "stopped"
        self._wake.set()

    def progress(self) -> Progress:
        progress = self._state.progress()
        since, pages_then = self._history[0]
        progress.rate = (progress.new_pages - pages_then) / max(time.monotonic() - since, 1e-3)
        self._note_activity(progress)
        progress.state, progress.ended = self._ended or progress.state, self._ended
        return progress

    async def run(self) -> Progress:
        """Crawl until the frontier is empty, the budget is spent or `stop` is called."""
        try:
            with database.worded_errors(self._workspace):
                await self._recover()
                if not self._stopping:
                    await asyncio.to_thread(self._begin)
                await self._commit()
                ended = await self._loop()
                while ended == "finished" and await asyncio.to_thread(self._state.queue_more):
                    ended = await self._loop()
                await asyncio.to_thread(self._state.end, ended)
                if self._is_recovered:
                    await self._pipeline.write_visits(self._state, all_of_them=True)
                self._ended = ended
                await self._commit()
                await asyncio.to_thread(self._journal.note_outcomes)
                await asyncio.to_thread(self._note, Ended(ended, self.progress().unreached))
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        return self.progress()

    async def catch_up(self) -> bool:
        """Bring the database up to the repository, and store its visits. Return False if stopped before."""
        with database.worded_errors(self._workspace):
            await self._recover()
            self._ended = self._state.last_ending
            await self._commit()
        return self._is_recovered

    def _note_seeds(self, seeds: list[str]) -> None:
        if not set(seeds) <= set(self._journal.seeds):
            if unlisted := [Listed(seed) for seed in seeds if seed not in self._listed]:
                self.list_entities(unlisted)
            self._journal.note_seeds(seeds)

    def _queue_seeds(self, seeds: list[str]) -> None:
        self._changes.extend(partial(self._state.add_seed, url) for url in seeds)
        self._wake.set()

    def _begin(self) -> None:
        settings = {name: getattr(self._settings, name) for name in COVERAGE}
        settings["topic"] = self._settings.topic and Path(self._settings.topic).name
        self._note(Began(release(), settings, new_round=self._state.begin(is_retry=self._is_retry)))

    def _note(self, event: Began | Ended) -> None:
        (self._journal.note_if_changed if self._is_retry else self._journal.note)(event)

    async def _recover(self) -> None:
        self._obstacle = "checking"
        await self._apply_changes()
        async with aclosing(recover(self._workspace, self._state, self._pipeline)) as steps:
            async for _ in steps:
                if self._stopping:
                    break
                await self._commit_if_due()
            else:
                self._is_recovered = True
        if self._is_recovered:
            await self._pipeline.write_visits(self._state, all_of_them=True)
        self._obstacle = None

    async def _loop(self) -> Ending:
        while True:
            self._wake.clear()
            if time.monotonic() >= self._review_at:
                self._state.review()
                self._review_at = time.monotonic() + _REVIEW_S
            await self._apply_changes()
            if self._stopping:
                for task in self._tasks:
                    task.cancel()
            else:
                self._start_tasks()
            if self._pipeline.ready:
                await self._pipeline.write_batch(self._state)
            elif not self._unfinished and not self._changes and (ending := self._ending()):
                return ending
            else:
                await self._sleep()
            await self._commit_if_due()

    @property
    def _unfinished(self) -> int:
        """Tasks begun and not yet recorded, so that fetching cannot outrun the workers or the disk."""
        return len(self._tasks) + self._pipeline.held

    def _ending(self) -> Ending | None:
        if self._stopping:
            return self._stopping
        if not self._state.has_work():
            return "finished"
        return None if self._has_budget() else "budget"

    def _has_budget(self) -> bool:
        return not 0 < self._settings.max_pages <= self._state.pages_spent + self._unfinished - self._look_ups

    def _has_room(self) -> bool:
        held_back = self._obstacle or self._disk_is_short
        return not held_back and self._unfinished < self._fetcher.concurrency and self._has_budget()

    def _note_activity(self, progress: Progress) -> None:
        progress.activity = "disk_short" if self._disk_is_short else self._obstacle or "crawling"
        progress.state = _ACTIVITIES[progress.activity]
        opens_at, site = self._state.next_alarm()
        wait_s = opens_at - time.monotonic()
        if site and not (self._disk_is_short or self._unfinished) and wait_s > max(self._settings.delay, 1):
            progress.activity, progress.waits_for, progress.waits_because = "waiting", site.name, site.trouble
            cause = words(site.trouble) or "its Crawl-delay, or a slow answer"
            progress.state = f"waiting {wait_s:.0f} s for {site.name} ({cause})"

    async def _sleep(self) -> None:
        until = min(self._state.next_alarm()[0], self._commit_at) if self._has_room() else self._commit_at
        alarm = asyncio.get_running_loop().call_later(max(until - time.monotonic(), 0.001), self._wake.set)
        await self._wake.wait()
        alarm.cancel()

    async def _apply_changes(self) -> None:
        while self._changes:
            await self._changes.popleft()()

    def _start_tasks(self) -> None:
        until = time.monotonic() + 0.01  # Then others get to use the event loop.
        while self._has_room() and time.monotonic() < until and (task := self._state.next_task()):
            running = asyncio.create_task(self._do(task))
            self._tasks.add(running)
            running.add_done_callback(self._reap)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._changes.append(lambda: task)  # Awaiting it raises the exception in `run`.
        self._wake.set()

    async def _do(self, task: Task) -> None:
        started, state = time.monotonic(), self._state
        answer: object = None
        match task:
            case Request():
                answer = await self._fetcher.fetch(task)
                state.release(task, answer, started)
                if isinstance(answer, Failure):
                    self._changes.append(partial(state.record_failure, task, answer))
                else:
                    task.label(answer)
                    self._pipeline.put(answer, task.offset)
            case LookUp(url):
                self._look_ups += 1
                answer = await self._fetcher.locate(url)
                self._look_ups -= 1
                self._changes.append(partial(state.record_address, task, answer, started))
            case Reread(url, offset):
                records, _ = await self._pipeline.read_back(urls.site(url), offset, 1)
                self._changes.append(partial(state.record_reread, task, records[0][0] if records else None))
        if isinstance(answer, Failure) and answer.reason == Code.OUTAGE and not self._obstacle:
            self._obstacle = "no_network"
            if not await self._fetcher.wait_for_network():
                self._stopping = "offline"
            self._obstacle = None

    async def _commit_if_due(self) -> None:
        if time.monotonic() >= self._commit_at:
            await self._commit()

    async def _commit(self) -> None:
        if self._is_recovered:
            await self._pipeline.write_visits(self._state, all_of_them=False)
        progress = self._state.progress()
        needed = self._settings.min_free * 1e6 + _BUILD_BYTES * progress.bytes
        self._disk_is_short = shutil.disk_usage(self._workspace / "repository").free < needed
        self._state.save(self.progress)
        await self._committer.commit()
        allocator.trim()
        self._history.append((time.monotonic(), progress.new_pages))
        self._commit_at = time.monotonic() + _COMMIT_S
