"""Cursors, which come back from strangers."""

import base64
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from api.asking import cursors
from api.asking.snapshots import Snapshots
from crawler.common.errors import YongyaiError

_GRAPH = SimpleNamespace(name="first", manifest=SimpleNamespace(created="2027-01-02"))
_NO_SNAPSHOTS = Snapshots(Path(__file__).parent)


def _get(name):
    return _GRAPH if name == _GRAPH.name else _NO_SNAPSHOTS.get(name)


def cursor(data):
    """Any text is refused or is a place in our graph, and a cursor resumes where it was issued."""
    snapshots = SimpleNamespace(get=_get)
    for text in (base64.urlsafe_b64encode(data).decode(), data.decode(errors="surrogateescape")):
        with suppress(YongyaiError):
            graph, offset = cursors.resume(text, "question", snapshots, None)
            assert graph is _GRAPH
            assert 0 <= offset < 2**32
    offset = int.from_bytes(data[-4:])
    assert cursors.resume(cursors.issue(_GRAPH, data, offset), data, snapshots, None) == (_GRAPH, offset)


TARGETS = {cursor: [base64.urlsafe_b64decode(cursors.issue(_GRAPH, "question", 50) + "==")]}
