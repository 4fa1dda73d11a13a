"""From what a user asks for to a running crawl: its settings, and all that they imply."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from api.settings import Settings
from api.workspace.remembered import Announce, remember_flags, with_earlier_flags
from crawler.crawl import Crawl
from crawler.progress import Progress
from crawler.settings import CrawlSettings
from crawler.topic.model import Topic
from graphbuild.settings import BuildSettings, remember_options

TICK_S = 0.25


class Plan(Struct, frozen=True):
    workspace: Path
    crawl: CrawlSettings = CrawlSettings()
    build: BuildSettings = BuildSettings()
    given: Mapping[str, Any] = {}  # The flags that were typed now, or are remembered.
    settings_file: Path | None = None
    new_topic: Topic | None = None  # Its example URLs are the seeds of a crawl that names no others.
    typed: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, workspace: Path, typed: Mapping[str, Any], announce: Announce) -> Self:
        """Check what was typed, and complete it from the last crawl and the settings file."""
        given = with_earlier_flags(typed, workspace, announce)
        settings = Settings(given, workspace)
        crawl, build, topic = settings.get(CrawlSettings), settings.get(BuildSettings), None
        # A topic that is only remembered adds no seeds.
        if crawl.topic and ("topic" in typed or "topic" not in given):
            topic = Topic.load(Path(crawl.topic).resolve())
        return cls(workspace, crawl, build, given, settings.path, topic, typed)

    def afresh(self) -> Self:
        """As if its command were typed again now, without seeds."""
        if self.typed is None:
            return self
        typed = {name: value for name, value in self.typed.items() if name != "seeds"}
        return self.of(self.workspace, typed, lambda _heading, _flags: None)

    @asynccontextmanager
    async def open(self, **changes: object) -> AsyncIterator[Crawl]:
        """Take the workspace for a crawl. Only a crawl that gets it changes what it remembers."""
        async with Crawl(self.workspace, replace(self.crawl, **changes)) as crawl:
            remember_options(self.workspace, self.build)
            remember_flags(self.given, self.crawl, self.workspace)
            yield crawl


async def watch(crawl: Crawl, on_tick: Callable[[], None]) -> Progress:
    """Run a crawl to its end, calling `on_tick` a few times a second."""
    running = asyncio.create_task(crawl.run())
    while not running.done():
        on_tick()
        await asyncio.wait([running], timeout=TICK_S)
    return running.result()
