import csv
import random
from typing import get_args
from xml.etree import ElementTree

import pytest
from scipy.sparse.csgraph import shortest_path

from crawler.settings import Strategy
from graphbuild import Graph
from graphbuild.analysis import experiment
from graphbuild.analysis.replay import replay
from graphbuild.build import build
from tests.support.crawling import Crawler
from tests.support.web import Web

PAGES, RELEVANT = 240, 48
CHEMISTRY = ["acid", "molecule", "reaction", "catalyst", "polymer", "solvent", "oxide", "electron"]
OTHER = ["football", "garden", "recipe", "travel", "hotel", "guitar", "market", "weather"]


def url(number):
    return f"http://site{number % 3}.test/{number * 101 % PAGES}"


def html(number):
    """The first pages are on chemistry, and mostly link to each other."""
    chance = random.Random(number)

    def words(page, count):
        return " ".join(chance.choices((CHEMISTRY if page < RELEVANT else OTHER) * 4 + OTHER, k=count))

    near = range(RELEVANT) if number < RELEVANT else range(PAGES)
    targets = [(number + 1) % PAGES, *chance.sample(near, 2), chance.randrange(PAGES)]
    return "".join(f'<p>{words(number, 12)} <a href="{url(to)}">{words(to, 2)}</a>' for to in targets)


@pytest.fixture(scope="module")
def web():
    with Web() as web:
        for number in range(PAGES):
            web.page(url(number), html(number))
        yield web


@pytest.fixture(scope="module")
def graph(web, tmp_path_factory):
    workspace = tmp_path_factory.mktemp("corpus")
    Crawler(workspace, web.proxy)(url(0), scope="all")
    build(workspace)
    return Graph.open(workspace)


@pytest.fixture(scope="module")
def split(graph):
    return experiment.draw_split(graph, {graph.id(url(number)) for number in range(RELEVANT)}, None, seed=0)


@pytest.fixture(scope="module")
def topic(graph, split):
    experiment.train_topic(graph, split, seed=0).save(path := graph.workspace / "topic.json")
    return path


@pytest.fixture
def evaluate(yongyai, graph):
    def run(*options, relevant=RELEVANT, status=0):
        (yongyai.folder / "on.txt").write_text("\n".join([*map(url, range(relevant)), "http://gone.test/"]))
        return yongyai(
            "topic", "eval", "-d", graph.workspace, "--positive", "on.txt", *options, status=status
        )

    return run


def test_targets_are_unseen_and_three_links_from_their_seeds(graph, split):
    assert len(split.targets) >= experiment.MIN_TARGETS
    assert split.targets <= split.relevant - {*split.positives, *split.seeds}
    assert split.relevant.isdisjoint(split.negatives)
    distances = shortest_path(graph.to_scipy(), indices=split.seeds)[:, list(split.targets)] == 3
    assert distances.any(axis=0).all()
    assert distances.any(axis=1).all()


@pytest.mark.parametrize("strategy", get_args(Strategy))
def test_a_crawl_over_http_fetches_in_the_order_of_the_replay(web, graph, split, topic, yongyai, strategy):
    seeds = list(map(graph.url, split.seeds))
    web.log.clear()
    options = "--concurrency", 1, "--delay", 0, "--proxy", web.proxy, "--no-build"
    yongyai("crawl", *seeds, "--topic", topic, "--strategy", strategy, *options)
    assert len(web.requested()) == PAGES
    assert web.requested() == list(replay(graph, seeds, topic, strategy))


def test_a_url_outside_the_corpus_costs_no_fetch(graph, topic):
    fetched = list(replay(graph, ["http://gone.test/", url(0)], topic, "topic-first"))
    assert sorted(fetched) == sorted(map(url, range(PAGES)))


def test_eval_gives_each_strategy_its_curves(evaluate, yongyai, split):
    result = evaluate("--csv", "--svg", "plot.svg")
    assert "1 not fetched" in result.stderr
    rows = csv.DictReader(result.stdout.removeprefix("\ufeff").splitlines())
    points = {(row["strategy"], int(row["pages"])): row for row in rows}
    for strategy in get_args(Strategy):
        measures = [float(points[strategy, PAGES][name]) for name in ("precision", "recall", "harvest_rate")]
        assert measures == [len(split.targets) / PAGES, 1, RELEVANT / PAGES]
    assert float(points["topic-first", 80]["recall"]) > float(points["breadth-first", 80]["recall"])
    assert len(ElementTree.parse(yongyai.folder / "plot.svg").findall(".//{*}polyline")) == 9


def test_too_few_targets_are_refused(evaluate):
    assert "too few targets: of 12 positive pages" in evaluate(relevant=12, status=2).stderr
