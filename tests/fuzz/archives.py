"""WebBase and WARC files, and the gzip members that hold them."""

import gzip
from itertools import pairwise

from crawler.storage import webbase
from crawler.storage.capture import Capture
from crawler.storage.webbase import Damage, Record
from graphbuild.readers import warc
from tests.fuzz import saved

_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html"


def _read(reader, data):
    with saved(data) as path:
        items = list(reader.read(path, 0, len(data)))
    assert all(0 <= item.offset <= len(data) for item in items if isinstance(item, Record | Damage))
    return items


def _captures(items):
    return [item.capture for item in items if isinstance(item, Record)]


def _check_packings(reader, text):
    """Text gives the same captures plain and gzipped whole."""
    plain = _captures(_read(reader, text))
    if not text.startswith(b"\x1f"):
        assert _captures(_read(reader, gzip.compress(text, 1))) == plain
    return plain


def _check_damage(reader, members, harm):
    """Overwriting bytes of a file costs at most the records that it touches, and never goes unreported."""
    whole = b"".join(members)
    at = int.from_bytes(harm[:2]) % len(whole)
    harm = harm if at else harm[:256]  # More text than that at the start would make it a plain file.
    data = (whole[:at] + harm[2:] + whole[at + len(harm[2:]) :])[: len(whole)]
    with saved(data, ".gz") as path:
        items = list(reader.read(path, 0, len(data)))
        cuts = sorted({0, len(data), *filter(None, (reader.boundary(path, n) for n in (1, at, at + 99)))})
        in_ranges = [item for start, end in pairwise(cuts) for item in reader.read(path, start, end)]
    expected = _read(reader, whole)
    found = _captures(items)
    assert _captures(in_ranges) == found
    assert all(r.capture in found for r in expected if data[r.offset : r.end] == whole[r.offset : r.end])
    assert found == _captures(expected) or any(isinstance(item, Damage) for item in items)


def _webbase_members(bodies):
    members = []
    for n, body in enumerate(bodies):
        capture = Capture(f"http://a.test/{n}", n, 200, _HEAD, body)
        members.append(webbase.pack(capture).member(sum(map(len, members)), n))
    return members


def webbase_text(data):
    """Any text reads alike in any packing, and each record has a URL."""
    captures = _check_packings(webbase, data)
    assert all(capture.url for capture in captures)
    if not data.startswith(b"\x1f"):
        members = b"".join(gzip.compress(data[at : at + 61], 1) for at in range(0, len(data), 61))
        assert _captures(_read(webbase, members)) == captures


def webbase_round_trip(data):
    """Any bodies come back as they were written, gzipped or unpacked."""
    bodies = data.split(b"\xff")
    written = b"".join(_webbase_members(bodies))
    for packing in (written, gzip.decompress(written)):
        assert [record.capture.body for record in _read(webbase, packing)] == bodies


def webbase_damage(data):
    _check_damage(webbase, _webbase_members([b"<p>one", b"", _RECORD, b"<p>four" * 9]), data)


def _warc_record(n, message):
    fields = f"WARC-Type: response\r\nWARC-Target-URI: http://a.test/{n}\r\nWARC-Date: 2020-01-01T00:00:00Z"
    return b"WARC/1.0\r\n%s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n" % (
        fields.encode(),
        len(message),
        message,
    )


def warc_text(data):
    captures = _check_packings(warc, data)
    assert all(capture.url.lower().startswith("http") for capture in captures)


def warc_message(data):
    """Whatever a response holds, it is a capture or named as damage, and its neighbours are unharmed."""
    messages = (_HEAD + b"\r\n\r\nbefore", data, _HEAD + b"\r\n\r\nafter")
    items = _read(warc, b"".join(_warc_record(n, message) for n, message in enumerate(messages)))
    before, _, after = (item for item in items if isinstance(item, Record | Damage))
    assert (before.capture.body, after.capture.body) == (b"before", b"after")


def warc_damage(data):
    _check_damage(warc, [gzip.compress(_warc_record(n, _HEAD), mtime=0) for n in range(4)], data)


_RECORD = gzip.decompress(_webbase_members([b"<p>"])[0])
_FOREIGN = (
    webbase.SEPARATOR
    + b"\r\nURL: http://a.test/\xa1\r\nDate: Jan 20, 2010 1:2:3 +0700\r\nLength: 3\r\n<p>\r\n"
)
_HARMS = [b"\0\0\0", b"\0\xf0\x1f\x8b\x08\0", b"\x01\x20" + bytes(200)]
_OWN_FIELDS = b"Yongyai-Format: 1\r\nYongyai-Date: -1\r\nX-Yongyai-Depth: 0\r\n%sWARC-Date"
_EXPORTED = b"".join(
    _warc_record(0, _HEAD).replace(b"WARC-Date", _OWN_FIELDS % visit)
    for visit in (b"", b"Yongyai-Visit: same 1f\r\n", b"Yongyai-Visit: 304\r\n")
)
_MESSAGES = [
    b"HTTP/1.1 103 Early Hints\r\n\r\n"
    + _HEAD
    + b"\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n<p>\r\n0\r\n\r\n",
    _HEAD + b"\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"<p>", mtime=0),
    _HEAD + b"\r\nContent-Encoding: br, deflate, zstd\r\n\r\n\x28\xb5\x2f\xfd\x20\x03\x19\0\0abc",
]
TARGETS = {
    webbase_text: [_RECORD * 2, _FOREIGN * 2, b"junk" + _FOREIGN + _RECORD, *_webbase_members([b""])],
    webbase_round_trip: [b"<p>\xff\xff \n", b"\n" + _RECORD + b"\xff" + _FOREIGN],
    webbase_damage: _HARMS,
    warc_text: [_EXPORTED, *(_warc_record(0, message) * 2 for message in _MESSAGES)],
    warc_message: _MESSAGES,
    warc_damage: _HARMS,
}
