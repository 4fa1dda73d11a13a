"""What the snapshot knows of each node: its URL and its capture, and the way from a URL back to its id."""

import errno
import hashlib
import os
from bisect import bisect_right
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from berkeleydb import db

from crawler import urls
from crawler.domains import domain
from graphbuild.columns import CAPTURE, Array, Strings
from graphbuild.stages import arrays, bundles, parts
from graphbuild.stages.bundles import Bundle, gather, gather_strings
from graphbuild.stages.job import Job, Runner
from graphbuild.stages.number import Numbering, merge_captures

FILES = ("urls.bin", "urls.idx", "captured.bin", "captures.bin", "titles.bin", "titles.idx")
_FILE_ID_OFFSET, _FILE_ID_BYTES = 52, 20  # In the first page of a Berkeley DB file.


class Described(NamedTuple):
    fetched: int
    merged: int
    hosts: int


def describe_nodes(job: Job, runner: Runner, numbering: Numbering, snapshot: Path) -> Described:
    """Write FILES, and for later stages each node's `domains` number and the `origins` in URL order."""
    ranges = len(numbering.first_node)
    counts = runner.run("Describing nodes", partial(_describe_range, job), [numbering] * ranges)
    paths = [job.path("nodes", index) for index in range(ranges)]
    runner.run("Writing nodes", partial(parts.join, paths, snapshot), FILES)

    described = [Bundle(path) for path in paths]
    sizes = gather(described, "origin_size")
    _, domains = arrays.distinct(gather_strings(described, "domain"))
    bundles.write(job.path("domains"), [{"domain": np.repeat(domains, sizes)}])
    order = pc.sort_indices(gather_strings(described, "origin")).to_numpy()
    bundles.write(job.path("origins"), [{"stop": np.cumsum(sizes)[order], "size": sizes[order]}])
    fetched, merged = map(sum, zip(*counts, strict=True))
    return Described(fetched, merged, len(gather_strings(described, "host").unique()))


def write_url_database(job: Job, snapshot: Path, nodes: int) -> None:
    """Load urls.db in key order, which is quickest and fills its pages: origin by origin, each by id."""
    column, origins = Strings(snapshot, "urls", nodes), Bundle(job.path("origins"))
    data, offsets = column.data, column.offsets
    with bundles.replacing(snapshot / "urls.db") as draft:
        try:
            database = db.DB()
            database.set_pagesize(8192)
            database.open(str(draft), dbtype=db.DB_BTREE, flags=db.DB_CREATE, mode=0o666)
            for stop, size in zip(origins["stop"].data, origins["size"].data, strict=True):
                for id, (start, end) in enumerate(pairwise(offsets[stop - size : stop + 1]), stop - size):
                    database[data[start:end]] = id.to_bytes(4, "little")
            database.close()
        except db.DBError as error:
            code = error.args[0] if error.args[0] in errno.errorcode else errno.EIO
            raise OSError(code, os.strerror(code), str(draft)) from error
        # The library makes this id from the clock. Made from the content, equal graphs have equal files.
        with draft.open("r+b") as file:
            file.seek(_FILE_ID_OFFSET)
            file.write(hashlib.sha256(data).digest()[:_FILE_ID_BYTES])


def _describe_range(job: Job, index: int, numbering: Numbering) -> tuple[int, int]:
    """A node that runs on through several ranges belongs to the first."""
    keys, first = Bundle(job.path("range", index)).strings("keys"), numbering.first_node[index]
    ids = Bundle(job.path("ids"))["ids"][first : first + len(keys) + 1]
    owned = np.diff(ids) > 0
    owned[:1] &= not numbering.continues[index]

    nodes, captures, titles = _captures(job, index, numbering, first + len(keys) - 1)
    kept = owned[nodes]
    captures = captures[kept]
    captures["merged"][captures["merged"] == 1] = 0
    part = {
        **_spell(keys.filter(owned)),
        **parts.strings("titles", titles.filter(kept)),
        "captured.bin": ids[nodes[kept]],
        "captures.bin": captures,
    }
    bundles.write(job.path("nodes", index), [part])
    return int(captures["fetched"].sum()), int(captures["merged"].sum())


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
        np.concatenate(nodes), np.concatenate(captures, dtype=CAPTURE), pa.concat_arrays(titles)
    )


def _spell(keys: pa.Array) -> bundles.Arrays:
    """Turn sort keys back into URLs, running Python only once for each origin."""
    halves = pc.split_pattern(keys, "/", max_splits=1)
    origin_keys, paths = pc.list_element(halves, 0), pc.list_element(halves, 1)
    starts = arrays.string_run_starts(origin_keys)
    roots = [urls.from_sort_key(f"{key}/") for key in origin_keys.take(starts).to_pylist()]
    hosts = list(map(urls.host, roots))
    origins = arrays.string_array(roots)
    prefixes = origins.take(arrays.run_numbers(starts, len(keys)))
    return {
        **parts.strings("urls", pc.binary_join_element_wise(prefixes, paths, pa.scalar("", paths.type))),
        "origin": origins,
        "origin_size": np.diff(starts, append=len(keys)),
        "host": arrays.string_array(hosts),
        "domain": arrays.string_array(list(map(domain, hosts))),
    }
