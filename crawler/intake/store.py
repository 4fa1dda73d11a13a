"""The way of a capture from the network to the disk: through a worker, into its site's file, and entered."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from crawler.common.workers import Workers, available_cores
from crawler.fetch.job import Job
from crawler.frontier.sites import Site
from crawler.frontier.state import CrawlState
from crawler.intake import digest, ledger
from crawler.intake.digest import Visit
from crawler.storage import repository
from crawler.storage.capture import Capture
from crawler.storage.webbase import Packed
from crawler.topic.focus import Aim

_MAX_WORKERS = 4  # More would wait for the event loop.
_BATCH, _BATCH_BYTES = 32, 4 << 20  # To a worker at once.
_MAX_WAITING_BYTES = 64 << 20

_Digests = list[tuple[Visit, Packed]]


class Store:
    """Batches grow by themselves when the workers fall behind. `wake` is called when one is ready."""

    def __init__(self, workspace: Path, aim: Aim | None, wake: Callable[[], None]) -> None:
        self._workspace, self._aim, self._wake = workspace, aim, wake
        self._idle = min(available_cores(), _MAX_WORKERS)
        # Nicer than a build's, or on few cores a live service's builds would fall ever further behind.
        self._workers = Workers(self._idle, nicer=15)
        for _ in range(self._idle):
            self._workers.submit(digest.digest, [])  # They load the parser while the crawl starts up.
        self._waiting: deque[Capture] = deque()
        self._waiting_bytes = 0
        self.ready: deque[asyncio.Future[_Digests]] = deque()
        self.held = 0  # Captures that were put and are not yet entered.

    def close(self) -> None:
        self._waiting.clear()
        self._workers.shutdown(cancel_futures=True)

    def put(self, capture: Capture) -> None:
        self.held += 1
        self._waiting.append(capture)
        self._waiting_bytes += len(capture.body)
        self._feed_worker()

    async def wait_for_room(self) -> None:
        """Hold a download back while the workers are far behind."""
        while self._waiting_bytes > _MAX_WAITING_BYTES:  # noqa: ASYNC110 - an event would wake all at once
            await asyncio.sleep(0.02)

    async def write_batch(self, state: CrawlState) -> None:
        """Store first, enter after: a crash in between is replayed, and loses nothing."""
        # Small batches go together. Alone, each would make room for one small batch more, for ever.
        taken: _Digests = []
        while self.ready and len(taken) < _BATCH:
            taken += self.ready.popleft().result()
        by_site: dict[Site, _Digests] = {}
        for visit, packed in taken:
            by_site.setdefault(state.sites.of(packed.url), []).append((visit, packed))
        additions = [
            repository.Addition(site.name, site.length, site.records, [packed for _, packed in digests])
            for site, digests in by_site.items()
        ]
        written = await repository.append(self._workspace, additions)
        for (site, digests), offsets in zip(by_site.items(), written, strict=True):
            for (visit, _), (offset, end) in zip(digests, pairwise(offsets), strict=True):
                ledger.enter_visit(state, site, visit, offset, end)
            self.held -= len(digests)

    async def replay(self, path: Path, start: int, end: int | None = None) -> digest.Replayed:
        return await asyncio.wrap_future(self._workers.submit(digest.replay, path, self._aim, start, end))

    async def reread(self, job: Job, offset: int) -> list[Visit]:
        path = repository.site_path(self._workspace, job.site.name)
        records, _ = await self.replay(path, offset, offset + 1)
        return [visit for visit, _, _ in records]

    def _feed_worker(self) -> None:
        if self._idle and self._waiting:
            self._idle -= 1
            batch: list[Capture] = []
            enough = self._waiting_bytes - _BATCH_BYTES
            while self._waiting and len(batch) < _BATCH and self._waiting_bytes > enough:
                batch.append(self._waiting.popleft())
                self._waiting_bytes -= len(batch[-1].body)
            asyncio.wrap_future(self._workers.submit(digest.digest, batch, self._aim)).add_done_callback(
                self._digested
            )

    def _digested(self, batch: asyncio.Future[_Digests]) -> None:
        if not batch.cancelled():
            batch.exception()  # `write_batch` raises it. After `close`, nobody cares.
        self._idle += 1
        self._feed_worker()
        self.ready.append(batch)
        self._wake()
