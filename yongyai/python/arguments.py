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
    if config := arguments.get("config"):
        values["config"] = Path(config)
    return values


def listed(name: str, value: object) -> list[str]:
    """Accept one text or path, or any collection of them, such as a column of a data frame."""
    if hasattr(value, "columns"):  # Iterating over a data frame gives the names of its columns.
        raise UsageError(f'`{name}` cannot be a whole table; give one column, as in `frame["url"]`')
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
