"""Where a page's own scripts navigate to, as far as that can be told without running them.

An address counts only if the code plainly goes there: it is the whole of what is assigned to `location`, or
given to `window.open`, or to a function of the page that does so with it. Anything computed is left alone,
since a guess would cost the site a request and give us a false edge.

The patterns work on a script's *skeleton*: the code without its comments and idle spaces, in which each
string is replaced by its number, as in `location="0"`.
"""

import re
from collections.abc import Iterator
from functools import cached_property

_STRING_OR_COMMENT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`)
    | (?:(?<!\\)//|<!--)[^\n]*+ | /\*.*?(?:\*/|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_IDLE_SPACE = re.compile(r"(?<=[+=(,.?:|&])\s++|(?<!\s)\s++(?=[+=(),.?:|&])")
_NAME = r"[A-Za-z_$][\w$]*+"
_EXPRESSION = r"(?:[^;,(){}\n]|\([^()]{0,200}\)){1,300}+"
_WINDOW = (
    r"(?:(?:parent|top|window)\.(?:\w+|frames\[[^\]]{1,20}\])\.|(?:window|document|top|parent|self|opener)\.)"
)
_NAVIGATION = re.compile(
    rf"""(?:(?:(?<![\w$.,])(?<!var\ )(?<!let\ )(?<!const\ ){_WINDOW}{{0,3}}location
            | (?<![\w$])location\.href)=(?![=>])
        | (?<![\w$])location\.(?:replace|assign)\((?={_EXPRESSION}\))
        | (?<![\w$])(?:window|top|parent|self)\.(?:open|navigate)\(
    )({_EXPRESSION})""",
    re.VERBOSE,
)
_FUNCTION = re.compile(rf"(?:function\s+({_NAME})|(?<![\w$])({_NAME})=function)\(([^()]{{0,200}})\)")
_CALL = re.compile(rf"(?<![\w$])(?<!function )({_NAME})\((?=((?:{_EXPRESSION},){{0,8}}+{_EXPRESSION})\))")
_LITERAL = re.compile(r'(?:(?:window\.|document\.)?location\.origin\+)?"(\d+)"')
_CHOICE = re.compile(r'(?:"(\d+)"\+)?[\w$.\[\]()"]+\.(?:value|val\(\))')  # With what is put before it.
_TIMER = re.compile(r'setTimeout\("(\d+)"')
_WRITE = re.compile(r'document\.write(?:ln)?\("(\d+)"\)')
_TEMPLATE = re.compile(r"\$\{|\{\{|<[?%]")

# Functions of Dreamweaver and SharePoint, which may be defined elsewhere, and which argument is the address.
_KNOWN_FUNCTIONS = {"MM_openBrWindow": 0, "MM_goToURL": 1, "STSNavigate": 0, "GoToPage": 0}
_KNOWN_MENU = "MM_jumpMenu"
HINTS = (b"location", b".open", b".navigate", b"document.write", b"MM_", b"STSNavigate", b"GoToPage")

_NEAR = 400  # Characters of a skeleton, within which a function, a variable or a menu's name is looked for.


class Scripts:
    """The inline scripts of one page, and what its handlers can know of them."""

    def __init__(self, sources: list[str]) -> None:
        self._strings: list[str] = []
        relevant = (source for source in sources if any(hint.decode() in source for hint in HINTS))
        self._code = ";\n".join(map(self._skeleton, relevant))
        self._functions = dict(_KNOWN_FUNCTIONS)
        self._bodies: dict[str, str] = {}
        for function in _FUNCTION.finditer(self._code):
            name, parameters = function[1] or function[2], function[3].split(",")
            body = self._bodies[name] = self._code[function.end() :][:_NEAR].partition("function ")[0]
            for target in _NAVIGATION.findall(body):
                # A parameter that the function changes is no longer the address.
                if target.strip() in parameters and not _assignments(target.strip(), body):
                    self._functions[name] = parameters.index(target.strip())

    @property
    def is_unconditional(self) -> bool:
        return not re.search(r"\b(?:if|case)\b|&&|\|\|", self._code)

    def addresses(self, handler: str | None = None) -> list[str]:
        """Return the addresses to which a handler goes, or else the scripts themselves.

        >>> Scripts(["function go(u) { location = u }"]).addresses("go('a.php'); location = '/s?q=' + q")
        ['a.php']
        """
        code = self._code if handler is None else self._skeleton(handler)
        literals = (_LITERAL.fullmatch(target) for _, target in self._targets(code))
        found = (self._strings[int(literal[1])].strip() for literal in literals if literal)
        return [
            address for address in found if address[:1] not in ("", "#") and not _TEMPLATE.search(address)
        ]

    def written_html(self) -> str:
        """Return the markup that the scripts write as it stands."""
        return "".join(self._strings[int(number)] for number in _WRITE.findall(self._code))

    def menu_prefix(self, handler: str, names: list[str]) -> str | None:
        """Tell whether choosing from a `select` goes to the option's value, and what is put before that."""
        if _KNOWN_MENU in handler:
            return ""
        code = self._skeleton(handler)
        called = (self._bodies.get(name, "") for name in re.findall(rf"({_NAME})\(", code))
        for _, prefix in self._choices(";".join([code, *called])):
            return prefix
        for context, prefix in self._own_choices:
            if any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", context) for name in names):
                return prefix
        return None

    @cached_property
    def _own_choices(self) -> list[tuple[str, str]]:
        return list(self._choices(self._code))

    def _choices(self, code: str) -> Iterator[tuple[str, str]]:
        """Yield each navigation to a control's value: the code that leads up to it, and the prefix."""
        for end, target in self._targets(code):
            if choice := _CHOICE.fullmatch(target):
                context = code[max(end - _NEAR, 0) : end]
                context = re.sub(r'"(\d+)"', lambda string: f'"{self._strings[int(string[1])]}"', context)
                yield context, self._strings[int(choice[1])] if choice[1] else ""

    def _targets(self, code: str) -> Iterator[tuple[int, str]]:
        """Yield the expressions that are navigated to, with where each ends. A variable gives its value."""
        found = [(match.end(), match[1]) for match in _NAVIGATION.finditer(code)]
        if any(name in code for name in self._functions):
            for call in _CALL.finditer(code):
                if (place := self._functions.get(call[1])) is not None:
                    found += [(call.end(2), argument) for argument in call[2].split(",")[place : place + 1]]
        for end, expression in found:
            target = expression.strip()
            if re.fullmatch(_NAME, target):
                before = code[max(end - _NEAR, 0) : end]
                is_parameter = re.search(rf"function[^(]*\([^()]*(?<![\w$]){re.escape(target)}[,)]", before)
                values = [] if is_parameter else _assignments(target, before)
                target = values[0].strip() if len(values) == 1 else ""
            yield end, target

    def _skeleton(self, source: str) -> str:
        def replace(token: re.Match[str]) -> str:
            if token[1] is None:
                return " "
            self._strings.append(_ESCAPE.sub(_unescape, token[1][1:-1]))
            return f'"{len(self._strings) - 1}"'

        def one_level(text: str) -> str:
            # A quote that opens no string, as in a regular expression, must not pass for a number's.
            pieces, position = [], 0
            for token in _STRING_OR_COMMENT.finditer(text):
                pieces += [text[position : token.start()].replace('"', "'"), replace(token)]
                position = token.end()
            return _IDLE_SPACE.sub("", "".join([*pieces, text[position:].replace('"', "'")]))

        code = one_level(source.removeprefix("javascript:"))
        timers = (one_level(self._strings[int(number)]) for number in _TIMER.findall(code))
        return ";\n".join([code, *timers])


def _assignments(name: str, code: str) -> list[str]:
    """Return what is assigned to a variable. What is added to it with `+=` comes as an empty text."""
    found = re.findall(rf"(?<![\w$.]){re.escape(name)}(\+?)=(?![=>])({_EXPRESSION})", code)
    return ["" if plus else value for plus, value in found]


def _unescape(escape: re.Match[str]) -> str:
    if escape[3]:
        return " " if escape[3] in "nrt\n" else escape[3]
    code = int(escape[1] or escape[2], 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)
