"""robots.txt, after RFC 9309."""

import re
import sqlite3
import time
from functools import lru_cache
from urllib.parse import quote_from_bytes

from protego import Protego
from w3lib.encoding import read_bom

from crawler.page import AGENT

MAX_BYTES = 512 << 10  # 2.5 asks for at least 500 KiB.
MAX_REDIRECTS = 5  # 2.3.1.2
MAX_AGE_S = 24 * 3600  # 2.4

_HIGH_ESCAPE = re.compile(r"%([89A-Fa-f][0-9A-Fa-f])")
_PRODUCT_TOKEN = re.compile(r"^([ \t]*user-agent[ \t]*:[ \t]*(?:\*(?=\s)|[a-z_-]+))[^\r\n]*", re.I | re.M)


class Rules:
    """The rules that one robots.txt sets for one agent."""

    def __init__(self, text: str, agent: str = AGENT) -> None:
        self._agent = agent
        self._parsed = Protego.parse(_keep_bytes_apart(_PRODUCT_TOKEN.sub(r"\1", text)))
        self.delay_s = self._parsed.crawl_delay(agent) or 0.0

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(_keep_bytes_apart(url), self._agent)


def decode(body: bytes) -> str:
    """Return a robots.txt in ASCII. Rules match octets (2.2.2), so other bytes are escaped, not decoded."""
    encoding, bom = read_bom(body)
    if encoding and bom:
        body = body[len(bom) :].decode(encoding, "replace").encode()
    return quote_from_bytes(body.lstrip(b"\xef\xbb\xbf"), safe=bytes(range(1, 128)))


def _keep_bytes_apart(text: str) -> str:
    """Respell each escaped high byte as a letter of its own: Protego confuses escapes that are not UTF-8."""
    return _HIGH_ESCAPE.sub(lambda escape: chr(0x100 + int(escape[1], 16)), text)


class RobotsCache:
    """The rules of every origin, on disk, and the most used ones parsed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._parse = lru_cache(maxsize=2048)(Rules)

    def get(self, origin: str) -> Rules | None:
        """Return an origin's rules, unless they are unknown or too old."""
        query = "SELECT rules FROM robots WHERE origin = ? AND date > ?"
        row = self._db.execute(query, (origin, time.time() - MAX_AGE_S)).fetchone()
        return self._parse(row[0]) if row else None

    def put(self, origin: str, date: int, text: str) -> None:
        self._db.execute(
            """INSERT INTO robots VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET date = ?2, rules = ?3 WHERE date <= ?2""",
            (origin, date, text),
        )
