import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, as in Debian 12, Python matches `(?:a)*+` wrongly. `(?>(?:a)*)` means the same."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    packages = "crawler", "graphbuild", "api", "yongyai"
    files = [file for package in packages for file in (ROOT / package).rglob("*.py")]
    assert files and [file for file in files if possessive.search(file.read_text("utf-8"))] == []
