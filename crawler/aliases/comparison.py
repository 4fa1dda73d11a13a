"""Comparing the answers of addresses that have one stem: which are one page, and what that shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from crawler.aliases.evidence import Evidence, name_rule
from crawler.aliases.spelling import INDEXES, ORIGIN, Spelling, digest, name_of, without_idle

NOTHING, MISSING = 0, 1  # In place of a content: an answer that shows no page, and an error such as 404.
SAME_TIME_S = 24 * 3600  # Captures that lie further apart may differ only because the page has changed.
MIN_MENU = 12  # Links. A page with fewer may be a splash page, even if it has its site's title and footer.

_MAX_SPELLINGS = 32  # Of one query, that are compared in pairs.
_MAX_TRIED = 16  # Rules. Each takes a pass over the samples.

Query = tuple[str, ...]
Contents = dict[Query, set[int]]


class Fingerprint(NamedTuple):
    """Digests of what a page shows, without its counters. Each is 0 if there is nothing to go by."""

    content: int = NOTHING  # Its title, text, pictures and links, but for the links' echoes of its query.
    exact: int = 0  # The same with those, since what looks like an echo may be a link that is always there.
    text: int = 0  # The same without the links, if it has any text outside them.
    passage: int = 0  # Its title and its longest piece of text, which changing sidebars leave alone.
    links: int = 0  # How many.
    has_words: bool = False  # It has a title, or text outside its links.
    is_thin: bool = False  # Its longest piece of text is short enough to be a mere label.


class Sample(NamedTuple):
    spelling: Spelling
    fingerprint: Fingerprint
    date: int


class Comparison(NamedTuple):
    same: list[tuple[int, int]]  # Pairs of samples, by their positions, that are one page.
    on_path: Evidence
    on_host: Evidence


def compare(samples: Sequence[Sample], assumed: Iterable[str] = ()) -> Comparison:
    """Take time linear in the samples. The `assumed` rules are tested too, even without support here."""
    found = Comparison([], Evidence(), Evidence())
    samples = _with_one_content_a_page(samples)
    by_query: dict[Query, list[int]] = defaultdict(list)
    contents: Contents = defaultdict(set)
    for position, (spelling, fingerprint, _) in enumerate(samples):
        by_query[spelling.parameters].append(position)
        if fingerprint.content:
            contents[spelling.parameters].add(fingerprint.content)
    for positions in by_query.values():
        for pair in combinations(positions[:_MAX_SPELLINGS], 2):
            _compare_traits(samples, pair, found)

    telling = _telling_names(contents)
    support = Evidence()
    for first, *others in _twins(samples, telling):
        found.same.extend((other, first) for other in others)
        _note_support(samples[first], [samples[other] for other in others], support)
    held, refuted = _try_rules(contents, support, assumed, telling)
    values = {rule: support.values[rule] for rule in held}
    path = {digest(samples[0].spelling.path)}
    found.on_path.add(
        Evidence(witnesses={rule: support.witnesses[rule] for rule in held}, values=values, refuted=refuted)
    )
    names = telling | set(map(name_rule, refuted))
    found.on_host.add(Evidence(witnesses=dict.fromkeys(held, path), values=values, refuted=names))
    return found


def shows_same_passage(one: Fingerprint, other: Fingerprint) -> bool:
    """A splash page may share its title and its footer with the site, but has far fewer links."""
    links_are_near = 4 * abs(one.links - other.links) <= max(one.links, other.links)
    return one.passage != 0 and one.passage == other.passage and links_are_near


def _with_one_content_a_page(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Give the samples that are exactly alike the content of the one that has the fewest parameters."""
    contents: dict[int, int] = {}
    for sample in sorted(samples, key=lambda sample: len(sample.spelling.parameters)):
        contents.setdefault(sample.fingerprint.exact, sample.fingerprint.content)
    return [
        Sample(spelling, own._replace(content=contents[own.exact]) if own.exact else own, date)
        for spelling, own, date in samples
    ]


