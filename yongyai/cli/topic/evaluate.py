"""`topic eval`: the strategies compared on the pages that a workspace holds."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from api.asking.columns import columns
from api.asking.query import Answer, Rows
from api.settings import flag
from api.values import convert, fields
from crawler.common.workers import Workers, available_cores
from crawler.seeds.lists import read_seeds
from crawler.settings import Strategy
from graphbuild import Graph
from graphbuild.analysis import experiment
from graphbuild.analysis.experiment import Point, Split
from yongyai.cli.arguments import Trial
from yongyai.cli.ask import print_answer
from yongyai.cli.figure import check_figure_path, save_figure
from yongyai.cli.topic.plot import plot
from yongyai.work.console import count, say

_TABLE_STEPS = 10  # Rows for each strategy. JSON and CSV have one for every fetch.


def evaluate(workspace: Path, given: dict[str, Any]) -> None:
    trial = convert({name: given[name] for name in fields(Trial) if name in given}, Trial, flag)
    if trial.svg:
        check_figure_path(Path(trial.svg))
    graph = Graph.open(workspace, trial.graph)
    relevant = _labelled(graph, trial.positive, "positive")
    irrelevant = _labelled(graph, trial.negative, "negative") if trial.negative else None
    split = experiment.draw_split(graph, relevant, irrelevant, trial.split)
    say(
        f"Training on {len(split.positives)} positive and {len(split.negatives)} negative pages, then "
        f"looking for {len(split.targets)} targets from {count(len(set(split.seeds)), 'seed')}."
    )
    curves = _curves(graph, split, trial)
    if trial.svg:
        save_figure(Path(trial.svg), plot(curves))
    _show(graph, curves, given.get("format", "table"))


def _labelled(graph: Graph, lists: Sequence[str], kind: str) -> set[int]:
    listed = read_seeds(lists)
    ids = [id for url in listed.urls if (id := graph.find(url)) is not None and graph.node(id).fetched]
    say(
        f"Read {count(len(listed.urls), f'{kind} URL')}; {len(listed.urls) - len(ids):,} not fetched in "
        f"graph {graph.name}, {count(len(listed.rejected), 'line')} rejected."
    )
    return set(ids)


def _curves(graph: Graph, split: Split, trial: Trial) -> list[list[Point]]:
    """In workers, where a stored page cannot hold the parser for long."""
    strategies = get_args(Strategy)
    with TemporaryDirectory() as folder, Workers(min(available_cores(), len(strategies))) as workers:
        topic = Path(folder, "topic.json")
        workers.submit(_train, graph.folder, split, trial.split, topic).result()
        say(f"Replaying {len(strategies)} crawls of up to {count(trial.pages, 'page')}.")
        return list(workers.map(partial(_curve, graph.folder, split, topic, trial.pages), strategies))


def _train(snapshot: Path, split: Split, seed: int, topic: Path) -> None:
    experiment.train_topic(Graph(snapshot), split, seed).save(topic)


def _curve(snapshot: Path, split: Split, topic: Path, pages: int, strategy: Strategy) -> list[Point]:
    return list(experiment.run(Graph(snapshot), split, topic, strategy, pages))


def _show(graph: Graph, curves: list[list[Point]], style: str) -> None:
    step = -(-max(map(len, curves)) // _TABLE_STEPS) if style == "table" else 1
    rows = [point for curve in curves for point in curve if point.pages % step == 0 or point is curve[-1]]
    print_answer(Answer(graph.name, None, Rows.of(rows), 0, len(rows)), columns([Point]), style)
