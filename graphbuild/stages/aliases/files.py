"""The alias table as a snapshot keeps it: by id, and only for the classes that became nodes."""

from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from crawler.aliases.evidence import Idle
from graphbuild.stages.nodes import spell_urls
from graphbuild.stages.number import Numbering
from graphbuild.storage.columns import IDLE_FILE, Array, map_column
from graphbuild.tasks import arrays, bundles, parts
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

FILES = "aliases.bin", "aliases.idx", "alias_nodes.bin", "alias_reasons.bin"
SPELLING_FILES = "spelling_keys.bin", "spelling_nodes.bin"


def write_aliases(
    job: Job, runner: Runner, numbering: Numbering, idle: dict[str, Idle], buckets: int, snapshot: Path
) -> int:
    """Return how many there are."""
    runner.run("Writing aliases", partial(_of_range, job), numbering.first_node)
    runner.run("Writing aliases", partial(_of_bucket, job), range(buckets))
    for kind, count, files in (
        ("aliases", len(numbering.first_node), FILES),
        ("keyed", buckets, SPELLING_FILES),
    ):
        paths = [job.path(kind, index) for index in range(count)]
        runner.run("Writing aliases", partial(parts.join, paths, snapshot), files)
    nodes = map_column(snapshot / "alias_nodes.bin", "<u4")
    np.argsort(nodes, kind="stable").astype("<u4").tofile(snapshot / "alias_order.bin")
    (snapshot / IDLE_FILE).write_bytes(msgspec.json.encode(idle, order="deterministic"))
    return len(nodes)


def _of_range(job: Job, index: int, first: int) -> None:
    keys, table = Bundle(job.path("range", index)).strings("keys"), Bundle(job.path("chains"))
    own = slice(*table["from"].searchsorted(np.array([first, first + len(keys)], np.uint32)))
    is_used, ids = _ids(job, table["node"][own])
    part = {
        **parts.strings("aliases", spell_urls(keys.take(table["from"][own][is_used] - first))[0]),
        "alias_nodes.bin": ids,
        "alias_reasons.bin": table["reason"][own][is_used],
    }
    bundles.write(job.path("aliases", index), [part])


def _of_bucket(job: Job, index: int, _: int) -> None:
    spelled, table = Bundle(job.path("spelled", index)), Bundle(job.path("chains"))
    is_used, ids = _ids(job, arrays.replaced(spelled["leader"], table["from"], table["node"]))
    bundles.write(
        job.path("keyed", index), [dict(zip(SPELLING_FILES, (spelled["key"][is_used], ids), strict=True))]
    )


def _ids(job: Job, provisional: Array) -> tuple[Array, Array]:
    """Which of some provisional nodes have an id, and those ids."""
    ids = Bundle(job.path("ids"))["ids"]
    is_used = ids[1:][provisional] > ids[provisional]
    return is_used, ids[provisional[is_used]]
