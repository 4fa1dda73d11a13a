"""The words of a text. Where a script is written without spaces, they are character n-grams."""

import re
from operator import add

from crawler.common.text import SYMBOLS, UNSPACED

_UNSPACED = re.compile(f"([{UNSPACED}]+)")
_SYMBOL = re.compile(f"[{SYMBOLS}]")
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256)).lower()

_STOP_WORDS = """
    about above after again against all also am an and any are as at be because been before being below
    between both but by can could did do does down during each few for from further had has have having he
    her here hers him his how however if in into is it its itself just may me might more most much must my
    no nor not now of off on once only or other our out over own same shall she should so some such than
    that the their them then there these they this those through to too under until up upon us very was we
    were what when where which while who whom why will with would you your
    และ ที่ ของ ใน การ ความ เป็น หรือ โดย ซึ่ง จาก ได้ ให้ กับ แต่ ว่า นี้ นั้น แล้ว ด้วย อยู่ เช่น คือ
    一个 一些 一种 我们 他们 你们 这个 那个 这些 这样 可以 因为 所以 但是 而且 以及 或者 如果 就是 没有 已经
"""
STOP_WORDS = frozenset(_STOP_WORDS.split()) | frozenset("abcdefghijklmnopqrstuvwxyz")


def words(text: str) -> list[str]:
    """Return the words in order and in lower case: pairs of Chinese characters, and fours of Thai ones.

    >>> words("Acid–base 2: 有机化学，ธาตุแท้")
    ['acid', 'base', '有机', '机化', '化学', 'ธาตุ', 'าตุแ', 'ตุแท', 'ุแท้']
    """
    text = text.encode(errors="replace").translate(_ONLY_LETTERS).decode()
    if text.isascii():
        return text.split()
    found: list[str] = []
    for number, piece in enumerate(_UNSPACED.split(_SYMBOL.sub(" ", text))):
        found += _grams(piece) if number % 2 else piece.lower().split()
    return found


def _grams(run: str) -> list[str]:
    if run[0] < "\u3000":
        return [run[start : start + 4] for start in range(len(run) - 3)] or [run]
    return list(map(add, run, run[1:])) or [run]