def _compare_traits(samples: Sequence[Sample], pair: tuple[int, int], found: Comparison) -> None:
    one, other = (samples[position] for position in pair)
    differing = one.spelling.traits ^ other.spelling.traits
    in_path = differing & ~ORIGIN
    contents = {one.fingerprint.content, other.fingerprint.content}
    if len(contents) == 1:
        # Two lists of the same links need not be one page, unless they have one path.
        alike = min(contents) > MISSING and (one.fingerprint.has_words or not in_path)
    else:
        may_be_splash = differing & INDEXES and min(one.fingerprint.links, other.fingerprint.links) < MIN_MENU
        is_enough = not (one.fingerprint.is_thin or may_be_splash)
        alike = is_enough and shows_same_passage(one.fingerprint, other.fingerprint)
    if alike:
        found.same.append(pair)
        found.on_host.alike |= differing
    elif len(contents) == 2 and NOTHING not in contents and abs(one.date - other.date) <= SAME_TIME_S:
        found.on_host.unlike |= in_path or differing
    elif not in_path and MISSING not in contents:
        found.same.append(pair)  # Nothing speaks against it.


def _telling_names(contents: Contents) -> set[str]:
    """Return the names of the parameters that alone tell two pages apart."""
    telling: set[str] = set()
    first_with: dict[tuple[str, Query], set[int]] = {}
    for query, shown in contents.items():
        for name in set(map(name_of, query)) - telling:
            rest = without_idle(query, (name,))
            if shown.isdisjoint(first_with.setdefault((name, rest), contents.get(rest) or shown)):
                telling.add(name)
    return telling


def _twins(samples: Sequence[Sample], telling: set[str]) -> Iterator[list[int]]:
    """Yield the groups of samples that are one page by their content."""
    by_content: dict[int, list[int]] = defaultdict(list)
    for position, sample in enumerate(samples):
        if sample.fingerprint.has_words:
            by_content[sample.fingerprint.content].append(position)
    for positions in by_content.values():
        if len(positions) == 1:
            continue
        # Where `id` matters, `id=998` and `id=999` are two missing articles. But `page=1` is the default.
        values: dict[str, set[str]] = defaultdict(set)
        for position in positions:
            for parameter in samples[position].spelling.parameters:
                values[name_of(parameter)].add(parameter)
        parting = {name for name in telling & values.keys() if len(values[name]) > 1}
        groups: dict[Query, list[int]] = defaultdict(list)
        for position in positions:
            parameters = samples[position].spelling.parameters
            groups[tuple(each for each in parameters if name_of(each) in parting)].append(position)
        yield from groups.values()


def _note_support(first: Sample, others: list[Sample], support: Evidence) -> None:
    for other in others:
        for parameter in set(first.spelling.parameters) ^ set(other.spelling.parameters):
            for rule in parameter, name_of(parameter):
                support.witnesses.setdefault(rule, set()).add(first.fingerprint.content)
                support.values.setdefault(rule, set()).add(parameter)


def _try_rules(
    contents: Contents, support: Evidence, assumed: Iterable[str], telling: set[str]
) -> tuple[set[str], set[str]]:
    """Return the supported rules that merge no different pages when taken together, and the refuted ones."""
    best_first = sorted(support.witnesses, key=lambda rule: (-len(support.witnesses[rule]), rule))
    held: set[str] = set()
    refuted: set[str] = set()
    for rule in dict.fromkeys([*sorted(assumed), *best_first[:_MAX_TRIED]]):
        is_covered = name_rule(rule) in held
        fails = rule in telling or (not is_covered and _merges_different(contents, held | {rule}))
        (refuted if fails else held).add(rule)
    return held & support.witnesses.keys(), refuted


def _merges_different(contents: Contents, rules: set[str]) -> bool:
    first: Contents = {}
    return any(
        shown.isdisjoint(first.setdefault(without_idle(query, rules), shown))
        for query, shown in contents.items()
    )
