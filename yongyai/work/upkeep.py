"""What `forget`, `add` and `compact` share: a workspace to themselves, with its database up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from api.workspace.plan import Plan
from crawler.common.errors import NotFoundError
from crawler.common.files import DRAFT
from crawler.crawl import Crawl
from crawler.frontier import database
from crawler.storage import repository
from graphbuild.snapshot import catalogue
from yongyai.work.console import Console
from yongyai.work.stopping import OnStop, run_stoppable


def check_exists(workspace: Path) -> None:
    if not any((workspace / name).is_dir() for name in ("repository", catalogue.GRAPHS)):
        raise NotFoundError(f"{workspace} has no crawl and no graph; name another workspace with -d")


@contextmanager
def alone_in(workspace: Path) -> Iterator[Path]:
    """Keep crawls and builds out, and give a scratch folder."""
    repository.check_format(workspace)
    with repository.locked(workspace), catalogue.building(workspace) as scratch:
        for leftover in (*workspace.glob(f".*{DRAFT}"), *(workspace / "repository").rglob(f".*{DRAFT}")):
            leftover.unlink()
        yield scratch


def catch_up(workspace: Path, console: Console, *, even_without_database: bool = False) -> None:
    """Have the database take in all of the repository. The caller is alone in the workspace."""
    if not (even_without_database or database.path_in(workspace).exists()):
        return
    settings = replace(Plan.of(workspace, {}, lambda heading, flags: None).crawl, proxy="none", refresh=False)

    async def run(on_stop: OnStop) -> bool:
        async with Crawl(workspace, settings, for_upkeep=True) as crawl:
            on_stop(crawl.stop)
            return await crawl.catch_up()

    with console.status_line() as show:
        show("Bringing the database up to date")
        if not run_stoppable(run):
            raise KeyboardInterrupt
