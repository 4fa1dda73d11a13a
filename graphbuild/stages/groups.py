"""Which host and which domain each page belongs to, and what each of them holds."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphbuild.storage.columns import CAPTURE, GROUP, PAGE_RANGE, Array, map_column
from graphbuild.tasks import arrays, bundles, parts
from graphbuild.tasks.bundles import Bundle, gather, gather_strings
from graphbuild.tasks.job import Job

FILES = ("urls.bin", "urls.idx", "groups.bin", "ranges.bin", "ranges.idx", "runs.bin", "owners.bin")


def number_groups(job: Job, ranges: int, snapshot: Path, _index: int, level: str) -> tuple[int, int]:
    """Write a level's part of FILES, and return how many groups there are and how many are fetched.

    This works on origins, whose pages lie together, so it holds no page but the fetched ones' ids.
    """
    origins = [Bundle(job.path("nodes", index)) for index in range(ranges)]
    sizes = gather(origins, "origin_size")
    names, of_origin = _number(gather_strings(origins, level))
    bounds = np.append(0, np.cumsum(sizes)).astype("<u4")
    domains = np.zeros(len(names), np.uint32)
    domains[of_origin] = _number(gather_strings(origins, "domain"))[1]
    if level == "host":
        bundles.write(job.path("host.pages"), [{"owner": np.repeat(of_origin, sizes)}])
    return write_groups(job, level, snapshot, names, bounds, of_origin, domains)


def write_groups(
    job: Job,
    level: str,
    snapshot: Path,
    names: pa.Array,
    bounds: Array,
    of_stretch: Array,
    domains: Array,
    listed: int | None = None,
) -> tuple[int, int]:
    """The pages between two `bounds` have one owner. If the first groups are `listed`, they are seeds."""
    starts = arrays.run_starts(of_stretch)
    owners, runs = of_stretch[starts], np.append(bounds[starts], bounds[-1:])
    captured = map_column(snapshot / "captured.bin", "<u4")
    captures = map_column(snapshot / "captures.bin", CAPTURE)

    def count(pages_before_runs: Array) -> Array:
        return np.bincount(owners, np.diff(pages_before_runs), len(names))

    groups = np.zeros(len(names), GROUP)
    groups["pages"] = count(runs)
    groups["fetched"] = count(captured[captures["fetched"]].searchsorted(runs))
    groups["seeds"] = count(captured[captures["seed"]].searchsorted(runs))
    if listed is not None:
        groups["seeds"][:listed], groups["seeds"][listed:] = np.maximum(groups["seeds"][:listed], 1), 0
    groups["domain"] = domains

    order = np.argsort(owners, kind="stable")
    page_ranges = np.empty(len(order), PAGE_RANGE)
    page_ranges["first"], page_ranges["stop"] = runs[order], runs[order + 1]
    part = {
        **parts.strings("urls", names),
        **parts.lists("ranges", page_ranges, np.bincount(owners, minlength=len(names))),
        "groups.bin": groups,
        "runs.bin": runs,
        "owners.bin": owners,
    }
    bundles.write(job.path(f"{level}.groups"), [part])
    bundles.write(job.path(f"{level}.domains"), [{"domain": groups["domain"].copy()}])
    return len(names), int(np.count_nonzero(groups["fetched"]))


def _number(names: pa.Array) -> tuple[pa.Array, Array]:
    """The distinct names in the order of their reversed labels, and each row's place among them."""
    names, rows = arrays.distinct(names)
    order = pc.sort_indices(arrays.reversed_labels(names, "\0"))
    return names.take(order), arrays.inverse(order.to_numpy())[rows]
