"""From the arguments of a Python call to the values that a command line would have given."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.inspect import CollectionType

from api.values import fields
from crawler.common.errors import UsageError
from crawler.seeds.mentions import addresses_in
from yongyai.python.wording import in_python

PathName = str | os.PathLike[str]
Sources = PathName | Iterable[PathName]
Texts = str | Iterable[str]
Method = TypeVar("Method", bound=Callable[..., object])


def given(arguments: Mapping[str, Any], definition: type[Struct]) -> dict[str, Any]:
    """Pick the arguments that `definition` has, as plain values. None stands for "not given"."""
    values = {}
    for name, field in fields(definition).items():
        if (value := arguments.get(name)) is not None:
            values[name] = listed(name, value) if isinstance(field.type, CollectionType) else _plain(value)
    if values.get("topic"):
        values["topic"] = str(path_of("topic", values["topic"]))
    if config := arguments.get("config"):
        values["config"] = path_of("config", config)
    return values


def path_of(name: str, value: object) -> Path:
    """No shell has expanded a leading `~`, so that is done here."""
    if not isinstance(text := _plain(value), str):
        raise UsageError(f"`{name}` cannot be {value!r:.60}; give a path")
    return Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib refuses Excel's `~$list.xlsx`


def sources(name: str, value: object) -> list[str]:
    """The files and URLs in `value`, one to a line.

    Only None means that there are none. An empty list is more likely a search that found nothing, and to
    resume or rebuild the crawl in its place would hide that.
    """
    if value is None:
        return []
    lines = [line.strip() for text in listed(name, value) for line in text.split("\n") if line.strip()]
    if not lines:
        raise UsageError(f"`{name}` is empty; leave it out to use the workspace's own crawl")
    if "-" in lines:  # The command line's name for standard input, which would be waited for.
        raise UsageError(f"`{name}` cannot hold '-'; give only URLs or files")
    return [str(path_of(name, line)) if line.startswith("~") else line for line in lines]


def seed_sources(seeds: Any, say: Callable[[str], None]) -> list[str]:
    """A column is read as it would be in a spreadsheet: its gaps and remarks do not stop the crawl."""
    if not hasattr(seeds, "__array__") or np.ndim(seeds) != 1:
        return sources("seeds", seeds)
    cells = [cell for cell in np.asarray(seeds).tolist() if isinstance(cell, str) and cell.strip()]
    found = {cell: addresses_in(cell) for cell in cells}
    if not any(found.values()):
        raise UsageError("`seeds` is a column that holds no web address; give another, or a list of files")
    for cell, addresses in found.items():
        if not addresses:
            say(f"Left out of the seeds: no usable address in {cell[:100]!r}")
    return [address for addresses in found.values() for address in addresses]


def listed(name: str, value: object) -> list[str]:
    """Accept one text or path, or any collection of them, such as a column of a data frame."""
    if hasattr(value, "columns"):  # Iterating over a data frame gives the names of its columns.
        raise UsageError(f'`{name}` cannot be a whole table; give one column, as in `frame["url"]`')
    if hasattr(value, "to_pylist"):  # An Arrow column, whose items are not Python's own.
        value = value.to_pylist()
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    items = [_plain(item) for item in value] if is_many else [_plain(value)]  # type: ignore[attr-defined]
    for item in items:
        if not isinstance(item, str):
            raise UsageError(f"`{name}` cannot hold {item!r:.60}; give only text or paths")
    return items


def _plain(value: Any) -> Any:
    match value:
        case os.PathLike():
            return os.fspath(value)
        case np.generic():
            return value.item()
        case date():
            return value.isoformat()
        case _:
            return value


def documented(definition: type[Struct]) -> Callable[[Method], Method]:
    """Add to a method's docstring what `definition` says about each of its parameters."""

    def add(method: Method) -> Method:
        lines = [inspect.getdoc(method) or "", ""]
        for name, parameter in inspect.signature(method).parameters.items():
            if field := fields(definition).get(name):
                is_hidden = parameter.default is None and field.default not in (None, ())
                default = "all" if name == "limit" else field.default
                lines.append(f"{name}: {in_python(field.description)}" + f" Default: {default}." * is_hidden)
        method.__doc__ = "\n".join(lines)
        return method

    return add
