"""What became of a seed, as the journal and the snapshots keep it."""

from collections.abc import Iterable

import msgspec

from crawler.common.patterns import Pattern

_REACHED = "fetched", "dead end"
_BEST_FIRST = *_REACHED, "queued"


class Seed(msgspec.Struct, frozen=True, gc=False):
    url: str
    end: str  # Of its redirects.
    outcome: str  # As `status` words it.


def best_outcome(outcomes: Iterable[str]) -> str | None:
    """A site has been reached if any of its seeds has.

    >>> best_outcome(["failed: HTTP 404", "fetched"]), best_outcome([])
    ('fetched', None)
    """
    return min(outcomes, key=lambda text: [not text.startswith(each) for each in _BEST_FIRST], default=None)


def is_reached(outcome: str) -> bool:
    return outcome.startswith(_REACHED)


def without_covered(seeds: Iterable[Seed], pattern: Pattern) -> list[Seed]:
    kept = (seed for seed in seeds if not pattern.covers(seed.url))
    return [Seed(seed.url, seed.url, seed.outcome) if pattern.covers(seed.end) else seed for seed in kept]
