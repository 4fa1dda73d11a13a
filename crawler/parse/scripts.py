"""Where a page's own scripts navigate to, as far as that can be told without running them.

An address counts only if the code plainly goes there: it is the whole of what is assigned to `location`, or
given to `window.open`, or to a function of the page that does so with it. Anything computed is left alone,
since a guess would cost the site a request and give us a false edge.

The patterns work on a script's *skeleton*: the code without its comments and idle spaces, in which each
string is replaced by its number, as in `location="0"`. Each looks only a bounded way from where it starts,
or consumes what it has looked at, so the time is linear in the length of the page.
"""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import lru_cache
from typing import Self

_TOKEN = re.compile(
    r"""(?=["'`/<]) (?:
        "((?>(?:[^"\\\n]++|\\.)*))"? | '((?>(?:[^'\\\n]++|\\.)*))'? | `([^`]*+)`  # A string.
        | (?:(?<!\\)//|<!--)[^\n]*+ | /\*.*?(?:\*/|\Z)  # A comment.
        # A regular expression, which may hold quotes. It differs from a division in what precedes it.
        | (?:(?<=[(,=:!&|?])|(?<=[(,=:!&|?]\ ))/(?>(?:[^/\\\n[]|\\.|\[[^]\n]{0,80}+\]){1,200})/
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_IDLE_SPACE = re.compile(r"\s(?:(?<=[+=(\[,.?:|&]\s)\s*+|(?<!\s\s)\s*+(?=[+=()\],.?:|&]))")
_MEMBER = re.compile(r'\["(\d+)"\]')
_JQUERY_ATTRIBUTE = re.compile(r'(?:\$|jQuery)\(((?:window\.)?location)\)\.(?:attr|prop)\("(\d+)",')
_NAME = r"[A-Za-z_$][\w$]*+"
_EXPRESSION = r"(?>(?:[^;,(){}\n]|\([^()]{0,200}\)){1,300})"
_WINDOW = (
    r"(?:(?:parent|top|window)\.(?:\w+|frames\[[^\]]{1,20}\])\.|(?:window|document|top|parent|self|opener)\.)"
)
_NAVIGATION = re.compile(
    rf"""(?:(?:(?<![\w$.,])(?<!var\ )(?<!let\ )(?<!const\ ){_WINDOW}{{0,3}}location
            | (?<![\w$])location\.(?:href|pathname))=(?![=>])
        | (?<![\w$])location\.(?:replace|assign)\((?={_EXPRESSION}\))
        | (?<![\w$])(?:window|top|parent|self)\.(?:open|navigate)\(
    )({_EXPRESSION})""",
    re.VERBOSE,
)
_FUNCTION = re.compile(rf"(?:function\s+({_NAME})|(?<![\w$])({_NAME})=function)\(([^()]{{0,200}})\)")
_CALL = re.compile(rf"(?<![\w$])(?<!function )({_NAME})\(")
_ARGUMENTS = re.compile(rf"(?>(?:{_EXPRESSION},){{0,8}}){_EXPRESSION}(?=\))")
_PARAMETERS = re.compile(r"function[\s\w$]*+\(([^()]*+)\)")
_ASSIGNMENT = re.compile(rf"(?<![\w$.])({_NAME})(\+?)=(?![=>])(?=({_EXPRESSION}))")
_STRING = re.compile(r'"(\d+)"')
_LOCATION = r"(?:window\.|document\.)?location\."
_OWN_ORIGIN = rf'{_LOCATION}origin\+|(?:{_LOCATION}protocol\+)?"(\d+)"\+{_LOCATION}host(?:name)?\+'
_LITERAL = re.compile(rf'(?:{_OWN_ORIGIN})?("\d+"(?:\+"\d+")*)')
_OWN_DATA = re.compile(
    r'this\.dataset\.([a-z]+)|(?:this\.getAttribute|(?:\$|jQuery)\(this\)\.(data|attr))\("(\d+)"\)'
)
_CHOICE = re.compile(r'(?:"(\d+)"\+)?[\w$.\[\]()"]+\.(?:value|val\(\))')  # With what is put before it.
_TIMER = re.compile(r'setTimeout\("(\d+)"')
_WRITE = re.compile(r'document\.write(?:ln)?\("(\d+)"\)')
_TEMPLATE = re.compile(r"\$\{|\{\{|<[?%]")

# Functions of Dreamweaver and SharePoint, which may be defined elsewhere, and which argument is the address.
_KNOWN_FUNCTIONS = {"MM_openBrWindow": 0, "MM_goToURL": 1, "STSNavigate": 0, "GoToPage": 0}
_KNOWN_MENU = "MM_jumpMenu"
_HINTS = "location", ".open", ".navigate", "document.write", "MM_", "STSNavigate", "GoToPage"
# A handler that needs no script has one of these words, and then what follows it in code. Each costs a
# search of the whole page.
_HANDLER_HINTS = {
    b"location": re.compile(rb"""location(?:\s*+=|\.[hrap]|["']?[])]|&#?\w+;\]|\[|%)"""),
    b"w.open": re.compile(rb"\.open\s*+[(%]"),
}

_MAX_CODE = 1_000_000  # Characters of a page's scripts. More could use up its time, and lose its plain links.
_MAX_SHARED = 50_000  # Characters of scripts that are kept for the next page.
_NEAR = 400  # Characters of a skeleton, within which a function, a variable or a menu's name is looked for.
_MAX_PREFIX = 2000  # Characters before a menu's value, or in a string that may hold a menu's name.


class Scripts:
    """The inline scripts of one page, and what its handlers can know of them."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._strings: dict[str, str] = {}  # By number.
        self._code = ";\n".join(map(self._skeleton, sources))
        self._functions = dict(_KNOWN_FUNCTIONS)
        self._bodies: dict[str, str] = {}
        for function in _FUNCTION.finditer(self._code):
            name, parameters = function[1] or function[2], function[3].split(",")
            body = self._code[function.end() : function.end() + _NEAR].partition("function ")[0]
            self._bodies[name] = body
            for target in {target.strip() for target in _NAVIGATION.findall(body)}.intersection(parameters):
                if not _assignments(target, body):  # A parameter that is changed is no longer the address.
                    self._functions[name] = parameters.index(target)
        self._handlers: dict[str, list[str]] = {}  # The targets of those seen so far.
        self._own_targets = list(self._targets(self._code))
        self._menus: dict[str, str] = {}  # The prefix for each word that may be the name of a menu.
        for end, target in self._own_targets:
            self._note_menu(target, self._code[max(end - _NEAR, 0) : end])

    def for_one_page(self) -> Self:
        """Return a copy, to which a page's handlers can add."""
        own = copy(self)
        own._strings, own._menus, own._handlers = dict(self._strings), dict(self._menus), {}
        return own

    @property
    def is_unconditional(self) -> bool:
        return not re.search(r"\b(?:if|case)\b|&&|\|\|", self._code)

    def addresses(self, handler: str | None = None) -> list[str]:
        """Return the addresses to which a handler goes, or else the scripts themselves.

        >>> Scripts(["function go(u) { location = u }"]).addresses("go('a.php'); location = '/s?q=' + q")
        ['a.php']
        """
        matches = filter(None, map(_LITERAL.fullmatch, self._targets_of(handler)))
        literals = (match[2] for match in matches if not match[1] or self._string(match[1]).endswith("//"))
        found = ("".join(map(self._string, _STRING.findall(literal))).strip() for literal in literals)
        return [
            address for address in found if address[:1] not in ("", "#") and not _TEMPLATE.search(address)
        ]

    def attributes(self, handler: str | None = None) -> list[str]:
        """Return the `data-` attributes to whose value a handler goes, or else the scripts' listeners.

        >>> Scripts(["$('tr').click(function () { location = $(this).data('href') })"]).attributes()
        ['data-href']
        """
        names = []
        for own in filter(None, map(_OWN_DATA.fullmatch, self._targets_of(handler))):
            name = own[1] or self._string(own[3])
            names.append(f"data-{name}" if own[1] or own[2] == "data" else name)
        return [name for name in dict.fromkeys(names) if re.fullmatch(r"data-[a-z-]{1,40}", name)]

    def written_html(self) -> str:
        """Return the markup that the scripts write as it stands."""
        return "".join(map(self._string, _WRITE.findall(self._code)))

    def menu_prefix(self, handler: str, names: list[str]) -> str | None:
        """Tell whether choosing from a `select` goes to the option's value, and what is put before that.

        Ask for the addresses of the page's handlers first, since a button beside the menu may do the going.
        """
        if _KNOWN_MENU in handler:
            return ""
        code = self._skeleton(handler)
        called = (self._bodies.get(name, "") for name in dict.fromkeys(_CALL.findall(code)))
        for _, target in self._targets(";".join([code, *called])):
            if (prefix := self._prefix(target)) is not None:
                return prefix
        return next((self._menus[name] for name in names if name in self._menus), None)

    def _prefix(self, target: str) -> str | None:
        """Return what is put before a control's value, if that is where `target` goes."""
        if not (choice := _CHOICE.fullmatch(target)):
            return None
        prefix = self._string(choice[1] or "")
        return prefix if len(prefix) <= _MAX_PREFIX else None

    def _note_menu(self, target: str, context: str) -> None:
        if (prefix := self._prefix(target)) is not None:
            context = _STRING.sub(lambda string: f'"{self._string(string[1])[:_MAX_PREFIX]}"', context)
            for word in re.findall(r"[\w-]+", context):
                self._menus.setdefault(word, prefix)

    def _targets_of(self, handler: str | None) -> list[str]:
        if handler is None:
            return [target for _, target in self._own_targets]
        if handler not in self._handlers:
            self._handlers[handler] = [target for _, target in self._targets(self._skeleton(handler))]
            for target in self._handlers[handler]:
                self._note_menu(target, context=target)
        return self._handlers[handler]

    def _targets(self, code: str) -> Iterator[tuple[int, str]]:
        """Yield the expressions that are navigated to, with where each ends. A variable gives its value."""
        found = [(match.end(), match[1]) for match in _NAVIGATION.finditer(code)]
        for call in _CALL.finditer(code):
            place = self._functions.get(call[1])
            if place is not None and (arguments := _ARGUMENTS.match(code, call.end())):
                found += [(arguments.end(), each) for each in arguments[0].split(",")[place : place + 1]]
        for end, expression in found:
            target = expression.strip()
            if re.fullmatch(_NAME, target):
                before = code[max(end - _NEAR, 0) : end]
                is_parameter = any(target in each.split(",") for each in _PARAMETERS.findall(before))
                values = [] if is_parameter else _assignments(target, before)
                target = values[0].strip() if len(values) == 1 else ""
            yield end, target

    def _string(self, number: str) -> str:
        return self._strings.get(number, "")

    def _skeleton(self, source: str) -> str:
        code = self._without_strings(source.removeprefix("javascript:"))
        timers = [self._without_strings(self._string(number)) for number in _TIMER.findall(code)]
        code = ";\n".join([code, *timers])
        return _JQUERY_ATTRIBUTE.sub(self._as_assignment, _MEMBER.sub(self._with_dot, code))

    def _without_strings(self, source: str) -> str:
        def replace(token: re.Match[str]) -> str:
            if token.lastindex is None:
                return " " if token[0].startswith(("//", "/*", "<")) else "/./"
            number = str(len(self._strings))
            self._strings[number] = _ESCAPE.sub(_unescape, token[token.lastindex])
            return f'"{number}"'

        return _IDLE_SPACE.sub("", _TOKEN.sub(replace, source))

    def _with_dot(self, member: re.Match[str]) -> str:
        """Spell `window["location"]` as `window.location`."""
        name = self._string(member[1])
        return f".{name}" if name in ("location", "href", "replace", "assign") else member[0]

    def _as_assignment(self, call: re.Match[str]) -> str:
        """Spell `$(location).attr("href", …)` as `(location.href=…)`."""
        return f"({call[1]}.href=" if self._string(call[2]) == "href" else call[0]


def read(sources: list[str], html: bytes, *, has_few_links: bool) -> Scripts | None:
    """Read a page's scripts, unless a glance shows that neither they nor its handlers go anywhere."""
    relevant = tuple(_worth_reading(sources))
    starts = ((html.find(word), pattern) for word, pattern in _HANDLER_HINTS.items())
    if not (
        relevant
        or any(start >= 0 and pattern.search(html, start) for start, pattern in starts)
        # Rarer ways, and functions from a script's own file, are sought where the page may depend on them.
        or (has_few_links and any(hint.encode() in html for hint in _HINTS))
    ):
        return None
    return _shared(relevant).for_one_page() if sum(map(len, relevant)) <= _MAX_SHARED else Scripts(relevant)


@lru_cache(maxsize=64)
def _shared(sources: tuple[str, ...]) -> Scripts:
    """The pages of a site mostly have the same scripts."""
    return Scripts(sources)


def _worth_reading(sources: list[str]) -> Iterator[str]:
    left = _MAX_CODE
    for source in sources:
        if len(source) <= left and any(hint in source for hint in _HINTS):
            left -= len(source)
            yield source


def _assignments(name: str, code: str) -> list[str]:
    """Return what is assigned to a variable. What is added to it with `+=` comes as an empty text."""
    return ["" if plus else value for variable, plus, value in _ASSIGNMENT.findall(code) if variable == name]


def _unescape(escape: re.Match[str]) -> str:
    if escape[3]:
        return " " if escape[3] in "nrt\n" else escape[3]
    code = int(escape[1] or escape[2], 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)
