"""Cursors: a place in the answer to one question, on one snapshot. The server keeps nothing for them."""

import base64
import zlib
from contextlib import suppress
from typing import Annotated

import msgspec

from api.asking.snapshots import Snapshots
from crawler.common.errors import NotFoundError, UsageError, YongyaiError
from graphbuild import Graph
from graphbuild.snapshot.catalogue import CURRENT


class ExpiredError(YongyaiError):
    code = "expired"


class _Cursor(msgspec.Struct, array_like=True):
    graph: str
    created: int  # Tells a snapshot from a later one with its name.
    question: int
    offset: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


def issue(graph: Graph, question: object, offset: int) -> str:
    cursor = _Cursor(graph.name, _digest(graph.manifest.created), _digest(question), offset)
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(cursor)).rstrip(b"=").decode()


def resume(text: str, question: object, snapshots: Snapshots, name: str | None) -> tuple[Graph, int]:
    """The snapshot on which a cursor began, and its offset. `name` is the graph asked for, if any."""
    try:
        cursor = msgspec.msgpack.decode(base64.urlsafe_b64decode(text + "=="), type=_Cursor)
    except (ValueError, RecursionError):
        raise UsageError("`cursor` is not a cursor; pass the `next` of an answer unchanged") from None
    if cursor.question != _digest(question) or name not in (None, CURRENT, cursor.graph):
        raise UsageError("this cursor belongs to another question; repeat the request that gave it")
    with suppress(NotFoundError):
        graph = snapshots.get(cursor.graph)
        if _digest(graph.manifest.created) == cursor.created:
            return graph, cursor.offset
    raise ExpiredError("the graph on which this cursor began is gone; start again without a cursor")


def _digest(value: object) -> int:
    return zlib.crc32(ascii(value).encode())
