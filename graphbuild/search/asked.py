"""What a search asks for.

Spaces and quotes cut the typed text into *parts*. Each part has *terms*, which a page must all have: a Thai
part has one for each of its words, and `ku.ac.th` or a quoted phrase is one term of several words.
"""

import re
from typing import NamedTuple

from graphbuild.text.spelling import folded
from graphbuild.text.words import is_unspaced, placed

_PART = re.compile(r'["“„](\s*[^\s"“”][^"“”]*)["”“]|(\S+?)(?=["“][^"“”]+["”]|\s|$)')
_START_OF_URL = re.compile(r"(?<![\w.])(?:https?://(?:www\.)?|www\.)(?=[\w-]+\.\w)")
_THAI_GRAM = re.compile("(?=([ก-ฮเ-ไ][ก-๎]{2}))")
# ICU cuts a name that it does not know into shreds. These cannot be words: a letter alone, or a silent one.
_SHRED = re.compile("[เ-ไ]?[ก-ฮ]?[ก-ฮ][ิุ]?์|[ก-ฮๆ]|[ะ-ฺ็-๎].*|.*[เ-ไ]")

LONG_THAI = 5  # Letters. So long a run of them is seldom part of another word by chance.


class Term(NamedTuple):
    text: str
    words: tuple[str, ...]  # They must stand next to each other.


class Part(NamedTuple):
    text: str  # Folded.
    terms: tuple[Term, ...]  # There are none if it is only signs.
    is_quoted: bool

    @property
    def pieces(self) -> list[str]:
        """What a title or the anchors must hold between them."""
        return [term.text for term in self.terms] or [self.text]

    @property
    def is_thai(self) -> bool:
        return all("ก" <= letter <= "๎" for letter in self.text)

    @property
    def is_sought_by_letters(self) -> bool:
        """Whether a page's text has it wherever those letters stand, however the words are cut."""
        return bool(thai_grams(self.text)) and (
            self.is_quoted or (self.is_thai and len(self.text) >= LONG_THAI)
        )


def parts_of(typed: str) -> tuple[Part, ...]:
    """The distinct parts of a search.

    >>> [[term.words for term in part.terms] for part in parts_of('ตารางธาตุ๒ "ข่าว ใหม่" ku.ac.th')]
    [[('ตาราง',), ('ธาตุ',), ('2',)], [('ข่าว', 'ใหม่')], [('ku', 'ac', 'th')]]
    """
    found = _PART.findall(_START_OF_URL.sub("", folded(typed)))
    parts = tuple(
        dict.fromkeys(_part(" ".join(quoted.split()) or bare, bool(quoted)) for quoted, bare in found)
    )
    return tuple(part for part in parts if part.terms) or parts  # Beside words, a sign alone is punctuation.


def thai_grams(text: str) -> set[str]:
    """The runs of three Thai letters that do not begin with a mark or a following vowel.

    >>> sorted(thai_grams("ข่าวดี news"))
    ['ข่า', 'วดี']
    """
    return set() if text.isascii() else set(_THAI_GRAM.findall(text))


def is_compound_of(word: str, piece: str) -> bool:
    """Whether a word seems to be a short one joined to another.

    >>> is_compound_of("ประเทศไทย", "ไทย"), is_compound_of("ยามา", "ยาม"), is_compound_of("มากี่ครั้ง", "มาก")
    (True, False, False)
    """
    if word.startswith(piece):
        rest = word.removeprefix(piece)
        return len(rest) >= 3 and _THAI_GRAM.match(rest) is not None
    rest = word.removesuffix(piece)
    return rest != word and len(rest) >= 3 and not "เ" <= rest[-1] <= "ไ"


def terms_of(parts: tuple[Part, ...]) -> list[Term]:
    return list(dict.fromkeys(term for part in parts for term in part.terms))


def _part(text: str, is_quoted: bool) -> Part:
    words = placed(text)
    runs: list[list[tuple[str, int]]] = []
    for word, start in words:
        if runs and (is_quoted or _belong_together(runs[-1][-1][0], word)):
            runs[-1].append((word, start))
        else:
            runs.append([(word, start)])
    terms = (
        Term(text[run[0][1] : run[-1][1] + len(run[-1][0])], tuple(word for word, _ in run)) for run in runs
    )
    return Part(text, tuple(terms), is_quoted)


def _belong_together(word: str, following: str) -> bool:
    if is_unspaced(word) and is_unspaced(following):
        return bool(_SHRED.fullmatch(word) or _SHRED.fullmatch(following))
    return not is_unspaced(word) and not is_unspaced(following)
