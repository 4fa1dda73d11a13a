"""An entity, and how its name is compared."""

import unicodedata

import msgspec

from crawler.entities.prefixes import Prefix

VALUE_SEPARATOR = "; "  # Between the values that an entity's rows give for one tag.


class Entity(msgspec.Struct):
    name: str
    prefixes: list[Prefix]
    tags: dict[str, str] = {}
    outcome: str | None = None  # Of its seeds, in a snapshot.


def folded(text: str) -> str:
    """Names and tags are the same in either case, however they are spaced, and without what is invisible.

    >>> folded("North\\u200b  College") == folded("north college")
    True
    """
    letters = (each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    return " ".join("".join(letters).split()).casefold()
