"""How soon each strategy finds a subject's pages on Wikispeedia, which is read from YONGYAI_TEST_DATA."""

import argparse
import json
import lzma
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple, get_args

from benchmarks import repositories
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.common import urls
from crawler.settings import Strategy
from crawler.storage import webbase
from crawler.storage.capture import Capture
from graphbuild import Graph
from graphbuild.analysis import experiment
from graphbuild.build import build

SITE = "wikispeedia.test"
SUBJECTS = ["Chemistry", "Physics", "British History", "Religion", "Music", "IT"]
MARKS = (200, 300)  # Pages fetched.
GOAL = 0.48  # Of recall.
MAX_PAGES = 1000


class Outcome(NamedTuple):
    targets: int
    recalls: list[float]  # At the marks.
    pages_to_goal: float  # Infinite if MAX_PAGES did not do.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--subjects", nargs="+", default=SUBJECTS, help="any level of the articles' categories"
    )
    parser.add_argument("--splits", type=int, default=5, help="for each subject")
    parser.add_argument("--strategies", nargs="+", choices=get_args(Strategy), default=get_args(Strategy))
    given = parser.parse_args()
    if "YONGYAI_TEST_DATA" not in os.environ:
        parser.error("set YONGYAI_TEST_DATA to the folder that holds wikispeedia.jsonl.xz")
    workspace = repositories.kept("wikispeedia", write)
    labels: dict[str, list[str]] = json.loads((workspace / "subjects.json").read_text())
    if unknown := [subject for subject in given.subjects if subject not in labels]:
        large = sorted(subject for subject, pages in labels.items() if len(pages) >= 80)
        parser.error(f"there is no subject {unknown[0]!r}; the large ones are {', '.join(large)}")

    trial = partial(try_split, workspace, given.strategies)
    with ProcessPoolExecutor() as pool:
        pending = {s: pool.map(partial(trial, labels[s]), range(given.splits)) for s in given.subjects}
        trials = {subject: list(splits) for subject, splits in pending.items()}
    trials["all"] = [split for splits in trials.values() for split in splits]
    rows = {
        f"{subject}, {strategy}": columns([split[strategy] for split in splits])
        for subject, splits in trials.items()
        for strategy in given.strategies
    }
    print_table(f"Target recall, as the mean of {given.splits} splits a subject; pages as the median.", rows)


def write(workspace: Path) -> None:
    """Write the articles as a repository, with their URLs by subject beside it, and build it."""
    labels: dict[str, list[str]] = {}

    def pages() -> Iterator[webbase.Packed]:
        with lzma.open(Path(os.environ["YONGYAI_TEST_DATA"], "wikispeedia.jsonl.xz")) as lines:
            for article in map(json.loads, lines):
                url = urls.address(f"http://{SITE}/wiki/{article['name']}")
                assert url
                for subject in {part for name in article["categories"] for part in name.split(".")[1:]}:
                    labels.setdefault(subject.replace("_", " "), []).append(url)
                yield webbase.pack(Capture(url, 0, 200, repositories.HEAD, article["html"].encode()))

    repositories.append(workspace, SITE, pages())
    (workspace / "subjects.json").write_text(json.dumps(labels))
    build(workspace)


def try_split(
    workspace: Path, strategies: list[Strategy], relevant: list[str], seed: int
) -> dict[str, Outcome]:
    graph = Graph.open(workspace)
    split = experiment.draw_split(graph, set(map(graph.id, relevant)), None, seed)
    with scratch() as folder:
        experiment.train_topic(graph, split, seed).save(topic := folder / "topic.json")
        return {
            strategy: follow(experiment.run(graph, split, topic, strategy, MAX_PAGES), len(split.targets))
            for strategy in strategies
        }


def follow(points: Iterator[experiment.Point], targets: int) -> Outcome:
    """Follow a crawl until it has passed the marks and the goal."""
    recalls = []
    for point in points:
        recalls.append(point.recall)
        if point.pages == MAX_PAGES or (point.pages >= max(MARKS) and point.recall >= GOAL):
            break
    reached = next((pages for pages, recall in enumerate(recalls, 1) if recall >= GOAL), float("inf"))
    return Outcome(targets, [recalls[:mark][-1] for mark in MARKS], reached)


def columns(outcomes: list[Outcome]) -> dict[str, str]:
    pages = median(outcome.pages_to_goal for outcome in outcomes)
    return {
        "targets": f"{mean(outcome.targets for outcome in outcomes):.0f}",
        **{f"{mark} pages": f"{mean(o.recalls[at] for o in outcomes):.1%}" for at, mark in enumerate(MARKS)},
        f"pages to reach {GOAL:.0%}": f"over {MAX_PAGES:,}" if pages > MAX_PAGES else f"{pages:.0f}",
    }


if __name__ == "__main__":
    main()
