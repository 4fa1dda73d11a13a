"""Checking what people type (flags, query strings, forms, JSON, TOML), and turning it into typed values."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import inspect

from crawler.common.errors import UsageError

S = TypeVar("S", bound=msgspec.Struct)


class Field(NamedTuple):
    """A parameter or a setting, as the command line, HTTP and Python need to know it."""

    name: str
    type: inspect.Type  # without its `| None`
    default: Any  # msgspec.NODEFAULT if it is required
    description: str


@cache
def fields(struct: type[msgspec.Struct]) -> dict[str, Field]:
    info = inspect.type_info(struct)
    assert isinstance(info, inspect.StructType)
    return {field.name: _describe(field) for field in info.fields}


def _describe(field: inspect.Field) -> Field:
    kind, description = field.type, ""
    while isinstance(kind, inspect.Metadata | inspect.UnionType):
        if isinstance(kind, inspect.UnionType):
            kind = next(member for member in kind.types if not isinstance(member, inspect.NoneType))
        else:
            description = description or (kind.extra_json_schema or {}).get("description", "")
            kind = kind.type
    default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    return Field(field.name, kind, default, description)


def convert(values: Mapping[str, object], struct: type[S], label: Callable[[str], str] = "`{}`".format) -> S:
    """Check `values` against `struct`. An error names the value at fault, as `label` spells it."""
    known = fields(struct)
    for name in values:
        if name not in known:
            raise UsageError(f"{label(name)} is unknown; {suggest(name, known)}")
    values = {name: _with_leading_zero(value, known[name]) for name, value in values.items()}
    try:
        return msgspec.convert(values, struct, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(_explain(str(error), values, known, label)) from None
    except UnicodeError:
        raise UsageError("a value is not valid UTF-8; send Thai text as UTF-8") from None


def _with_leading_zero(value: object, field: Field) -> object:
    """People type `.5`, which is no number to msgspec."""
    is_fraction = (
        isinstance(value, str) and value.startswith(".") and isinstance(field.type, inspect.FloatType)
    )
    return f"0{value}" if is_fraction else value


def _explain(
    error: str, values: Mapping[str, object], known: Mapping[str, Field], label: Callable[[str], str]
) -> str:
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", error):
        return f"{label(missing[1])} is required: {known[missing[1]].description}"
    if wrong := re.fullmatch(r"(.*) - at `\$\.(\w+).*`", error, re.DOTALL):
        field = known[wrong[2]]
        given = repr(values[field.name])
        given = given if len(given) <= 60 else given[:60] + "…"
        return f"{label(field.name)} cannot be {given}: {_expectation(field.type, wrong[1])}"
    return error


def _expectation(kind: inspect.Type, reason: str) -> str:
    if isinstance(kind, inspect.LiteralType):
        return "choose from " + ", ".join(map(str, kind.values))
    if isinstance(kind, inspect.BoolType):
        return "expected true or false"
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        limits = {"at least": kind.ge, "above": kind.gt, "at most": kind.le, "below": kind.lt}
        noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
        return ", ".join(
            [f"expected {noun}", *(f"{word} {n}" for word, n in limits.items() if n is not None)]
        )
    if limit := re.fullmatch(r"Expected `(str|array)` of length ([<>])= (\d+)", reason):
        unit = "characters" if limit[1] == "str" else "values"
        return f"expected at most {int(limit[3]):,} {unit}" if limit[2] == "<" else "it may not be empty"
    if reason.startswith("Expected `array"):
        return 'expected a list, such as ["a", "b"]'
    if reason.startswith("Expected `str"):
        return "expected text in quotes"
    return reason[0].lower() + reason[1:]


def suggest(word: str, choices: Collection[str]) -> str:
    """What to try in place of a word that is not among the choices.

    >>> suggest("dealy", ["delay", "scope"])
    'did you mean `delay`?'
    """
    from difflib import get_close_matches

    if close := get_close_matches(word[:100].lower(), choices, n=1):
        return f"did you mean `{close[0]}`?"
    return "choose from " + ", ".join(choices)
