"""Which WARC record each capture and visit becomes."""

import time
from collections.abc import Iterable, Iterator, Sequence

from isal import isal_zlib

from crawler.journal import release
from crawler.storage.capture import INCOMPLETE, NOT_HTML, NOTE_PREFIX, TOO_LARGE, TOO_SLOW, Capture
from crawler.storage.precedence import INCONCLUSIVE
from crawler.storage.visits import Kind, Visit
from graphbuild.export.archive import cdxj, records
from graphbuild.export.archive.written import Response, Written
from graphbuild.readers.http_message import plain_head, supply_head
from graphbuild.readers.warc_fields import NOT_MODIFIED, VISIT_FIELD, notes_of, spell_visit
from graphbuild.snapshot.graph import Graph

_HTTP = "Content-Type: application/http; msgtype=response"
_FIELDS = "Content-Type: application/warc-fields"
_IDENTICAL = "WARC-Profile: http://netpreserve.org/warc/1.1/revisits/identical-payload-digest"
_TRUNCATED = {TOO_LARGE: "length", NOT_HTML: "length", TOO_SLOW: "time", INCOMPLETE: "disconnect"}


class WarcWriter:
    """A file whose name ends in `.gz` has a gzip member for each record."""

    def __init__(self, name: str, graph: Graph, within: Sequence[str], written: Written) -> None:
        self._name, self._written = name.encode(errors="replace").decode(), written
        self._about = {
            "software": f"yongyai {release()}",
            "format": "WARC File Format 1.1",
            "isPartOf": graph.name,
            "description": f"Captures within {', '.join(within)}" if within else "All captures",
        }
        self._offset = 0
        self.responses = self.revisits = self.truncated = 0

    def records(self, items: Iterable[Capture | Visit]) -> Iterator[bytes]:
        about = "".join(f"{name}: {_one_line(value)}\r\n" for name, value in self._about.items())
        fields = f"WARC-Filename: {_one_line(self._name)}", _FIELDS
        block = about.encode(errors="replace")
        yield self._packed(records.record("warcinfo", records.new_id(), int(time.time()), fields, block))
        for item in items:
            yield self._of_capture(item) if isinstance(item, Capture) else self._of_visit(item)

    def _of_capture(self, capture: Capture) -> bytes:
        supply_head(capture)
        url, date, digest = capture.url, capture.date, capture.digest
        if capture.status == 304 and (confirmed := self._written.last_conclusive(url, date)):
            fields = [f"{VISIT_FIELD}: {NOT_MODIFIED}", *_notes(capture)]
            return self._revisit(confirmed, date, confirmed.head, fields)
        # A repeat is read back as a visit, so it must be one that a refresh would have noted as such.
        last = self._written.last(url)
        if (
            last
            and last.is_conclusive
            and last.date <= date
            and (last.digest, last.marks) == (digest, _marks(capture))
        ):
            visit = Visit(url, date, Kind.SAME, digest)
            fields = [f"{VISIT_FIELD}: {spell_visit(visit)}", *_notes(capture)]
            return self._revisit(last, date, _head(capture), fields)
        return self._response(capture, digest)

    def _of_visit(self, visit: Visit) -> bytes:
        field = f"{VISIT_FIELD}: {spell_visit(visit)}"
        if visit.kind is Kind.SAME and (first := self._written.with_digest(visit.url, visit.detail)):
            return self._revisit(first, visit.date, first.head, [field])
        if visit.kind is Kind.VOID:
            self._written.mark_stand_in(visit.url, visit.detail)
        elif visit.kind is Kind.FORBIDDEN:
            self._written.mark_forbidden(visit.url)
        fields = f"WARC-Target-URI: {visit.url}", field, _FIELDS
        block = f"outcome: {visit.kind}\r\n".encode()
        return self._packed(records.record("metadata", records.new_id(), visit.date, fields, block))

    def _response(self, capture: Capture, digest: int) -> bytes:
        cut = capture.note("Cut")
        # Some servers send all of a page, but promise more.
        is_truncated = capture.is_cut_short if capture.is_broken_off else capture.ok and cut is not None
        response = Response(
            capture.url,
            digest,
            capture.date,
            records.new_id(),
            records.digest(capture.body),
            _head(capture),
            _marks(capture),
            is_indexed=not is_truncated and capture.status != 304,
            is_conclusive=capture.status not in INCONCLUSIVE and not capture.is_cut_short,
            is_page=capture.ok and capture.role == "page" and capture.is_html,
        )
        fields = [*_subject(response), *_notes(capture)]
        if cut is not None:
            fields.append(f"WARC-Truncated: {_TRUNCATED.get(cut, 'unspecified')}")
        self._written.add_response(response)
        self.responses += 1
        self.truncated += is_truncated
        text = records.record("response", response.id, capture.date, fields, response.head, capture.body)
        media_type = (capture.content_type or "unk").partition(";")[0]
        return self._indexed(text, response, capture.date, media_type)

    def _revisit(self, first: Response, date: int, head: bytes, own_fields: list[str]) -> bytes:
        fields = [
            *_subject(first),
            _IDENTICAL,
            f"WARC-Refers-To: {first.id}",
            f"WARC-Refers-To-Target-URI: {first.url}",
            f"WARC-Refers-To-Date: {records.warc_date(first.date)}",
            *own_fields,
        ]
        self.revisits += 1
        self.truncated += not first.is_indexed
        text = records.record("revisit", records.new_id(), date, fields, head)
        return self._indexed(text, first, date, "warc/revisit")

    def _indexed(self, text: bytes, response: Response, date: int, media_type: str) -> bytes:
        offset, packed = self._offset, self._packed(text)
        if response.is_indexed:
            status = response.head.split(None, 2)[1][:3].decode()
            place = str(len(packed)), str(offset), self._name
            entry = cdxj.Entry(response.url, media_type, status, response.payload_digest, *place)
            self._written.add_line(cdxj.line(date, entry))
        return packed

    def _packed(self, text: bytes) -> bytes:
        packed = isal_zlib.compress(text, wbits=31) if self._name.endswith(".gz") else text
        self._offset += len(packed)
        return packed


def _subject(response: Response) -> list[str]:
    return [f"WARC-Target-URI: {response.url}", f"WARC-Payload-Digest: {response.payload_digest}", _HTTP]


def _head(capture: Capture) -> bytes:
    """A cut body gets no length, since its own would pass it off as whole."""
    length = b"" if capture.note("Cut") else b"\r\nContent-Length: %d" % len(capture.body)
    return plain_head(capture) + length + b"\r\n\r\n"


def _notes(capture: Capture) -> list[str]:
    """`Follows` speaks of the order in another file, and the dates have been mended by it already."""
    return [line for line in notes_of(capture) if not line.startswith(f"{NOTE_PREFIX}Follows:")]


def _marks(capture: Capture) -> str:
    return f"{capture.role} {capture.depth == 0} {capture.note('Topic')}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
