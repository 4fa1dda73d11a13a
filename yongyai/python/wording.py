"""Messages are written for the command line. This rewords their commands and flags as Python."""

import re
import shlex
from contextlib import AbstractContextManager, suppress

from msgspec.inspect import BoolType, FloatType, IntType, LiteralType

from api.questions import QUESTIONS
from api.settings import CompactSettings
from api.values import Field, fields
from crawler.common.errors import YongyaiError
from crawler.settings import CrawlSettings
from graphbuild.settings import BuildSettings

_METHODS = {"crawl", "build", "export", "add", "compact", *QUESTIONS}
_STRUCTS = (
    CrawlSettings,
    BuildSettings,
    CompactSettings,
    *(question.parameters for question in QUESTIONS.values()),
)
_FIELDS = {name: field for struct in _STRUCTS for name, field in fields(struct).items()}
_OTHER_PARAMETERS = "config", "top"
_PHRASES = {
    "run the same command": "repeat the call",
    "the same crawl command": "`crawl()`",
    "Ctrl-C stops": "An interrupt stops",
    " with -d": " in `Workspace(path)`",
    "give -o ": "give `output` ",
    "`--topic FILE`": "--topic FILE",
    "expected true or false": "expected True or False",
}

_COMMAND = re.compile(r"`yongyai ([^`]+)`")
_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?: (\w+(?:-\w+)*))?")
# A command that Python has no method for is matched too, so that its flags are left as they are.
_COMMAND_OR_FLAG = re.compile(f"{_COMMAND.pattern}|{_FLAG.pattern}")


def in_python(message: str) -> str:
    """Reword a message.

    >>> in_python("try --scope all, a larger --max-pages, or `yongyai build --keep-query -d study`")
    "try `scope='all'`, a larger `max_pages`, or `build(keep_query=True)`"
    """
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _COMMAND_OR_FLAG.sub(_reword, message)


class errors_in_python(AbstractContextManager[None]):  # noqa: N801 - used as a function, like `suppress`
    """Reword our own errors, and drop the inner frames, which would bury the message in a notebook."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, YongyaiError):
            error.args = (in_python(str(error)),)
            raise error.with_traceback(None)


def keyword(name: str, value: object) -> str:
    """Spell a setting as an argument. A number may be given as text, and a word in capitals stays a word."""
    is_number = name == "top" or (name in _FIELDS and isinstance(_FIELDS[name].type, IntType | FloatType))
    return f"{name}={value if is_number else _literal(value)}"


def _literal(value: object) -> str:
    return value if isinstance(value, str) and value.isalpha() and value.isupper() else repr(value)


def _reword(found: re.Match[str]) -> str:
    command, flag, next_word = found.groups()
    if command:
        with suppress(ValueError):  # Its quotes do not pair up.
            return _call(shlex.split(command)) or found[0]
        return found[0]
    name = flag.replace("-", "_")
    field = _FIELDS.get(name)
    if field is None and name not in _OTHER_PARAMETERS:
        return found[0]
    if next_word and _is_value(next_word, field):
        return f"`{keyword(name, next_word)}`"
    return f"`{name}` {next_word}" if next_word else f"`{name}`"


def _is_value(word: str, field: Field | None) -> bool:
    """Tell a flag's value from the next word of the sentence."""
    is_choice = field is not None and isinstance(field.type, LiteralType) and word in field.type.values
    return is_choice or word.isupper() or word[0].isdigit()


def _call(words: list[str]) -> str | None:
    if not words or words[0] not in _METHODS:
        return None
    arguments, rest = [], iter(words[1:])
    for word in rest:
        name = word.removeprefix("--").replace("-", "_")
        if word == "-d":
            next(rest, None)
        elif not word.startswith("--"):
            arguments.append(_literal(word))
        elif name in _FIELDS and isinstance(_FIELDS[name].type, BoolType):
            arguments.append(keyword(name, True))
        else:
            arguments.append(keyword(name, next(rest, "")))
    return f"`{words[0]}({', '.join(arguments)})`"
