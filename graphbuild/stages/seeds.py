"""What was listed: the seeds, which are nodes whether or not they gave a page, and the entities."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from crawler.common import urls
from crawler.common.patterns import Pattern, any_covers
from crawler.entities import table
from crawler.entities.entity import Entity
from crawler.journal import Journal
from crawler.parse.sitemap import is_named_like_one
from crawler.seeds.outcomes import Seed
from graphbuild.snapshot.manifest import Damaged
from graphbuild.stages.read import ScannedTable
from graphbuild.stages.scan import TableBuilder
from graphbuild.tasks import bundles
from graphbuild.tasks.job import Job


class Listing(msgspec.Struct):
    seeds: list[Seed]
    entities: list[Entity]
    rejected: list[Damaged] = []  # The rows of the entities' table that have no URL.


def read_listing(
    workspace: Path, file: str | None, journals: Sequence[Journal], until: int, forgotten: list[Pattern]
) -> Listing:
    """The entities are those of the `file`, or else of the workspace's table, or else the seeds."""
    seeds = {seed.url: seed for journal in journals for seed in journal.seeds_at(until)}
    kept = [seed for seed in seeds.values() if not any_covers(forgotten, seed.url)]
    tables = [folder / table.FILE for folder in (workspace, *(journal.workspace for journal in journals))]
    if (path := Path(file) if file else next(filter(Path.exists, tables), None)) is None:
        return Listing(kept, table.entities_of(seed.url for seed in kept))
    entities, rejected = table.read_entities(path)
    lines = (f"line {line} has no usable URL, and is left out ({text[:80]!r})" for _, line, text in rejected)
    return Listing(kept, entities, [Damaged(path.name, None, reason) for reason in lines])


def seed_tables(job: Job, seeds: list[Seed]) -> list[ScannedTable]:
    rows = TableBuilder()
    for seed in seeds:
        if not is_named_like_one(seed.url):
            # One that was typed bare may have answered only under another spelling.
            rows.add_seed(seed.end if urls.host(seed.end) == urls.host(seed.url) else seed.url)
    if not rows.weight:
        return []
    bundles.write(job.path("seeds"), [rows.arrays()])
    return [ScannedTable(job.path("seeds"), np.zeros(1, np.uint32), rows.weight)]
