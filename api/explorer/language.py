"""The explorer's two languages."""

import re
import tomllib
from importlib.resources import files

LANGUAGES = ("en", "th")

_PAIRS = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
WORDS = {language: {key: pair[n] for key, pair in _PAIRS.items()} for n, language in enumerate(LANGUAGES)}

_RANGE = re.compile(r"\s*(en|th)(?:-[\w-]+)?\s*(?:;\s*q=(\d(?:\.\d*)?)\s*)?")


def preferred(accept_language: str) -> str:
    """The language that an Accept-Language header weighs highest (RFC 9110 12.5.4), or else English.

    >>> preferred("de, en;q=0.5, th-TH;q=0.8"), preferred("th;q=0"), preferred("")
    ('th', 'en', 'en')
    """
    ranges = filter(None, map(_RANGE.fullmatch, accept_language.lower().split(",")))
    weights = [("en", 0.0), *((match[1], float(match[2] or 1)) for match in ranges)]
    return max(weights, key=lambda pair: pair[1])[0]
