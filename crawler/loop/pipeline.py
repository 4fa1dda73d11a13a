"""The way of a capture from the network to the disk: through a worker, into its site's file, and recorded."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from crawler.common import urls
from crawler.common.workers import Workers, available_cores
from crawler.loop.parsing import Batch, Fetched, ReadBack, parse_and_pack, read_back
from crawler.loop.state import CrawlState
from crawler.parse.parsed import ParsedCapture
from crawler.storage import repository, visits, webbase
from crawler.storage.capture import Capture
from crawler.topic.focus import Scorer

_MAX_WORKERS = 4  # More would wait for the event loop.
_BATCH, _BATCH_BYTES = 32, 4 << 20  # To a worker at once.
_MAX_WAITING_BYTES = 32 << 20

_READ_BACK_BYTES = 4 << 20


class Pipeline:
    """Batches grow by themselves when the workers fall behind. `wake` is called when one is ready."""

    def __init__(
        self, workspace: Path, scorer: Scorer | None, concurrency: int, wake: Callable[[], None]
    ) -> None:
        self._workspace, self._wake = workspace, wake
        self._score = scorer.score if scorer else None
        self._idle = min(available_cores(), _MAX_WORKERS, concurrency)
        # Nicer than a build's, or on few cores a live service's builds would fall ever further behind.
        self._workers = Workers(self._idle, nicer=15, one_large=True)
        for _ in range(self._idle):
            self._workers.submit(parse_and_pack, workspace, [], None)  # They load the parser meanwhile.
        self._waiting: deque[Fetched] = deque()
        self._waiting_bytes = 0
        self.ready: deque[asyncio.Future[Batch]] = deque()
        self.held = 0  # Captures that were put and are not yet recorded.

    async def aclose(self) -> None:
        self._waiting.clear()
        # On a busy machine, a nice process is slow even to die, and queries must not wait for that.
        await asyncio.to_thread(self._workers.shutdown, cancel_futures=True)

    def put(self, capture: Capture, stored_at: int | None) -> None:
        self.held += 1
        self._waiting.append((capture, stored_at))
        self._waiting_bytes += len(capture.body)
        self._feed_worker()

    async def wait_for_room(self) -> None:
        """Hold a download back while the workers are far behind."""
        while self._waiting_bytes > _MAX_WAITING_BYTES:  # noqa: ASYNC110 - an event would wake all at once
            await asyncio.sleep(0.02)

    async def write_batch(self, state: CrawlState) -> None:
        """Store first, record after: a crash in between is replayed, and loses nothing."""
        # Small batches are written together. One written alone makes room for only a few requests, and so
        # leads to another small batch.
        taken: Batch = []
        while self.ready and len(taken) < _BATCH:
            taken += self.ready.popleft().result()
        await self._write(state, [(each, packed) for each, packed in taken if packed])
        for each in (each for each, packed in taken if not packed):
            await state.record_unchanged(each)
        self.held -= len(taken)

    async def write_visits(self, state: CrawlState, *, all_of_them: bool) -> None:
        for listed in state.visit_log.due(all_of_them=all_of_them):
            record = visits.to_record(listed)
            await self._write(state, [(ParsedCapture(record, visits=listed), webbase.pack(record))])

    async def _write(self, state: CrawlState, taken: list[tuple[ParsedCapture, webbase.Packed]]) -> None:
        by_site: dict[str, list[tuple[ParsedCapture, webbase.Packed]]] = {}
        for each, packed in taken:
            by_site.setdefault(urls.site(packed.url), []).append((each, packed))
        additions = []
        for name, batch in by_site.items():
            site = state.site(name)
            additions.append(
                repository.Addition(name, site.length, site.records, [packed for _, packed in batch])
            )
        written = await repository.append(self._workspace, additions)
        for batch, offsets in zip(by_site.values(), written, strict=True):
            for (each, _), (offset, end) in zip(batch, pairwise(offsets), strict=True):
                await state.record(each, offset, end)

    async def read_back(self, site: str, start: int, size: int = _READ_BACK_BYTES) -> ReadBack:
        """Parse some stored records. Return each with its offset and end, and where to go on, if anywhere."""
        path = repository.site_path(self._workspace, site)
        return await asyncio.wrap_future(
            self._workers.submit(read_back, path, start, start + size, self._score)
        )

    def _feed_worker(self) -> None:
        if self._idle and self._waiting:
            self._idle -= 1
            batch: list[Fetched] = []
            enough = self._waiting_bytes - _BATCH_BYTES
            while self._waiting and len(batch) < _BATCH and self._waiting_bytes > enough:
                batch.append(self._waiting.popleft())
                self._waiting_bytes -= len(batch[-1][0].body)
            asyncio.wrap_future(
                self._workers.submit(parse_and_pack, self._workspace, batch, self._score)
            ).add_done_callback(self._parsed)

    def _parsed(self, batch: asyncio.Future[Batch]) -> None:
        if not batch.cancelled():
            batch.exception()  # `write_batch` raises it. After `aclose`, nobody cares.
        self._idle += 1
        self._feed_worker()
        self.ready.append(batch)
        self._wake()
