"""`topic train` and `topic score`."""

import random
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from api.settings import Settings
from api.workspace.remembered import with_earlier_flags
from crawler.common.errors import NotFoundError, UsageError, YongyaiError
from crawler.common.text import printable
from crawler.common.urls import readable
from crawler.common.workers import Workers, available_cores
from crawler.examples import negatives
from crawler.examples.reader import Example, Reader
from crawler.settings import CrawlSettings
from crawler.topic import training
from crawler.topic.model import Topic
from yongyai.work.console import TERMINAL, command, count, say
from yongyai.work.crawl import load_seeds

_ENOUGH_DRAWN = 40  # With fewer from the repository, a walk adds to them.
_FEATURES_SHOWN = 20


def train_or_score(workspace: Path, given: dict[str, Any]) -> None:
    flags = with_earlier_flags(given, workspace, TERMINAL.list_flags, crawls=False)
    settings = Settings(flags, workspace).get(CrawlSettings)
    if given["action"] == "score":
        _score(given["model"], given["pages"], settings)
    else:
        _train(workspace, given, settings)


def _train(workspace: Path, given: dict[str, Any], settings: CrawlSettings) -> None:
    positive, negative = given["positive"], given["negative"]
    output, classifier = given["output"], given["classifier"]
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(f"{output} cannot be written; after -o, name a file in a folder that exists")
    for source in filter(None, (positive, negative)):
        if not Path(source).exists() and source != "-":
            raise NotFoundError(f"there is no {source}; give a folder of pages, or a file that lists URLs")
        if Path(source).resolve() == output.resolve():
            raise UsageError(f"{output} holds the examples; name another file after -o")
    with _reader(settings) as reader:
        on_topic = _examples(positive, "positive", reader)
        off_topic = (
            _examples(negative, "negative", reader) if negative else _draw(workspace, on_topic, reader)
        )
    topic, quality = training.train_and_assess(
        [example.text for example in on_topic], [example.text for example in off_topic], classifier
    )
    addresses = tuple(example.url for example in on_topic if example.url)
    msgspec.structs.replace(topic, examples=addresses).save(output)

    strongest = [word for word, weight in topic.weights.items() if weight > 0][:_FEATURES_SHOWN]
    print(f"Trained {classifier} on {len(on_topic):,} positive and {len(off_topic):,} negative examples.")
    print(
        f"Cross-validated in {training.FOLDS} folds: "
        f"precision {quality.precision:.0%}, recall {quality.recall:.0%}, F1 {quality.f1:.0%}."
    )
    print(printable(f"Strongest features: {', '.join(strongest)}"))
    crawl = f"crawl {'' if addresses else 'SEEDS '}--topic {shlex.quote(str(output))}"
    if (workspace / "repository").is_dir():  # A topic would widen that crawl, and change what its nodes are.
        workspace = Path(f"{workspace.resolve().name}-{output.stem}")
    proxy = ", with your --proxy" if settings.proxy else ""
    print(printable(f"Saved {output}. Next: {command(crawl, workspace)}{proxy}."))


def _score(model: Path, sources: Sequence[str], settings: CrawlSettings) -> None:
    topic = Topic.load(model)
    paths = [Path(source) for source in sources if "://" not in source and Path(source).exists()]
    others = [source for source in sources if Path(source) not in paths]
    if missing := next((source for source in others if "://" not in source and source != "-"), None):
        raise NotFoundError(f"there is no {missing}; check the path, or give a URL that starts with http://")
    with _reader(settings) as reader:
        pages = [page for path in paths for page in reader.read(path)]
        pages += _fetch(others, reader) if others else []
    if not (pages := _usable(pages)):
        raise YongyaiError("no page could be read; give HTML or text files, folders of them, or URLs")
    print("relevance\tscore\tpage")
    for page in pages:
        cosine = topic.score(page.text)
        print(f"{topic.relevance(cosine):.3f}\t{cosine:.3f}\t{printable(_shown(page))}")


@contextmanager
def _reader(settings: CrawlSettings) -> Iterator[Reader]:
    with TemporaryDirectory(prefix="yongyai-") as scratch, Workers(min(available_cores(), 4)) as workers:
        yield Reader(workers, Path(scratch), settings)


def _fetch(sources: Sequence[str], reader: Reader) -> list[Example]:
    addresses = load_seeds(sources, TERMINAL).urls
    say(f"Fetching {count(len(addresses), 'page')}.")
    return reader.fetch(addresses)


def _examples(source: str, kind: str, reader: Reader) -> list[Example]:
    pages = reader.read(Path(source)) if Path(source).is_dir() else _fetch([source], reader)
    firsts: dict[str, str] = {}
    for number, page in enumerate(pages):  # Copies would make cross-validation look too good.
        if not page.failure and (first := firsts.setdefault(page.text, page.name)) != page.name:
            pages[number] = Example(page.name, failure=f"the same text as {first}")
    usable = _usable(pages)
    training.require_enough(len(usable), kind)
    return usable


def _usable(pages: Sequence[Example]) -> list[Example]:
    for page in pages:
        if page.failure:
            say(f"Left out {_shown(page)}: {page.failure}.")
    return [page for page in pages if not page.failure]


def _shown(page: Example) -> str:
    return readable(page.name) if "://" in page.name else page.name


def _draw(workspace: Path, positives: Sequence[Example], reader: Reader) -> list[Example]:
    rng = random.Random(0)
    stored = negatives.from_repository(workspace, reader, rng)
    drawn, origin = negatives.choose(stored, positives), f"the repository in {workspace}"
    if len(drawn) < _ENOUGH_DRAWN and (fetched := [page for page in positives if page.url]):
        say(f"Walking at random for negative examples: at most {negatives.WALKERS * negatives.STEPS} pages.")
        origin = f"a random walk and {origin}" if drawn else "a random walk"
        drawn = negatives.choose(negatives.from_walk(fetched, reader, rng) + stored, positives)
    if len(drawn) < training.MIN_EXAMPLES:
        raise UsageError(
            f"{origin} gave {count(len(drawn), 'page')} on other subjects in the examples' languages, "
            "too few; give some with --negative, or name a workspace that holds a crawl with -d"
        )
    say(f"Drew {count(len(drawn), 'negative example')} from {origin}.")
    return drawn
