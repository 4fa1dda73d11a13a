"""Not fetching a page again under another address, once its site has shown that the difference is idle.

A URL is skipped only for an answer that is stored. While such an answer is on its way, the site waits.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from crawler.aliases.comparison import MISSING, Fingerprint, Sample, compare
from crawler.aliases.evidence import Evidence
from crawler.aliases.spelling import (
    ALL_TRAITS,
    INDEXES,
    ORIGIN,
    Spelling,
    digest,
    name_of,
    origins,
    spell,
    without_idle,
)
from crawler.frontier.queues import Entry, Queues, State
from crawler.frontier.sites import Site, Sites
from crawler.reasons import Code
from crawler.storage.precedence import INCONCLUSIVE

SCHEMA = (
    # The URLs whose answers can stand for others. `key` is by the rules as they were when it was worked out.
    # The rest is the page's fingerprint, or NULL until it is needed.
    """TABLE answers (
        id INTEGER PRIMARY KEY, key INTEGER NOT NULL, stem INTEGER NOT NULL,
        content INTEGER, exact INTEGER, text INTEGER, passage INTEGER, links INTEGER,
        has_words INTEGER, is_thin INTEGER
    )""",
    "TABLE evidence (host TEXT, path TEXT, value TEXT NOT NULL, PRIMARY KEY (path, host))",  # As JSON.
)
SCHEMA_INDEXES = "INDEX answer_keys ON answers (key)", "INDEX answer_stems ON answers (stem, content)"

_WHOLE_HOST = "*"  # In place of a path.
_SAMPLES = 32  # Of one stem, that a new answer is compared with.
_MAX_REKEYED = 5000
_MAX_COUNTED = 100_000
_FIRST_CHECK = 4
# The first URLs with a parameter of some name go one at a time, or all might be fetched too soon.
_TRIALS = 16

# What an answer will tell: the page under a key, or what a host makes of its traits or of a name.
Question = int | tuple[str, str]


class Aliases:
    def __init__(self, db: sqlite3.Connection, sites: Sites, queues: Queues, *, exact_depths: bool) -> None:
        self._db, self._sites, self._queues, self._exact_depths = db, sites, queues, exact_depths
        rows = db.execute("SELECT host, value FROM evidence WHERE path = ?", (_WHOLE_HOST,))
        self._hosts = {host: msgspec.json.decode(value, type=Evidence) for host, value in rows}
        self._asked: dict[str, list[Question]] = {}  # By the URL of a request in flight.
        self._open: dict[Question, list[Site]] = {}  # With the sites that wait for the answer.
        self._waiting: set[Site] = set()
        self._counts: Counter[Question] = Counter()  # Of a key, its aliases. Of a name, its trials.

    def skip(self, entry: Entry) -> list[Question] | None:
        """Skip an alias. For any other URL, return what its answer would tell. A seed is never skipped."""
        if entry.role != "page" or entry.depth == 0 or entry.status is not None:
            return []
        spelling = spell(entry.url)
        rules = self._rules(spelling)
        key = spelling.key(rules=rules)
        host = self._hosts.get(spelling.host) or Evidence()
        names = ((spelling.host, name_of(each)) for each in without_idle(spelling.parameters, rules))
        questions: list[Question] = [key, *(name for name in names if self._counts[name] < _TRIALS)]
        # A splash page is often at `/`, and the site at `/index.php`.
        idle = host.proven_traits & (ORIGIN if spelling.is_home else ALL_TRAITS)
        for other, its in self._answered_like(entry, spelling, rules, key):
            differing = its.traits ^ spelling.traits
            if differing & ~(host.alike | host.unlike):
                questions.append((spelling.host, "traits"))
            # So may a folder have one, which is then what links to its index name.
            if differing & ~idle or (differing & INDEXES and entry.parent == other.id):
                continue
            is_spelling = its.parameters == spelling.parameters
            if not is_spelling and self._is_due_for_a_check(key):
                return []
            entry.same_as = other.id
            self._queues.move(entry, State.SKIPPED, Code.SAME_PAGE if is_spelling else Code.IDLE_PARAMETER)
            return None
        return questions

    def wait_for(self, site: Site, questions: list[Question]) -> bool:
        """Tell whether a request in flight asks one of these already, and if so make the site wait."""
        for question in filter(self._open.__contains__, questions):
            self._open[question].append(site)
            self._waiting.add(site)
            return True
        return False

    def is_waiting(self, site: Site) -> bool:
        return site in self._waiting

    def ask(self, url: str, questions: list[Question]) -> None:
        self._asked[url] = questions
        self._open |= {question: [] for question in questions}
        self._counts.update(question for question in questions if isinstance(question, tuple))

    def release(self, url: str) -> None:
        """Let the sites go on that have waited for a request, however that has ended."""
        for question in self._asked.pop(url, ()):
            for site in self._open.pop(question, ()):
                self._waiting.discard(self._sites.named(site.name))
        if len(self._counts) >= _MAX_COUNTED:
            self._counts.clear()

    def learn(self, entry: Entry, fingerprint: Fingerprint | None, hop: int) -> None:
        """Take in the answer that now counts for a URL. The other arguments are as in `Page`."""
        spelling = spell(entry.url)
        rules = self._rules(spelling)
        if hop or entry.status in INCONCLUSIVE:
            self.withdraw(entry)
            self._add(spelling, rules, Evidence(), Evidence(alike=hop))
            return
        key, stem = spelling.key(rules=rules), digest(spelling.stem)
        rows = self._rows("stem = ?2", entry.id, stem)
        if len(rows) == _SAMPLES:  # Among many, only a likeness is news.
            like = self._rows("key = ?2", entry.id, key)
            if fingerprint and fingerprint.content > MISSING:
                like |= self._rows("stem = ?2 AND content = ?3", entry.id, stem, fingerprint.content)
            rows = like and rows | like
        own = fingerprint or (None,) * len(Fingerprint._fields)
        self._db.execute(
            "REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (entry.id, key, stem, *own)
        )
        if not rows:
            return
        samples = []
        for url, (date, *fields) in (rows | {entry.url: (entry.date, *own)}).items():
            if fields[0] is not None:
                samples.append(Sample(spell(url), Fingerprint(*fields), date or 0))
            elif (unread := self._queues[url]).state == State.FETCHED:
                self._queues.move(unread, State.QUEUED, Code.REREAD)
        if len(samples) > 1:
            found = compare(samples, rules)
            self._add(spelling, rules, found.on_path, found.on_host)

    def withdraw(self, entry: Entry) -> None:
        """Let a URL answer for no other."""
        self._db.execute("DELETE FROM answers WHERE id = ?", (entry.id,))

    def forget_contents(self) -> None:
        """In a refresh, a page that has changed would seem to differ from its own aliases."""
        self._db.execute("UPDATE answers SET (content, exact, passage, links, has_words) = (0, 0, 0, 0, 0)")

    def _answered_like(
        self, entry: Entry, spelling: Spelling, rules: frozenset[str], key: int
    ) -> Iterator[tuple[Entry, Spelling]]:
        """Yield the URLs that could answer for an entry, if their traits are idle."""
        select = f"SELECT urls.* FROM answers JOIN urls USING (id) WHERE {{}} = ? LIMIT {_SAMPLES}"
        rows = self._db.execute(select.format("key"), (key,)).fetchall()
        if rules and not rows:  # A rule for the whole host leaves the keys of its other paths as they were.
            rows = self._db.execute(select.format("stem"), (digest(spelling.stem),)).fetchall()
        for other in (Entry(*row) for row in rows):
            # Where the server itself has sent us, an error or a redirect of another spelling is no answer.
            has_answered = other.status is not None and (other.status < 300 or not entry.redirects)
            is_deep_enough = not self._exact_depths or other.depth <= entry.depth
            if has_answered and is_deep_enough and (its := spell(other.url)).key(rules=rules) == key:
                yield other, its

    def _is_due_for_a_check(self, key: int) -> bool:
        """The first few articles may all have asked for a login. So the 4th, 8th, 16th… alias is fetched."""
        self._counts[key] += 1
        return self._counts[key] >= _FIRST_CHECK and self._counts[key].bit_count() == 1

    def _rules(self, spelling: Spelling) -> frozenset[str]:
        host = self._hosts.get(spelling.host)
        if host is None or not (host.witnesses or host.refuted):
            return frozenset()
        return host.rules_for_host() | self._of_path(spelling).rules_for_path()

    def _of_path(self, spelling: Spelling) -> Evidence:
        select = "SELECT value FROM evidence WHERE host = ? AND path = ?"
        row = self._db.execute(select, (spelling.host, spelling.path)).fetchone()
        return msgspec.json.decode(row[0], type=Evidence) if row else Evidence()

    def _rows(self, condition: str, but: int, *values: int) -> dict[str, Sequence[Any]]:
        """Return the date and the fingerprint of some answers, by URL."""
        select = f"""SELECT url, date, {", ".join(Fingerprint._fields)} FROM answers JOIN urls USING (id)
            WHERE id != ?1 AND {condition} LIMIT {_SAMPLES}"""
        return {url: rest for url, *rest in self._db.execute(select, (but, *values))}

    def _add(self, spelling: Spelling, rules: frozenset[str], on_path: Evidence, on_host: Evidence) -> None:
        if on_host == Evidence():
            return
        host = self._hosts.setdefault(spelling.host, Evidence())
        traits = host.proven_traits
        self._save(spelling.host, _WHOLE_HOST, host, on_host)
        self._save(spelling.host, spelling.path, self._of_path(spelling), on_path)
        now = self._rules(spelling)
        if traits & ~host.proven_traits or rules - now:
            for origin in origins(spelling.host):
                self._queues.requeue_aliases(origin)
        if now != rules:
            select = f"SELECT id, url FROM answers JOIN urls USING (id) WHERE stem = ? LIMIT {_MAX_REKEYED}"
            rows = self._db.execute(select, (digest(spelling.stem),)).fetchall()
            keys = ((spell(url).key(rules=now), id) for id, url in rows)
            self._db.executemany("UPDATE answers SET key = ? WHERE id = ?", keys)

    def _save(self, host: str, path: str, known: Evidence, new: Evidence) -> None:
        before = msgspec.json.encode(known, order="deterministic")
        known.add(new)
        if (after := msgspec.json.encode(known, order="deterministic")) != before:
            self._db.execute("REPLACE INTO evidence VALUES (?, ?, ?)", (host, path, after.decode()))
