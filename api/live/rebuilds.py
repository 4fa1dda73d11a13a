"""The live service's builds. They run in another process. After each, the service rests as long as it took.

While a crawl goes on they are *interim*, and are removed once superseded. The one that ends a crawl is
*automatic*, and stays until many more have followed. One that was asked for stays for good.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from api.live.clock import BackOff
from crawler.common.errors import YongyaiError
from crawler.common.workers import Workers
from crawler.storage import repository
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import catalogue

KEPT_INTERIM = 3  # So that a cursor still works after a few more builds.
KEPT_AUTOMATIC = 12

_LEAST_REST_S = 1.0
_RETRY_S = 10.0

log = logging.getLogger(__name__)


class _NoGraphYetError(YongyaiError):
    """Only new pages can mend this."""


class Rebuilds:
    def __init__(self, workspace: Path, settings: BuildSettings) -> None:
        self._workspace = workspace
        self._settings = msgspec.structs.replace(
            settings, name=None, as_of=None, since=None, from_scratch=False
        )
        self._requested = self._finished = False
        self._built = 0  # How many pages had been fetched at the last build.
        self._due = 0.0
        self._back_off = BackOff(_RETRY_S)
        self._is_failing = False
        self.running = False
        self.count = 0
        self.last_s: float | None = None
        self.error = ""

    def request(self) -> None:
        self._requested, self._due = True, time.monotonic()

    def finish(self) -> None:
        """Note that the crawl has come to its end."""
        self._finished = True

    async def catch_up(self) -> None:
        """Begin as if a crawl had just ended, unless the graph is for someone else to build."""
        if await asyncio.to_thread(_is_ours_to_build, self._workspace):
            self.finish()

    async def step(self, fetched: int) -> None:
        """Build if it is time to, given how many pages the service has fetched."""
        started = time.monotonic()
        if not self._due and fetched:
            self._due = started + _LEAST_REST_S
        # A build that stays skips the rest after the last one, unless that one failed.
        is_lasting = self._requested or self._finished
        if started < self._due and (self._is_failing or not is_lasting):
            return
        requested, finished = self._requested, self._finished
        self._requested = self._finished = False
        if finished and await asyncio.to_thread(self._is_up_to_date):
            finished, self._built = False, fetched
            self._mend()
            await self._index_if_lacking()
        if not (requested or finished or fetched > self._built):
            return
        try:
            rest_s = await self._build(interim=not (requested or finished), automatic=not requested)
            self._built = fetched
        except _NoGraphYetError as error:
            self._report(error)
            self._built, rest_s = fetched, 0.0
        except Exception as error:  # Even after a bug, the last snapshot must go on serving.
            self._report(error)
            self._requested |= requested
            self._finished |= finished
            self._is_failing, rest_s = True, max(time.monotonic() - started, self._back_off.next_s())
        self._due = time.monotonic() + max(rest_s, _LEAST_REST_S)

    def _is_up_to_date(self) -> bool:
        settings = self._settings
        return catalogue.is_up_to_date(
            self._workspace, keep_query=settings.keep_query, compress=settings.compress
        )

    async def _index_if_lacking(self) -> None:
        from graphbuild.search.index import lacks_index

        try:
            if await asyncio.to_thread(lacks_index, self._workspace, self._settings):
                async with self._worker() as worker:
                    await asyncio.wrap_future(worker.submit(_index, self._workspace, self._settings))
        except YongyaiError as error:
            self._report(error)

    @asynccontextmanager
    async def _worker(self) -> AsyncIterator[Workers]:
        worker, self.running = Workers(1), True
        try:
            yield worker
        finally:
            await asyncio.to_thread(worker.shutdown, cancel_futures=True)
            self.running = False

    async def _build(self, *, interim: bool, automatic: bool) -> float:
        """Return how long to rest."""
        started = time.monotonic()
        async with self._worker() as worker:
            work = worker.submit(
                _build, self._workspace, self._settings, interim=interim, automatic=automatic
            )
            name, rest_s = await asyncio.wrap_future(work)
        self.count, self.last_s = self.count + 1, time.monotonic() - started
        self._mend()
        log.info("Now serving graph %s, built in %.1f s.", name, self.last_s)
        return rest_s

    def _report(self, error: Exception) -> None:
        if str(error) != self.error:
            log.error("The build failed: %s", error, exc_info=not isinstance(error, YongyaiError | OSError))
        self.error = str(error)

    def _mend(self) -> None:
        self.error, self._is_failing = "", False
        self._back_off.reset()


def _is_ours_to_build(workspace: Path) -> bool:
    """Not if a user has made another kind of graph the current one, or a crawl is about to build its own."""
    with suppress(YongyaiError, OSError):
        if repository.site_files(workspace) and os.access(workspace, os.W_OK):
            with repository.locked(workspace):
                pass
            return catalogue.follows_repository(workspace)
    return False


def _build(workspace: Path, settings: BuildSettings, *, interim: bool, automatic: bool) -> tuple[str, float]:
    """Return the snapshot's name, and the seconds that the build took after parsing.

    Parsing is left out because each page is parsed only once, however often we build.
    """
    from graphbuild.build import NothingToBuildError, build
    from graphbuild.stages.read import PARSING

    reached: dict[str, float] = {}

    def note(stage: str, _done: int, _total: int) -> None:
        reached[stage] = time.monotonic()

    try:
        name = build(workspace, settings=settings, progress=note, interim=interim, automatic=automatic).name
    except NothingToBuildError as error:  # Its module would load pyarrow into the server.
        raise _NoGraphYetError(str(error)) from None
    with suppress(YongyaiError):  # If another command has taken the lock, the next build prunes.
        catalogue.prune(workspace, interim=KEPT_INTERIM, automatic=KEPT_AUTOMATIC)
    build_s = time.monotonic() - reached[PARSING]
    return name, build_s + _index(workspace, settings)


def _index(workspace: Path, settings: BuildSettings) -> float:
    """Return the seconds that it took, but for reading new pages."""
    from graphbuild.search.update import update_index
    from graphbuild.text.gather import READING

    last_read = time.monotonic()

    def note(stage: str, _done: int, _total: int) -> None:
        nonlocal last_read
        last_read = time.monotonic() if stage == READING else last_read

    update_index(workspace, settings, note)
    return time.monotonic() - last_read
