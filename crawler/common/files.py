"""Files that are written whole or not at all, lock files, and versioned JSON files."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from crawler.common.errors import FormatError, YongyaiError

DRAFT = ".draft"  # The suffix of a file that has not yet taken its name. Only a kill leaves one behind.

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Give a private name to write to, and then move that file to `path`.

    A file that is not `durable` is quicker to write, and may be damaged by a power cut.
    """
    draft = path.with_name(f".{os.urandom(6).hex()}{DRAFT}")
    try:
        yield draft
        if durable:
            sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def exclusive(path: Path, busy_message: str) -> Iterator[None]:
    """Hold a lock that the system frees when the process ends, however it ends."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise YongyaiError(busy_message) from None
        yield


def read_json(path: Path, kind: type[T], remedy: str, newest: int = 1) -> T:
    """Decode a JSON file that has a `format` field, or refuse it with `remedy` as the next step."""
    try:
        data = path.read_bytes()
        found = msgspec.json.decode(data, type=_Versioned).format
        if found > newest:
            raise FormatError(
                f"{path}: format {found} is newer than this release reads ({newest}); "
                f"upgrade yongyai, or {remedy}"
            )
        return msgspec.json.decode(data, type=kind)
    except FileNotFoundError:
        raise FormatError(f"{path} is missing; {remedy}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"{path} is damaged ({error}); {remedy}") from None


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
