"""The journal: what was asked of a workspace, and how it went. docs/formats.md describes the file.

With the repository, it is all that a workspace needs. Whoever writes to it holds the crawl's lock.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from crawler.common.errors import FormatError, YongyaiError
from crawler.common.files import replacing
from crawler.common.patterns import Pattern, any_covers
from crawler.report import Report, reading
from crawler.seeds.mentions import BareSeed
from crawler.seeds.outcomes import Seed, without_covered

FORMAT = 1
FILE = "journal.jsonl"


class _Event(msgspec.Struct, tag_field="event", tag=str.lower, kw_only=True, omit_defaults=True):
    time: int = msgspec.field(default_factory=lambda: int(time.time()))


class Seeded(_Event):
    seeds: list[str] = []
    bare_seeds: list[str] = []  # Typed without a scheme.

    @classmethod
    def of(cls, seeds: list[str]) -> "Seeded":
        return cls(list(map(str, seeds)), [str(seed) for seed in seeds if isinstance(seed, BareSeed)])


class Began(_Event):
    release: str
    settings: dict[str, object] = {}  # Those that decide what is fetched.
    new_round: bool = False


class Ended(_Event):
    ending: str
    unreached: int = 0  # Pages that the last round has still to visit.


class Judged(_Event):
    """The seeds whose outcome a run has changed."""

    seeds: list[Seed]


class Added(_Event):
    sources: list[str]  # Their names, without their folders.


class Forgot(_Event):
    pattern: Pattern


class Erased(_Event):
    """All that was stored of a forgotten pattern is gone."""

    pattern: Pattern


class Lifted(_Event):
    pattern: Pattern


class _Head(msgspec.Struct):
    format: int


Event = Seeded | Began | Ended | Judged | Added | Forgot | Erased | Lifted


class Journal:
    """The events so far. A workspace that has no journal yet gets them from its database."""

    def __init__(self, workspace: Path) -> None:
        self.workspace, self._path = workspace, workspace / FILE
        self._length = 0  # Of the whole lines in the file.
        self.events = self._read() if self._path.exists() else _from_database(workspace)

    @property
    def seeds(self) -> list[str]:
        """Each once, in the order given."""
        seeded = [event for event in self.events if isinstance(event, Seeded)]
        bare = {seed for event in seeded for seed in event.bare_seeds}
        given = dict.fromkeys(seed for event in seeded for seed in event.seeds)
        return [BareSeed(seed) if seed in bare else seed for seed in given]

    def seeds_at(self, until: int = 2**63) -> list[Seed]:
        """The seeds that had been given by a time, with what had become of each."""
        seeds: dict[str, Seed] = {}
        for event in self.events:
            if isinstance(event, Seeded) and event.time <= until:
                seeds |= {url: Seed(url, url, "queued") for url in event.seeds if url not in seeds}
            elif isinstance(event, Judged) and event.time <= until:
                seeds |= {seed.url: seed for seed in event.seeds if seed.url in seeds}
        return list(seeds.values())

    @property
    def forgotten(self) -> list[Pattern]:
        holds = {e.pattern: isinstance(e, Forgot) for e in self.events if isinstance(e, Forgot | Lifted)}
        return [pattern for pattern, is_forgotten in holds.items() if is_forgotten]

    @property
    def unerased(self) -> list[Pattern]:
        """The forgotten patterns whose removal was broken off."""
        last = {e.pattern: e for e in self.events if isinstance(e, Forgot | Erased | Lifted)}
        return [pattern for pattern, event in last.items() if isinstance(event, Forgot)]

    def note(self, event: Event) -> None:
        self.events.append(event)
        if not self._length:
            self._write_anew()
            return
        line = msgspec.json.encode(event) + b"\n"
        with self._path.open("r+b") as file:
            file.truncate(self._length)  # A crash may have left half a line.
            file.seek(self._length)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._length += len(line)

    def note_if_changed(self, event: Began | Ended) -> None:
        """Note a retry's event, unless it only repeats the last of its kind. Retries may go on for years."""
        kinds = (Began,) if isinstance(event, Began) else (Began, Ended)  # A beginning needs its end.
        last = next((each for each in reversed(self.events) if isinstance(each, kinds)), None)
        if last is None or _gist(last) != _gist(event):
            self.note(event)

    def note_seeds(self, seeds: Iterable[str]) -> None:
        known, forgotten = set(self.seeds), self.forgotten
        if new := [
            seed for seed in dict.fromkeys(seeds) if not (seed in known or any_covers(forgotten, seed))
        ]:
            self.note(Seeded.of(new))

    def note_outcomes(self) -> None:
        """Take those of the seeds from the database's last commit."""
        with reading(self.workspace) as report:
            judged = _judged(report)
        known = {seed.url: seed for seed in self.seeds_at()}
        if changed := [seed for seed in judged if known.get(seed.url, seed) != seed]:
            self.note(Judged(changed))

    def forget(self, pattern: Pattern) -> None:
        """Note a pattern, and strike out the seeds that it covers. Only this changes what was written."""
        for event in self.events:
            if isinstance(event, Seeded):
                event.seeds = [seed for seed in event.seeds if not pattern.covers(seed)]
                event.bare_seeds = [seed for seed in event.bare_seeds if not pattern.covers(seed)]
            elif isinstance(event, Judged):
                event.seeds = without_covered(event.seeds, pattern)
        if pattern not in self.unerased:
            self.events.append(Forgot(pattern))
        self._write_anew()

    def _write_anew(self) -> None:
        text = msgspec.json.Encoder().encode_lines([_Head(FORMAT), *self.events])
        with replacing(self._path) as draft:
            draft.write_bytes(text)
        self._length = len(text)

    def _read(self) -> list[Event]:
        text = self._path.read_bytes()
        self._length = text.rfind(b"\n") + 1
        head, _, rest = text[: self._length].partition(b"\n")
        try:
            if (found := msgspec.json.decode(head, type=_Head).format) > FORMAT:
                raise FormatError(
                    f"{self._path}: format {found} is newer than this release reads; upgrade yongyai"
                )
            events: list[Event] = msgspec.json.Decoder(Event).decode_lines(rest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise FormatError(
                f"{self._path} is damaged ({error}); mend that line, or delete the file and repeat any "
                "`yongyai forget`"
            ) from None
        return events


@cache
def release() -> str:
    from importlib.metadata import version  # Too slow to load for every command.

    return version("yongyai")


def _gist(event: Began | Ended) -> bytes:
    """As it is stored, so that an event which was read back compares equal."""
    facts = (event.release, event.settings) if isinstance(event, Began) else (event.ending, event.unreached)
    return msgspec.json.encode(facts)


def _from_database(workspace: Path) -> list[Event]:
    """Its seeds, and how its last run ended. A crawl reports a database that cannot be read."""
    with suppress(YongyaiError), reading(workspace) as report:
        seeds, time = _judged(report), int(report.saved_at)
        events: list[Event] = [Seeded([seed.url for seed in seeds], time=time), Judged(seeds, time=time)]
        ending = report.progress and report.progress.ended
        return events * bool(seeds) + ([Ended(ending, time=time)] if ending else [])
    return []


def _judged(report: Report) -> list[Seed]:
    return [Seed(each.seed, each.end, each.in_words()) for each in report.seeds()]
