"""The live service's builds. They run in another process. After each, the service rests as long as it took.

While a crawl goes on they are *interim*, and are removed once superseded. The one that ends a crawl, and one
that was asked for, stay.
"""

import asyncio
import logging
import time
from pathlib import Path

import msgspec

from crawler.common.errors import YongyaiError
from crawler.common.workers import Workers
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import catalogue

KEPT_INTERIM = 3  # So that a cursor still works after a few more builds.

_LEAST_REST_S = 1.0
_RETRY_S = 10.0

log = logging.getLogger(__name__)


class Rebuilds:
    def __init__(self, workspace: Path, settings: BuildSettings) -> None:
        self._workspace = workspace
        self._settings = msgspec.structs.replace(
            settings, name=None, as_of=None, since=None, from_scratch=False
        )
        self._requested = self._finished = False
        self._built = 0  # How many pages had been fetched at the last build.
        self._due = 0.0
        self.running = False
        self.count = 0
        self.last_s: float | None = None
        self.error = ""

    def request(self) -> None:
        self._requested, self._due = True, time.monotonic()

    def finish(self) -> None:
        """Note that the crawl has come to its end."""
        self._finished = True

    async def step(self, fetched: int) -> None:
        """Build if it is time to, given how many pages the service has fetched."""
        started = time.monotonic()
        if self._finished:
            self._finished = not await asyncio.to_thread(catalogue.is_up_to_date, self._workspace)
        if not self._due and fetched:
            self._due = started + _LEAST_REST_S
        # A build that stays skips the rest after the last one, unless that one failed.
        lasting = self._requested or self._finished
        wanted, rested = lasting or fetched > self._built, started >= self._due
        if not wanted or not (rested or (lasting and not self.error)):
            return
        self._requested = self._finished = False
        self.running = True
        try:
            worker = Workers(1)
            try:
                work = worker.submit(_build, self._workspace, self._settings, interim=not lasting)
                name, rest_s = await asyncio.wrap_future(work)
            finally:
                await asyncio.to_thread(worker.shutdown, cancel_futures=True)
        except Exception as error:  # Even after a bug, the last snapshot must go on serving.
            if str(error) != self.error:
                log.error(
                    "The build failed: %s", error, exc_info=not isinstance(error, YongyaiError | OSError)
                )
            self._requested |= lasting
            self.error, rest_s = str(error), max(time.monotonic() - started, _RETRY_S)
        else:
            self.count, self.error, self.last_s = self.count + 1, "", time.monotonic() - started
            self._built = fetched
            log.info("Now serving graph %s, built in %.1f s.", name, self.last_s)
        finally:
            self.running = False
        self._due = time.monotonic() + max(rest_s, _LEAST_REST_S)


def _build(workspace: Path, settings: BuildSettings, *, interim: bool) -> tuple[str, float]:
    """Return the snapshot's name, and the seconds that the build took after parsing.

    Parsing is left out because each page is parsed only once, however often we build.
    """
    from graphbuild.build import build
    from graphbuild.stages.read import PARSING

    reached: dict[str, float] = {}

    def note(stage: str, _done: int, _total: int) -> None:
        reached[stage] = time.monotonic()

    name = build(workspace, settings=settings, progress=note, interim=interim).name
    catalogue.prune_interim(workspace, keep=KEPT_INTERIM)
    return name, time.monotonic() - reached[PARSING]
