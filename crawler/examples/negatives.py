"""Negative examples for a user who has only positive ones: pages taken at random, in the same scripts."""

import random
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crawler.examples.reader import Example, Reader, from_capture
from crawler.parse import thai
from crawler.storage import repository, webbase
from crawler.topic import features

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
    counts, words = features.count_words(page.text for page in [*positives, *others])
    if not (others and words):
        return []
    vectors = features.tf_idf(counts).transform(counts)
    # A page's likeness is its mean cosine with the positives. A positive's leaves out its 1 with itself.
    sums = vectors @ np.ravel(vectors[: len(positives)].sum(axis=0))
    on_topic = (np.median(sums[: len(positives)]) - 1) / (len(positives) - 1)
    likeness = sums[len(positives) :] / len(positives)
    off_topic = np.sort(likeness)[len(likeness) // 4]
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
