"""The origins among the addresses, and which of them are mere slips, such as `http://www.office`."""

from collections import Counter
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crawler.aliases.spelling import spell
from crawler.common import urls
from crawler.common.domains import could_exist
from graphbuild.stages.number import Numbering
from graphbuild.storage.columns import LISTED, Array
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner


class Origin(NamedTuple):
    """The part of an origin that lies in one range."""

    root: str
    host: str  # As in a `Spelling`.
    first: int  # Of its nodes, counted within the range.
    stop: int
    is_real: bool  # Its name could exist, or it has answered, or a seed or a link list names it.


def survey(job: Job, runner: Runner, numbering: Numbering, *, all_are_real: bool) -> list[list[Origin]]:
    """Return each range's origins, and write which provisional nodes are on none that is real."""
    by_range = runner.run("Checking hosts", partial(_origins, job), numbering.first_node)
    real = {origin.host for origins in by_range for origin in origins if origin.is_real or all_are_real}
    spans = [
        (first + origin.first, first + origin.stop)
        for first, origins in zip(numbering.first_node, by_range, strict=True)
        for origin in origins
        if origin.host not in real
    ]
    firsts, stops = np.array(spans, np.uint32).reshape(-1, 2).T
    bundles.write(job.path("unreal"), [{"first": firsts.copy(), "stop": stops.copy()}])
    return by_range


def are_real(job: Job, nodes: Array) -> Array:
    spans = Bundle(job.path("unreal"))
    real: Array = spans["first"].searchsorted(nodes, "right") == spans["stop"].searchsorted(nodes, "right")
    return real


def hosts_of_several_origins(by_range: list[list[Origin]]) -> set[str]:
    hosts = {origin.root: origin.host for origins in by_range for origin in origins}
    return {host for host, count in Counter(hosts.values()).items() if count > 1}


def _origins(job: Job, index: int, _first: int) -> list[Origin]:
    own = Bundle(job.path("range", index))
    keys = arrays.before(own.strings("keys"), "/")
    starts = arrays.string_run_starts(keys)
    bounds = np.append(starts, len(keys))
    statuses = own.captures["status"]
    # A proxy gives an error of its own for a name that does not exist.
    answers = np.diff(
        own["node"][(statuses < 400) | (statuses == LISTED) | own.captures["seed"]].searchsorted(bounds)
    )
    roots = [urls.from_sort_key(f"{key}/") for key in keys.take(starts).to_pylist()]
    return [
        Origin(root, spell(root).host, first, stop, answered > 0 or could_exist(urls.host(root)))
        for root, (first, stop), answered in zip(
            roots, pairwise(bounds.tolist()), answers.tolist(), strict=True
        )
    ]
