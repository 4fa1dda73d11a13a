"""The fields that our own WARC records have beyond the standard's. docs/research.md describes them.

They are in the WARC header, which no server can write to.
"""

import re
from typing import Any

from crawler.common import urls
from crawler.storage import visits
from crawler.storage.capture import NOTE_PREFIX, Capture
from crawler.storage.visits import Kind, Visit

FORMAT = 1
FORMAT_FIELD = "Yongyai-Format"  # On every record. Its body is as the repository held it.
VISIT_FIELD = "Yongyai-Visit"
DATE_FIELD = "Yongyai-Date"  # In seconds since 1970, where WARC-Date cannot give it.
NOT_MODIFIED = "304"  # In place of a visit: an answer with this status was stored.

_VISIT = re.compile(rf"({'|'.join(Kind)}) ([0-7]?[0-9a-f]{{1,15}})")
_DATE = re.compile(r"-?[0-4]?[0-9]{1,18}")
_NOTE = re.compile(rb"\n(%s[\w-]+:[ -~]*)" % NOTE_PREFIX.encode(), re.IGNORECASE)


def spell_visit(visit: Visit) -> str:
    return f"{visit.kind} {visit.detail:x}"


def notes_of(capture: Capture) -> list[str]:
    """Return them as lines for a WARC header."""
    return [line.decode() for line in _NOTE.findall(capture.head)]


def restore_notes(capture: Capture, headers: Any) -> None:
    for name, value in headers.headers:
        if note := _NOTE.fullmatch(f"\n{name}: {value}".encode(errors="replace")):
            capture.head += b"\r\n" + note[1]


def date_of(headers: Any) -> int | None:
    text = headers.get_header(DATE_FIELD, "")
    return int(text) if _DATE.fullmatch(text) else None


def read_visit(url: str, date: int, headers: Any) -> Capture:
    """Return the record that the repository would hold. Raise ValueError if the field is malformed."""
    text = headers.get_header(VISIT_FIELD)
    if text == NOT_MODIFIED:
        restore_notes(answer := Capture(url, date, 304, b"HTTP/1.1 304 Not Modified", b""), headers)
        return answer
    found, address = _VISIT.fullmatch(text), urls.address(url)
    if found is None or address is None:
        raise ValueError("a visit that cannot be read")
    record = visits.to_record([Visit(address, date, Kind(found[1]), int(found[2], 16))])
    # An export joins many files, so as with what was added, only the date says when this happened.
    record.add_note("Added", date)
    return record
