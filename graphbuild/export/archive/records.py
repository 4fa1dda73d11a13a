"""The bytes of a WARC 1.1 record.

warcio's writer is not used, because it respells HTTP headers, and a visit names its page by a hash of them.
"""

import hashlib
from base64 import b32encode
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from crawler.common.dates import moment
from crawler.storage import members
from graphbuild.readers.warc_fields import DATE_FIELD, FORMAT, FORMAT_FIELD

_LAST_DATE = 253_402_300_799  # The end of the year 9999.
_START = "WARC/1.1\r\nWARC-Type: {}\r\n" + f"{FORMAT_FIELD}: {FORMAT}\r\n"


def new_id() -> str:
    return f"<urn:uuid:{uuid4()}>"


def digest(*pieces: bytes) -> str:
    """Spell it as other archives do, so that theirs and ours can be compared.

    >>> digest(b"")
    'sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ'
    """
    hasher = hashlib.sha1(usedforsecurity=False)
    for piece in pieces:
        hasher.update(piece)
    return f"sha1:{b32encode(hasher.digest()).decode()}"


@lru_cache(maxsize=1024)
def warc_date(date: int) -> str:
    return moment(min(date, _LAST_DATE))


def record(kind: str, id: str, date: int, fields: Sequence[str], *block: bytes) -> bytes:
    lines = [f"WARC-Record-ID: {id}", f"WARC-Date: {warc_date(date)}", *fields]
    if not 0 <= date <= _LAST_DATE:
        lines.append(f"{DATE_FIELD}: {date}")
    lines += [f"WARC-Block-Digest: {digest(*block)}", f"Content-Length: {sum(map(len, block))}"]
    header = _START.format(kind) + "\r\n".join(lines) + "\r\n\r\n"
    return b"".join((header.encode(errors="replace"), *block, b"\r\n\r\n"))


def is_export(path: Path) -> bool:
    with path.open("rb") as file:
        first = next(members.read(file), None)
    return first is not None and first.text.startswith(_START.format("warcinfo").encode())
