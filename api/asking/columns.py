"""The columns of an answer: its rows' fields, an entity's name and tags, and URLs in Thai letters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from crawler.common.urls import readable_node
from graphbuild.snapshot.entities import EntityGraph, column_of_tag

Getter = Callable[[Any], Any]

_READABLE = "url", "source", "target"
_named_kinds: dict[type[msgspec.Struct], type[msgspec.Struct]] = {}


def fields_of(kinds: Sequence[type[msgspec.Struct]]) -> list[str]:
    """The fields that can hold a value."""
    fields = (field for kind in kinds for field in msgspec.structs.fields(kind))
    return list(dict.fromkeys(field.name for field in fields if field.type is not type(None)))


def columns(kinds: Sequence[type[msgspec.Struct]], tags: Sequence[str] = ()) -> dict[str, Getter]:
    """How to get each from a row. An entity's name comes first, and each tag has a column."""
    names = sorted(fields_of(kinds), key=lambda name: name != "name" or "tags" not in fields_of(kinds))
    getters = {name: _field(name) for name in names if name != "tags"}
    return getters | {column_of_tag(tag, names): _tag(tag) for tag in tags}


def with_readable_urls(getters: Mapping[str, Getter]) -> dict[str, Getter]:
    return dict(getters) | {
        f"readable_{name}": _readable(getters[name]) for name in _READABLE if name in getters
    }


def named_kind(kind: type[msgspec.Struct]) -> type[msgspec.Struct]:
    """The type that the rows of a kind have at the level of entities."""
    if kind not in _named_kinds:
        fields, name = [("name", str), ("tags", dict[str, str])], f"{kind.__name__}OfEntity"
        is_a_node = {"id", "url"} <= set(kind.__struct_fields__)
        made = (
            msgspec.defstruct(name, fields, bases=(kind,), kw_only=True, module=__name__)
            if is_a_node
            else kind
        )
        _named_kinds.setdefault(kind, made)
    return _named_kinds[kind]


def named(row: Any, entities: EntityGraph) -> Any:
    if (kind := named_kind(type(row))) is type(row):
        return row
    return kind(*msgspec.structs.astuple(row), name=entities.label(row.id), tags=entities.tags(row.id))


def _field(name: str) -> Getter:
    return lambda row: getattr(row, name, None)


def _tag(name: str) -> Getter:
    return lambda row: getattr(row, "tags", {}).get(name)


def _readable(get: Getter) -> Getter:
    return lambda row: (url := get(row)) and readable_node(url)
