"""What the pages of a site have shown about its traits and parameters, and what is therefore *idle*.

A *rule* says that a parameter is idle: with one value, as in `lang=th`, or with any, as in `&ref`. Evidence
adds up to the same whatever its order, and one refutation outweighs any support.
"""

import re
from typing import Self, TypeVar

from msgspec import Struct

from crawler.aliases.spelling import ORIGIN, Spelling, name_of

PAGES_FOR_A_PATH = 3  # That must be the same with and without a value, for it to be idle on their path.
PATHS_FOR_A_HOST = 5  # On which a rule must have held, for it to hold on all of the host.
VALUES_FOR_A_NAME = 3  # That must have made no difference, for any value to be idle.
MAX_RULES = 64

# Some pages have no translation and no second page, which says nothing of the others.
_NEVER_IDLE = re.compile(
    r"&?(?:lang(?:uage)?|lng|locale|hl)(?:=|$)|(?:&|(?!\w+=[01]$))(?:paged?|pg|(?:limit)?start|offset)(?:=|$)",
    re.I,
)

Item = TypeVar("Item", int, str)


class Evidence(Struct, omit_defaults=True):
    """Of one path or of a whole host. Each set keeps no more items than a proof needs."""

    alike: int = 0  # The traits that have made no difference to some page.
    unlike: int = 0  # Those that have.
    witnesses: dict[str, set[int]] = {}  # By rule: the pages, or for a host the paths, on which it held.
    values: dict[str, set[str]] = {}  # By rule: the parameters that it covered there.
    refuted: set[str] = set()

    def add(self, other: Self) -> None:
        self.alike |= other.alike
        self.unlike |= other.unlike
        self.refuted |= other.refuted
        if other.witnesses:
            # Shortest first, so that a name is not crowded out by its own values.
            rules = sorted({*self.witnesses, *other.witnesses}, key=lambda rule: (len(rule), rule))[
                :MAX_RULES
            ]
            self.witnesses = {rule: _some(self.witnesses, other.witnesses, rule) for rule in rules}
            self.values = {rule: _some(self.values, other.values, rule) for rule in rules}

    @property
    def proven_traits(self) -> int:
        return self.alike & ~self.unlike

    def rules_for_path(self) -> frozenset[str]:
        return frozenset(
            rule
            for rule, pages in self.witnesses.items()
            if rule not in self.refuted
            and not _NEVER_IDLE.match(rule)
            and (self._has_values(rule) if _is_name(rule) else len(pages) >= PAGES_FOR_A_PATH)
        )

    def rules_for_host(self) -> frozenset[str]:
        """A name that matters anywhere on a host may matter on any path not yet seen, whatever its value."""
        return frozenset(
            rule
            for rule, paths in self.witnesses.items()
            if len(paths) >= PATHS_FOR_A_HOST
            and name_rule(rule) not in self.refuted
            and not _NEVER_IDLE.match(rule)
            and (self._has_values(rule) or not _is_name(rule))
        )

    def _has_values(self, rule: str) -> bool:
        return len(self.values[rule]) >= VALUES_FOR_A_NAME


class Idle(Struct, omit_defaults=True):
    """What a build concludes for a host. The scheme and `www.` are idle unless a page shows otherwise."""

    traits: int = ORIGIN
    rules: frozenset[str] = frozenset()
    by_path: dict[str, frozenset[str]] = {}  # Further rules.

    @classmethod
    def of(cls, host: Evidence, by_path: dict[str, frozenset[str]]) -> Self:
        rules = host.rules_for_host()
        further = {path: own - rules for path, own in by_path.items() if not own <= rules}
        return cls((ORIGIN | host.alike) & ~host.unlike, rules, further)

    def rules_on(self, path: str) -> frozenset[str]:
        return self.rules | self.by_path[path] if path in self.by_path else self.rules

    def key(self, spelling: Spelling) -> int:
        return spelling.key(self.traits, self.rules_on(spelling.path))


def name_rule(rule: str) -> str:
    return rule if _is_name(rule) else name_of(rule)


def _is_name(rule: str) -> bool:
    return rule.startswith("&")


def _some(one: dict[str, set[Item]], other: dict[str, set[Item]], rule: str) -> set[Item]:
    return set(sorted({*one.get(rule, ()), *other.get(rule, ())})[:PATHS_FOR_A_HOST])
