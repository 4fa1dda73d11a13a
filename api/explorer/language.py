"""The explorer's two languages."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from crawler.reasons import WORDINGS, Reason, words

LANGUAGES = ("en", "th")


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


_PAIRS = _read("words.toml")
WORDS = {language: {key: pair[n] for key, pair in _PAIRS.items()} for n, language in enumerate(LANGUAGES)}
REASONS = {"en": WORDINGS, "th": _read("reasons.toml")}

_CODES = {wording: code for code, wording in WORDINGS.items()}
_RANGE = re.compile(r"\s*(en|th)(?:-[\w-]+)?\s*(?:;\s*q=(\d(?:\.\d*)?)\s*)?")


def reason(code: Reason, language: str) -> str:
    return words(code, REASONS[language])


def advice(code: Reason, language: str) -> str:
    """What the owner can do about a seed that gave no page."""
    keys = (f"advice_{part}" for part in (code.replace(":", "_"), *code.split(":")))
    return str(WORDS[language][next((key for key in keys if key in _PAIRS), "advice")])


def stored_outcome(text: str, language: str) -> str:
    """A snapshot keeps a seed's outcome in English.

    >>> stored_outcome("failed: host name not found", "th")
    'ล้มเหลว: ไม่พบชื่อโฮสต์'
    """
    outcome, *causes = text.split(": ")
    translated = (REASONS[language].get(_CODES.get(cause, ""), cause) for cause in causes)
    key = "outcome_partly" if ";" in outcome else f"outcome_{outcome.replace(' ', '_')}"
    return ": ".join([WORDS[language].get(key, outcome), *translated])


def counted(level: str, *, is_all: bool) -> str:
    """The key of the phrase for a level's nodes. One phrase never stands for two numbers."""
    return f"{'all' if is_all else 'fetched'}_{level}"


def preferred(accept_language: str) -> str:
    """The language that an Accept-Language header weighs highest (RFC 9110 12.5.4), or else English.

    >>> preferred("de, en;q=0.5, th-TH;q=0.8"), preferred("th;q=0"), preferred("")
    ('th', 'en', 'en')
    """
    ranges = filter(None, map(_RANGE.fullmatch, accept_language.lower().split(",")))
    weights = [("en", 0.0), *((match[1], float(match[2] or 1)) for match in ranges)]
    return max(weights, key=lambda pair: pair[1])[0]
