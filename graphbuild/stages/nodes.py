"""What the snapshot knows of each node: its URL and its capture."""

from bisect import bisect_right
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.recfunctions import require_fields

from crawler.common import urls
from crawler.common.domains import domain
from graphbuild.stages.number import Numbering, merge_captures
from graphbuild.storage.columns import (
    ATTEMPT,
    ATTEMPTS_FILE,
    CAPTURE,
    CONFIRMED_FILE,
    FACTS,
    FACTS_FILE,
    SCORED_CAPTURE,
    TOPIC_FILE,
    UNLINKED_FILE,
    Array,
    look_up,
)
from graphbuild.tasks import arrays, bundles, parts
from graphbuild.tasks.bundles import Bundle, gather, gather_strings
from graphbuild.tasks.job import Job, Runner

FILES = (
    "urls.bin",
    "urls.idx",
    "captured.bin",
    "captures.bin",
    "titles.bin",
    "titles.idx",
    CONFIRMED_FILE,
    FACTS_FILE,
)


class Described(NamedTuple):
    fetched: int
    merged: int


def describe_nodes(job: Job, runner: Runner, numbering: Numbering, snapshot: Path) -> Described:
    """Write FILES, and for later stages each node's `domains` number and the `origins` in URL order."""
    ranges = len(numbering.first_node)
    counts = runner.run("Describing nodes", partial(_describe_range, job), [numbering] * ranges)
    paths = [job.path("nodes", index) for index in range(ranges)]
    fetched, merged, *optional = map(sum, zip(*counts, strict=True))
    files = [*FILES, *compress((TOPIC_FILE, ATTEMPTS_FILE, UNLINKED_FILE), optional)]
    runner.run("Writing nodes", partial(parts.join, paths, snapshot), files)

    described = [Bundle(path) for path in paths]
    sizes = gather(described, "origin_size")
    _, domains = arrays.distinct(gather_strings(described, "domain"))
    bundles.write(job.path("domains"), [{"domain": np.repeat(domains, sizes)}])
    order = pc.sort_indices(gather_strings(described, "origin")).to_numpy()
    bundles.write(job.path("origins"), [{"stop": np.cumsum(sizes)[order], "size": sizes[order]}])
    return Described(fetched, merged)


def _describe_range(job: Job, index: int, numbering: Numbering) -> tuple[int, ...]:
    """Count the fetched, the merged, and each optional file's rows. A node belongs to its first range."""
    keys, first = Bundle(job.path("range", index)).strings("keys"), numbering.first_node[index]
    ids = Bundle(job.path("ids"))["ids"][first : first + len(keys) + 1]
    # This range writes the nodes that got an id, but not a first one that began in the range before.
    owned = np.diff(ids) > 0
    owned[:1] &= not numbering.continues[index]

    nodes, captures, titles = _captures(job, index, numbering, first + len(keys) - 1)
    kept = owned[nodes]
    began_before = (nodes == 0) & numbering.continues[index]
    stray = ~kept & ~began_before
    if (path := job.path("taken_over")).exists():
        provisional, from_aliases = nodes + np.uint32(first), Bundle(path)
        stray &= ~look_up(Bundle(job.path("chains"))["from"], provisional)[0]
        has_aliases, rows = look_up(from_aliases["node"], provisional)
        for field in "merged", "seed":
            captures[field][has_aliases] = from_aliases[field][rows]
    unlinked = _list_unlinked(keys.take(nodes[stray]), captures[stray])
    captures = captures[kept]
    captures["merged"][captures["merged"] == 1] = 0
    retried = captures["last_status"] != captures["status"]
    retried |= captures["last_date"] != captures["date"]
    attempts = np.empty(retried.sum(), ATTEMPT)
    attempts["id"] = ids[nodes[kept]][retried]
    attempts["date"], attempts["status"] = captures["last_date"][retried], captures["last_status"][retried]
    part = {
        **_spell(keys.filter(owned)),
        **parts.strings("titles", titles.filter(kept)),
        "captured.bin": ids[nodes[kept]],
        "captures.bin": require_fields(captures, CAPTURE),
        CONFIRMED_FILE: captures["confirmed"].copy(),
        FACTS_FILE: require_fields(captures, FACTS),
        TOPIC_FILE: captures["topic"].copy(),
        ATTEMPTS_FILE: attempts,
        UNLINKED_FILE: np.frombuffer(unlinked, np.uint8),
    }
    bundles.write(job.path("nodes", index), [part])
    scored = np.isfinite(captures["topic"])
    sums = captures["fetched"].sum(), captures["merged"].sum(), scored.sum(), len(attempts), len(unlinked)
    return tuple(map(int, sums))


def _list_unlinked(keys: pa.Array, captures: Array) -> bytes:
    """The answers of URLs that are no node or alias: a deleted page usually loses its links too."""
    rows = zip(keys.to_pylist(), captures[["last_date", "last_status"]].tolist(), strict=True)
    return "".join(f"{urls.from_sort_key(key)}\t{date}\t{status}\n" for key, (date, status) in rows).encode()


def _captures(job: Job, index: int, numbering: Numbering, last_node: int) -> tuple[Array, Array, pa.Array]:
    """A range's captures by its own node numbers, with what later ranges hold of its last node."""
    own = Bundle(job.path("range", index))
    nodes, captures, titles = [own["node"]], [own.captures], [own.strings("titles")]
    # A range within one node owns nothing, so it need not look ahead.
    within = numbering.continues[index] and last_node == numbering.first_node[index]
    for later in range(index + 1, 0 if within else bisect_right(numbering.first_node, last_node)):
        rest = Bundle(job.path("range", later))
        if 0 in rest["node"][:1]:
            nodes.append(np.array([last_node - numbering.first_node[index]], np.uint32))
            captures.append(rest.captures[:1])
            titles.append(rest.strings("titles")[:1])
    return merge_captures(
        np.concatenate(nodes), np.concatenate(captures, dtype=SCORED_CAPTURE), pa.concat_arrays(titles)
    )


def spell_urls(keys: pa.Array) -> tuple[pa.Array, list[str], Array]:
    """Turn sort keys back into URLs, running Python once for each origin. Give those too, and their sizes."""
    halves = pc.split_pattern(keys, "/", max_splits=1)
    origin_keys, paths = pc.list_element(halves, 0), pc.list_element(halves, 1)
    starts = arrays.string_run_starts(origin_keys)
    roots = [urls.from_sort_key(f"{key}/") for key in origin_keys.take(starts).to_pylist()]
    prefixes = arrays.string_array(roots).take(arrays.run_numbers(starts, len(keys)))
    spelled = pc.binary_join_element_wise(prefixes, paths, pa.scalar("", paths.type))
    return spelled, roots, np.diff(starts, append=len(keys))


def _spell(keys: pa.Array) -> bundles.Arrays:
    spelled, roots, sizes = spell_urls(keys)
    hosts = list(map(urls.host, roots))
    return {
        **parts.strings("urls", spelled),
        "origin": arrays.string_array(roots),
        "origin_size": sizes,
        "host": arrays.string_array(hosts),
        "domain": arrays.string_array(list(map(domain, hosts))),
    }
