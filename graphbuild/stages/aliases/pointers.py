"""Redirects and wrappers, and the *stand-ins* that many redirects lead to: a login form, or the home page."""

from functools import partial

import numpy as np

from graphbuild.stages.aliases.classes import Classes, pairs_of
from graphbuild.stages.number import Numbering
from graphbuild.stages.origins import are_real
from graphbuild.stages.pointers import POINTER
from graphbuild.storage.columns import AliasReason, Array
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

# So many different pages of one host that lead to one page make it a stand-in.
MANY = 10
MANY_IF_DOUBTFUL = 4  # By temporary redirects, or to a home page.


def collect(job: Job, runner: Runner, numbering: Numbering) -> tuple[Array, Array]:
    """Return the redirects and wrappers, and the canonical links, between addresses and in their order."""
    shards = [numbering] * numbering.shards
    runner.run("Following redirects", partial(_collect, job), shards)
    found = np.concatenate(
        [Bundle(job.path("pointers", n))["pointers"].view(POINTER) for n in range(len(shards))]
    )
    # An address has one pointer. That of a wrapper comes before whatever the wrapper has answered.
    found = found[np.lexsort((found["reason"] != AliasReason.WRAPPER, found["from"]))]
    found = found[arrays.run_starts(found["from"])]
    is_claim = found["reason"] == AliasReason.CANONICAL
    return found[~is_claim], found[is_claim]


def followed(leads: Array, classes: Classes) -> Array:
    """Return a pair for each redirect or wrapper, but for those that lead to a stand-in."""
    counted = leads[leads["counts"]]
    is_doubtful = (counted["reason"] == AliasReason.TEMPORARY_REDIRECT) | counted["to_home"]
    is_cut = leads["to_stand_in"].copy()
    is_cut[leads["counts"]] |= is_one_of_many(counted, classes.of_addresses(counted["to"]), is_doubtful)
    kept = leads[~is_cut]
    return pairs_of(kept["from"], kept["to"], kept["reason"])


def is_one_of_many(pointers: Array, targets: Array, is_doubtful: Array) -> Array:
    """Tell for each pointer whether many pages of its host point to its target."""
    groups = pointers["host"] ^ targets  # As good a digest as the host's.
    _, one_a_page = np.unique(groups ^ pointers["place"], return_index=True)
    distinct, sizes = np.unique(groups[one_a_page], return_counts=True)
    many: Array = sizes[distinct.searchsorted(groups)] >= np.where(is_doubtful, MANY_IF_DOUBTFUL, MANY)
    return many


def _collect(job: Job, shard: int, numbering: Numbering) -> None:
    pointers = Bundle(job.path("links", shard))["pointers"].view(POINTER)
    if len(pointers):
        addresses, _, newest = numbering.of_shard(job, shard)
        pointers = pointers[newest[pointers["capture"]] | (pointers["reason"] == AliasReason.WRAPPER)]
        pointers["from"], pointers["to"] = addresses[pointers["from"]], addresses[pointers["to"]]
    bundles.write(job.path("pointers", shard), [{"pointers": pointers[are_real(job, pointers["to"])]}])
