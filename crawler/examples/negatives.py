"""Negative examples for a user who has only positive ones: pages taken at random, in the same scripts."""

import math
import random
import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from crawler.examples.reader import Example, Reader, from_capture
from crawler.parse import thai
from crawler.storage import repository, webbase
from crawler.topic.model import page_words

WANTED = 200
WALKERS, STEPS = 40, 4

_DRAWS = 3 * WANTED  # Some repeat, and some are not pages.


def from_repository(workspace: Path, reader: Reader, rng: random.Random) -> list[Example]:
    """Return the pages found at random places in the repository."""
    files = repository.site_files(workspace)
    sizes = {file: size for file in files if (size := file.stat().st_size)}
    drawn = rng.choices(list(sizes), list(sizes.values()), k=_DRAWS) if sizes else []
    found = reader.workers.map(_page_near, drawn, [rng.randrange(sizes[file]) for file in drawn])
    return [example for example in found if example]


def from_walk(positives: Sequence[Example], reader: Reader, rng: random.Random) -> list[Example]:
    """Follow random links away from the positives, and return the pages met, the farthest first."""
    met: list[Example] = []
    asked = {url for example in positives for url in (example.name, example.url)}
    last, scripts = list(positives), {script(example.text) for example in positives}
    for _ in range(STEPS):
        links = _new_links(last, asked) or _new_links([*positives, *met], asked)
        if not links:
            break
        step = rng.sample(links, min(WALKERS, len(links)))
        asked.update(step)
        last = [page for page in reader.fetch(step) if not page.failure and script(page.text) in scripts]
        met = last + met
    return met


def choose(candidates: Sequence[Example], positives: Sequence[Example]) -> list[Example]:
    """Keep those in the positives' scripts that do not seem to be on the topic themselves."""
    scripts = {script(example.text) for example in positives}
    known = {example.text for example in positives}
    by_text = {page.text: page for page in candidates if not page.failure and page.text not in known}
    others = [page for page in by_text.values() if script(page.text) in scripts]
    vectors = _vectors([*positives, *others])
    total: dict[str, float] = {}
    for word, weight in chain.from_iterable(vector.items() for vector in vectors[: len(positives)]):
        total[word] = total.get(word, 0) + weight
    sums = [sum(weight * total.get(word, 0) for word, weight in vector.items()) for vector in vectors]
    # Mean cosines with the positives. That of a positive leaves out its 1 with itself.
    on_topic = (statistics.median(sums[: len(positives)]) - 1) / (len(positives) - 1)
    likeness = [each / len(positives) for each in sums[len(positives) :]]
    off_topic = sorted(likeness)[len(likeness) // 4] if others else 0
    halfway = (on_topic + off_topic) / 2
    return [page for page, like in zip(others, likeness, strict=True) if like < halfway][:WANTED]


def script(text: str) -> str:
    """Name the script of a page. Latin gives way to any other that has a fair share of the letters.

    >>> script("Home News เคมี"), script("化学 pH"), script("Chemistry")
    ('THAI', 'CJK', 'LATIN')
    """
    letters: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, text[:20_000])).items():
        letters[unicodedata.name(letter, "?").split()[0]] += count
    least = thai.MIN_SHARE * letters.total()
    return next((name for name, n in letters.most_common() if name != "LATIN" and n >= least), "LATIN")


def _new_links(pages: Sequence[Example], asked: set[str]) -> list[str]:
    return sorted({url for page in pages for url in page.links} - asked)


def _page_near(path: Path, offset: int) -> Example | None:
    start = webbase.boundary(path, offset) or 0
    for record in webbase.read(path, start, start + 1):
        if isinstance(record, webbase.Record) and record.capture.role == "page":
            return from_capture(record.capture.url, record.capture)
    return None


def _vectors(pages: Sequence[Example]) -> list[dict[str, float]]:
    """Unit tf-idf vectors of all the words, since features can only be chosen once there are negatives."""
    bags = [Counter(page_words(page.text)) for page in pages]
    idf = {word: math.log(len(bags) / n) for word, n in Counter(chain.from_iterable(bags)).items()}
    vectors = []
    for bag in bags:
        length = math.hypot(*(count * idf[word] for word, count in bag.items())) or 1
        vectors.append({word: count * idf[word] / length for word, count in bag.items()})
    return vectors
