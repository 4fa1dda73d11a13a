"""Which entity each page belongs to.

The owner can change only at a few places in the order of the pages, so only the pages there are looked at.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from crawler.aliases.detours import is_named_like_a_stand_in
from crawler.common import platforms, urls
from crawler.entities.entity import Entity
from crawler.entities.prefixes import BOUNDARIES, Owners, Prefix
from crawler.seeds.outcomes import best_outcome
from graphbuild.snapshot.aliases import Aliases
from graphbuild.snapshot.entities import ENTITIES_FILE, owners_of
from graphbuild.stages.groups import write_groups
from graphbuild.stages.seeds import Listing
from graphbuild.storage.columns import Strings
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle, gather
from graphbuild.tasks.job import Job


def number_entities(job: Job, ranges: int, pages: int, snapshot: Path, listing: Listing) -> tuple[int, int]:
    """The listed entities come first, in their order, and then the others by name."""
    addresses = Strings(snapshot, "urls", pages)
    entities = _completed(listing, addresses, snapshot)
    (snapshot / ENTITIES_FILE).write_bytes(msgspec.json.encode(entities))
    owners = owners_of(entities)

    sizes = gather([Bundle(job.path("nodes", index)) for index in range(ranges)], "origin_size")
    origins = pairwise([0, *np.cumsum(sizes).tolist()])
    starts = [id for first, stop in origins for id in _cuts(addresses, range(first, stop), owners)]
    found = [owners.of(addresses[id]) for id in starts]
    others = sorted({name for name in found if isinstance(name, str)})
    numbers: dict[int | str, int] = {name: number for number, name in enumerate(others, len(entities))}
    of_start = np.array([numbers.get(owner, owner) for owner in found], np.uint32)
    bounds = np.array([*starts, pages], "<u4")
    bundles.write(job.path("entity.pages"), [{"owner": np.repeat(of_start, np.diff(bounds))}])

    names = arrays.string_array([*(str(entity.prefixes[0]) for entity in entities), *others])
    own_ids = np.arange(len(names), dtype=np.uint32)  # An entity counts as one domain.
    return write_groups(job, "entity", snapshot, names, bounds, of_start, own_ids, listed=len(entities))


def _cuts(addresses: Strings, ids: range, owners: Owners) -> Iterator[int]:
    """Yield the ids at which the owner may change, among those of one origin."""
    origin, host = urls.origin(addresses[ids.start]), urls.host(addresses[ids.start])
    if platforms.platform(host):
        yield from ids
        return
    endings = "", "\x01", *BOUNDARIES, *(chr(ord(mark) + 1) for mark in BOUNDARIES)
    edges = (origin + path + ending for path in owners.paths.get(host, ()) for ending in endings)
    places = {0, *(bisect_left(ids, edge, key=addresses.__getitem__) for edge in edges)}
    yield from (ids[place] for place in sorted(places - {len(ids)}))


def _completed(listing: Listing, addresses: Strings, snapshot: Path) -> list[Entity]:
    """Give each entity the outcome of its seeds, and the prefixes to which it alone redirects."""
    entities, owners = listing.entities, owners_of(listing.entities)
    outcomes: dict[int, list[str]] = defaultdict(list)
    moves: list[tuple[int, Prefix, str]] = []
    for seed in listing.seeds:
        if (number := owners.listed(seed.url)) is not None:
            outcomes[number].append(seed.outcome)
            moves.append((number, Prefix.of(seed.url), seed.end))
    if (snapshot / "alias_nodes.bin").exists():
        aliases = Aliases(snapshot)
        for number, entity in enumerate(entities):
            for prefix in entity.prefixes:
                if (id := aliases.guess(prefix.url, aliases.node_of)) is not None:
                    moves.append((number, prefix, addresses[id]))

    claimed = {prefix for entity in entities for prefix in entity.prefixes}
    claimants: dict[Prefix, set[int]] = defaultdict(set)
    for number, source, target in moves:
        prefix = Prefix.meant_by(target)
        # A part that is gone often leads to the home page of the whole.
        is_detour = is_named_like_a_stand_in(target) or prefix.holds(source)
        if not (is_detour or prefix in claimed or owners.listed(target) == number):
            claimants[prefix].add(number)
    gained: dict[int, list[Prefix]] = defaultdict(list)
    for prefix, (number, *rivals) in claimants.items():
        gained[number] += [] if rivals else [prefix]
    return [
        Entity(each.name, each.prefixes + gained[n], each.tags, best_outcome(outcomes[n]) or each.outcome)
        for n, each in enumerate(entities)
    ]
