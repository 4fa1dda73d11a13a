"""Format 1 of the database, which held reasons as sentences, sites as JSON and robots.txt as text."""

import re
import sqlite3
from functools import cache

import msgspec

from crawler.frontier import aliases, rounds, sites
from crawler.frontier.facts import Facts
from crawler.frontier.queues import Entry, Outcomes
from crawler.reasons import Code, Reason

NEW_TABLES, NEW_INDEXES = aliases.SCHEMA + rounds.SCHEMA, aliases.SCHEMA_INDEXES + rounds.SCHEMA_INDEXES

_NEW_COLUMNS = (
    ("growth", "INTEGER", "0"),
    ("spellings", "INTEGER", "0"),
    ("verdict", "TEXT", "''"),
    ("same_as", "INTEGER", "0"),
    ("round", "INTEGER", "0"),
)
# The sentences whose codes are not simply their words, joined by underscores.
_CODES = {
    "another owner's path on a shared platform": Code.OTHER_OWNER,
    "the domain's page budget is spent": Code.DOMAIN_PAGES,
    "the domain's host budget is spent": Code.DOMAIN_HOSTS,
    "links to a domain of too many hosts": Code.TOO_MANY_HOSTS,
    "trap: endless numbered pages": Code.NUMBERED_PAGES,
    "trap: repeating path": Code.REPEATING_PATH,
    "trap: repeating query": Code.REPEATING_QUERY,
    "disallowed by robots.txt": Code.DISALLOWED,
    "Crawl-delay over 120 s": Code.CRAWL_DELAY.because(120),
    "blocked (HTTP 401 or 403)": Code.BLOCKED,
    "found nearer to a seed": Code.REREAD,
    "sitemap cut: too long": Code.LONG_SITEMAP,
}


def upgrade(db: sqlite3.Connection, *, in_place: bool) -> None:
    """Convert the file, or for a reader hide its tables behind temporary ones. The caller commits."""
    db.create_function("reason_of", 1, _reason_of)
    records = [_site(record) for (record,) in db.execute("SELECT record FROM sites")]
    if in_place:
        from crawler.parse import robots  # It loads the HTML parser, which a reader can do without.

        db.execute("UPDATE urls SET reason = reason_of(reason) WHERE reason != ''")
        for name, kind, default in _NEW_COLUMNS:
            db.execute(f"ALTER TABLE urls ADD COLUMN {name} {kind} NOT NULL DEFAULT {default}")
        db.create_function("rules_of", 1, lambda text: msgspec.json.encode(robots.parse(text)).decode())
        db.execute("UPDATE robots SET rules = rules_of(rules)")
        db.execute("ALTER TABLE robots ADD COLUMN offset INTEGER")
        db.execute("DROP TABLE sites")
    else:
        computed = {"reason": "reason_of(reason)"} | {name: default for name, _, default in _NEW_COLUMNS}
        columns = ", ".join(f"{computed.get(name, name)} AS {name}" for name in Entry.__struct_fields__)
        db.execute(f"CREATE TEMP VIEW urls AS SELECT {columns} FROM main.urls")
        db.execute("CREATE TEMP TABLE facts AS SELECT * FROM main.facts WHERE name != 'outcomes'")
    for table in f"TABLE {sites.TABLE}", *NEW_TABLES:
        db.execute(f"CREATE {'' if in_place else 'TEMP'} {table}")
    for index in NEW_INDEXES:
        db.execute(f"CREATE {index}")
    sites.write(db, records)
    for (value,) in db.execute("SELECT value FROM main.facts WHERE name = 'outcomes'").fetchall():
        outcomes = msgspec.json.decode(value, type=Outcomes)
        Facts(db).set("outcomes", [((state, _reason_of(text)), n) for (state, text), n in outcomes])


def _site(record: str) -> sites.Site:
    fields = msgspec.json.decode(record, type=dict)
    fields["mark_date"], fields["mark_length"] = fields.pop("mark", (0, 0))
    fields |= {name: _reason_of(fields.get(name, "")) for name in ("parked", "trouble")}
    return msgspec.convert(fields, sites.Site)


@cache
def _reason_of(sentence: str) -> Reason:
    """
    >>> _reason_of("https: robots.txt: HTTP 503"), _reason_of("TLS error")
    ('https:robots_txt:status:503', 'tls_error')
    """
    if sentence in _CODES:
        return _CODES[sentence]
    if answer := re.fullmatch(r"HTTP (\d+)( with Retry-After)?", sentence):
        return (Code.RETRY_AFTER if answer[2] else Code.STATUS).because(answer[1])
    head, _, rest = sentence.partition(": ")
    code = re.sub(r"\W", "_", head.lower())
    return f"{code}:{rest if code == Code.BODY_CUT else _reason_of(rest)}" if rest else code
