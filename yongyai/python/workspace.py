"""The way into yongyai from Python."""

from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from api.settings import CompactSettings, Settings
from api.values import convert
from crawler.common.errors import UsageError
from crawler.progress import Progress
from crawler.settings import CrawlSettings, Strategy
from graphbuild.settings import BuildSettings
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from yongyai.python import arguments
from yongyai.python.arguments import (
    PathName,
    Sources,
    Texts,
    documented,
    given,
    path_of,
    seed_sources,
)
from yongyai.python.consoles import choose_console
from yongyai.python.pages import FetchedPage, fetched_pages
from yongyai.python.queries import Queries
from yongyai.python.shadowing import refuse_shadowing
from yongyai.python.wording import errors_in_python
from yongyai.work.build import build
from yongyai.work.console import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from yongyai.work.add import Addition
    from yongyai.work.compact import Compaction
    from yongyai.work.forget import Forgotten


class _Forget(Struct):
    pattern: str
    yes: bool = False


class _Export(Struct):
    format: str
    level: LevelName | None = None
    top: int | None = None
    within: tuple[str, ...] = ()
    text: bool = True


class Workspace(Queries):
    """A folder that holds a crawl and the graphs built from it. The `yongyai` command works in it too.

    Methods and parameters have the names of the commands and flags. A setting that is left as None comes
    from what the workspace remembers, from `yongyai.toml`, or from its default, as on the command line.
    """

    def __init__(self, path: PathName = DEFAULT_WORKSPACE) -> None:
        self.folder = path_of("path", path).absolute()  # A later `chdir` must not move it.
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{path} is a file; a workspace is a folder")
        super().__init__(self.folder)

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def __reduce__(self) -> tuple[type["Workspace"], tuple[PathName]]:
        return type(self), (self.folder,)  # Another process opens the snapshots for itself.

    @documented(CrawlSettings)
    def crawl(
        self,
        seeds: Sources | None = None,
        *,
        scope: Literal["thai", "seeds", "all"] | None = None,
        topic: PathName | None = None,
        strategy: Strategy | None = None,
        include: Texts | None = None,
        exclude: Texts | None = None,
        max_pages: int | None = None,
        max_depth: int | None = None,
        domain_pages: int | None = None,
        domain_hosts: int | None = None,
        max_repeats: int | None = None,
        refresh: bool | None = None,
        contact: str | None = None,
        delay: float | None = None,
        address_delay: float | None = None,
        per_host: int | None = None,
        concurrency: int | None = None,
        timeout: float | None = None,
        max_outage: int | None = None,
        min_free: int | None = None,
        proxy: str | None = None,
        allow_private: bool | None = None,
        strict_tls: bool | None = None,
        config: PathName | None = None,
    ) -> Progress:
        """Crawl from `seeds`, which are URLs and files that list them. With none, resume the last crawl.

        An interrupt stores what has arrived, and then raises KeyboardInterrupt. Call `build` afterwards
        to get a graph. `config` names a settings file in place of `yongyai.toml`.
        """
        typed = given(locals(), CrawlSettings)
        console = choose_console()
        typed["seeds"] = seed_sources(seeds, console.say)
        refuse_shadowing()
        from yongyai.work.crawl import crawl  # It loads aiohttp, which queries do not need.

        with errors_in_python():
            return crawl(self.folder, typed, console, then_build=False)

    @documented(BuildSettings)
    def build(
        self,
        inputs: Sources | None = None,
        *,
        name: str | None = None,
        keep_query: bool | None = None,
        compress: bool | None = None,
        text: bool | None = None,
        workers: int | None = None,
        memory: str | None = None,
        from_scratch: bool | None = None,
        as_of: str | date | None = None,
        since: str | date | None = None,
        entities: PathName | None = None,
        cluster: str | None = None,
        config: PathName | None = None,
    ) -> str:
        """Build a snapshot of the graph, make it the current one, and return its name.

        `inputs` are WebBase, WARC or link-list files or folders to build from, in place of the crawl.
        `config` names a settings file in place of `yongyai.toml`.
        """
        typed = given(locals(), BuildSettings)
        refuse_shadowing()
        with errors_in_python():
            settings = Settings(typed, self.folder).get(BuildSettings)
            return build(self.folder, arguments.sources("inputs", inputs), settings, choose_console())

    def export(
        self,
        format: Literal["tsv", "parquet", "haveliwala", "jsonl", "mtx", "graphml", "matrix", "warc", "wacz"],
        output: PathName,
        *,
        graph: str | None = None,
        level: LevelName | None = None,
        top: int | None = None,
        within: Texts | None = None,
        text: bool = True,
    ) -> int:
        """Write a graph, or its `top` best-ranked nodes, for other tools. Return the number of nodes.

        `warc` and `wacz` hold its captures instead, all or those `within` some patterns, and count those.
        """
        from yongyai.work.export import export  # It loads pyarrow.

        chosen = convert(given(locals(), _Export), _Export)
        path = path_of("output", output)
        with errors_in_python():
            if within is not None and not chosen.within:
                raise UsageError("`within` is empty; leave it out to export everything")
            options = chosen.level, chosen.top, chosen.within, chosen.text
            return export(self.graph(graph), choose_console(), chosen.format, path, *options)

    def add(self, sources: Sources) -> "Addition":
        """Take other workspaces, or WARC or WebBase files or folders, into this repository for good.

        What is there already is passed over. Call `build` afterwards to get a graph.
        """
        refuse_shadowing()
        from yongyai.work.add import add

        with errors_in_python():
            return add(self.folder, arguments.sources("sources", sources), choose_console())

    def forget(self, pattern: str, *, yes: bool = False) -> "Forgotten":
        """Show what the workspace holds of a site or a URL prefix, and with `yes` remove it for good."""
        chosen = convert(given(locals(), _Forget), _Forget)
        refuse_shadowing()
        from yongyai.work.forget import forget

        console = choose_console()
        with errors_in_python():
            result = forget(self.folder, chosen.pattern, console, lambda: chosen.yes)
        if not result.done:
            console.say("Nothing was removed. Give yes=True to remove it.")
        return result

    def lift(self, pattern: str) -> None:
        """Let what was forgotten be crawled and added again."""
        chosen = convert(given(locals(), _Forget), _Forget)
        from yongyai.work.forget import lift

        with errors_in_python():
            lift(self.folder, chosen.pattern, choose_console())

    def forgotten(self) -> list[str]:
        """The sites and prefixes that are forgotten."""
        from yongyai.work.forget import forgotten

        with errors_in_python():
            return forgotten(self.folder)

    @documented(CompactSettings)
    def compact(
        self,
        *,
        keep: int | None = None,
        drop_named: bool | None = None,
        drop_history: bool | None = None,
        dry_run: bool | None = None,
    ) -> "Compaction":
        """Free old graphs, stale cache and repeated bodies."""
        typed = given(locals(), CompactSettings)
        refuse_shadowing()
        from yongyai.work.compact import compact

        with errors_in_python():
            return compact(self.folder, Settings(typed).get(CompactSettings), choose_console())

    def graph(self, name: str | None = None) -> Graph:
        """The newest snapshot, or the one called `name`, for work on whole arrays or in other libraries."""
        if not isinstance(name, str | None):
            raise UsageError(f"a snapshot's name cannot be {name!r:.60}: expected text in quotes")
        with errors_in_python():
            return self._snapshots.get(name)

    def pages(self, *, graph: str | None = None) -> Iterator[FetchedPage]:
        """Yield the page of each fetched node, with its `url`, `html` and `text`, in the order stored.

        A page without text says why in its `note`. If some pages are no longer on the disk, NotFoundError
        is raised after all the others have been given.
        """
        refuse_shadowing()
        return fetched_pages(self.graph(graph))
