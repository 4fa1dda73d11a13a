"""Taking sites' files and forgotten URLs out of the database, while no crawl runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crawler.common import urls
from crawler.common.errors import YongyaiError
from crawler.common.patterns import Pattern
from crawler.frontier import database
from crawler.frontier.queues import Entry, Queues
from crawler.frontier.sites import Sites

_BY_URL_ID = "answers", "visits", "misses", "changes", "dossiers", "parents"


def disown_files(workspace: Path, names: list[str]) -> None:
    """Call this before some sites' files are written anew. The next recovery reads them from the start."""
    if names and database.path_in(workspace).exists():
        with _changing(workspace) as (_, sites, queues):
            queues.forget_answers([sites.named(name) for name in names])
            for name in names:
                sites.forget_file(sites.named(name))


def erase(workspace: Path, pattern: Pattern) -> None:
    """Leave no byte of what a pattern covers, but the URLs that other pages link to."""
    if not database.path_in(workspace).exists():
        return
    with _changing(workspace) as (db, _, queues):
        db.create_function("is_covered", 1, pattern.covers)
        db.execute(
            "CREATE TEMP TABLE covered AS SELECT id FROM urls WHERE instr(url, ?) AND is_covered(url)",
            (pattern.host,),
        )
        # The URLs that are known only as their links are their content too.
        own = "id IN covered AND parent IS NULL OR parent IN covered AND (id IN covered OR status IS NULL)"
        db.execute(f"CREATE TEMP TABLE erased AS SELECT id FROM urls WHERE {own}")
        for row in db.execute("SELECT * FROM urls WHERE id IN erased").fetchall():
            queues.remove(Entry(*row))
        db.execute("UPDATE urls SET parent = NULL WHERE parent IN erased")
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table in _BY_URL_ID:
                db.execute(f"DELETE FROM {table} WHERE id IN erased OR id IN covered")
        db.create_function("is_touched", 1, lambda origin: pattern.touches(urls.host(f"{origin}/")))
        db.execute("DELETE FROM robots WHERE is_touched(origin)")
        db.execute("DELETE FROM evidence WHERE is_touched('http://' || host)")
    vacuum(workspace)


def vacuum(workspace: Path) -> None:
    """Write the database anew, without its free pages and its log, where deleted rows linger."""
    with database.worded_errors(workspace), closing(database.open_for_crawl(workspace)) as db:
        db.execute("VACUUM")
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise YongyaiError(
                f"a program is reading {database.path_in(workspace)}; close it, and run the same command"
            )


@contextmanager
def _changing(workspace: Path) -> Iterator[tuple[sqlite3.Connection, Sites, Queues]]:
    with database.worded_errors(workspace), closing(database.open_for_crawl(workspace)) as db:
        sites = Sites(db)
        queues = Queues(db, sites, exact_depths=False)
        yield db, sites, queues
        sites.save()
        queues.save()
        db.commit()
