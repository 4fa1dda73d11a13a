"""A workspace of an earlier release goes on working, and one of a later release is refused untouched."""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import networkx as nx
import pytest

from api.monitoring.page import page
from api.monitoring.status import status
from api.queries.diff import diff
from api.workspace.remembered import with_earlier_flags
from crawler.common.dates import moment
from crawler.common.errors import FormatError, UsageError, YongyaiError
from crawler.topic.lexicon import Judge
from crawler.topic.model import Topic
from graphbuild import Graph
from graphbuild.build import build
from graphbuild.settings import BuildSettings, remember_options
from graphbuild.snapshot.aliases import Alias
from graphbuild.snapshot.manifest import Options
from tests.support.crawling import Crawler

HOME, NEWS, LATER = (
    "http://a.test/",
    "http://a.test/%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7",
    "http://a.test/later",
)
REDIRECT = "http://b.test/", "http://b.test/home"  # An edge in format 1, and an alias since.
EDGES = {
    *((HOME, url) for url in (NEWS, f"{HOME}flaky", f"{HOME}private", "http://b.test/home")),
    (NEWS, HOME),
    REDIRECT,
    ("http://b.test/home", f"{NEWS}?from=b"),
}


@pytest.fixture
def workspace(tmp_path):
    fixtures = Path(__file__).parent / "fixtures/format-1"
    shutil.unpack_archive(fixtures / "workspace.tar.xz", tmp_path / "data")
    shutil.copy(fixtures / "crawl.json", tmp_path / "data")
    return tmp_path / "data"


def edges(graph):
    return {(graph.url(id), link.url) for id in range(graph.num_nodes) for link in graph.outlink_rows(id)}


def contents(workspace):
    files = (path for path in workspace.rglob("*") if path.is_file() and not path.name.endswith("lock"))
    return {path: path.read_bytes() for path in files if not path.name.endswith(("-shm", "-wal"))}


@pytest.mark.parametrize("name", ["plain", "compressed", None])
def test_its_snapshots_give_the_known_answers(workspace, name):
    graph = Graph.open(workspace, name)
    assert (graph.name, edges(graph)) == (name or "compressed", EDGES)
    scores = {row.url: row.pagerank for row in graph.ranked_rows()}
    assert scores == pytest.approx(nx.pagerank(nx.DiGraph(EDGES), tol=1e-12, max_iter=500), abs=1e-6)
    home, flaky = graph.node(graph.id(HOME)), graph.node(graph.id("a.test/flaky"))
    assert (home.title, home.seed, home.topic > 0.5, flaky.topic < 0.5) == ("หน้าแรก", True, True, True)
    assert (flaky.status, graph.attempts[["id", "status"]].tolist()) == (200, [(flaky.id, 403)])
    link = graph.link(home.id, graph.id("b.test/home"))
    assert (link.anchor, link.nofollow) == ("B", True)
    for level in graph.hosts, graph.domains:
        assert edges(level) == {("a.test", "b.test"), ("b.test", "a.test")}


def test_its_topic_model_scores(workspace):
    topic = Topic.load(workspace / "chemistry.topic")
    assert topic.score("acid molecule reaction oxide") > topic.threshold > topic.score("king football guitar")
    assert (topic.version, topic.lexicon) == (1, None)


def test_a_topic_model_of_version_2_judges_by_its_lexicon():
    topic = Topic.load(Path(__file__).parent / "fixtures/topic-2/chemistry.topic")
    judge = Judge(topic.lexicon)
    assert judge.page(["acid", "molecule", "reaction", "oxide"]) > 0.5 > judge.page(["king", "football"])
    assert judge.name(["acid"]) > 0 > judge.name(["king"])


def test_its_crawl_resumes_and_is_built_with_the_remembered_options(workspace, web):
    assert ("queued", 2) in [(fact.name, fact.count) for fact in status(workspace).read(0, 99)]
    web.links(LATER, HOME)
    Crawler(workspace, web.proxy)(topic=str(workspace / "chemistry.topic"))
    assert LATER in web.requested()
    assert not {HOME, NEWS} & set(web.requested())
    assert "forward.zst" in build(workspace).files
    assert edges(Graph.open(workspace)) == (EDGES | {(LATER, HOME)}) - {REDIRECT}


def test_diff_gives_the_command_that_brings_its_snapshot_under_todays_rules(workspace, yongyai):
    yongyai("build", "--name", "today")
    with pytest.raises(UsageError) as refusal:
        diff(Graph.open(workspace, "plain"), Graph.open(workspace, "today"))
    yongyai(*shlex.split(str(refusal.value).split("`")[1])[1:])
    [summary] = yongyai.json("diff", "plain-rebuilt", "today")["rows"]
    assert summary["links_gained"] == summary["links_lost"] == 0 < summary["not_visited"]


@pytest.mark.parametrize(
    ("stored", "keep_query"), [((False, False), False), ((True, False), True), ((False, True), True)]
)
def test_a_choice_of_format_1_is_kept_but_not_its_old_default(tmp_path, stored, keep_query):
    options = dict(zip(("keep_query", "compress"), stored, strict=True)) | {"as_of": None}
    (tmp_path / "build.json").write_text(json.dumps({"format": 1, "options": options}))
    assert remember_options(tmp_path, BuildSettings()) == Options(keep_query, options["compress"])


def test_format_2_has_its_aliases_its_visits_its_journal_and_its_choices(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "fixtures/format-2/workspace.tar.xz", tmp_path)
    expected = EDGES - {REDIRECT} | {("http://c.test/", HOME)}
    for graph in Graph.open(tmp_path), Graph.open(tmp_path, build(tmp_path).name):
        assert edges(graph) == expected
        assert graph.alias_rows(graph.id("https://www.b.test")) == [Alias(REDIRECT[0], "permanent_redirect")]
        assert graph.node(graph.id(HOME)).confirmed > moment(graph.date(graph.id(HOME)))
        assert graph.node(graph.id("a.test/flaky")).title != "Under maintenance"
        made = graph.manifest.provenance
        assert (made.seeds, made.rounds, made.added, made.forgotten) == (3, None, ["c.gz"], 1)
    assert [fact.name for fact in status(tmp_path, "missed").read(0, 9)] == ["a.test", "b.test"]
    assert remember_options(tmp_path, BuildSettings()) == Options(keep_query=True, compress=True)


def test_its_crawl_flags_are_reused(workspace):
    flags = with_earlier_flags({"scope": "all"}, workspace, print)
    assert flags == {"strict_tls": True, "scope": "all", "exclude": ["/login"], "max_depth": "3"}


def make_newer(path):
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA journal_mode = DELETE; PRAGMA user_version = 99")
    elif path.suffix == ".jsonl":
        path.write_text('{"format":99}\n')
    elif path.suffix == ".format":
        path.write_text("99\n")
    else:
        path.write_text(
            json.dumps({"format": "yongyai topic" if path.suffix == ".topic" else 99, "version": 99})
        )


@pytest.mark.parametrize(
    ("file", "readers"),
    [
        ("graphs/compressed/manifest.json", ["open"]),
        ("repository.format", ["crawl", "build", "page"]),
        ("crawl.sqlite", ["crawl", "status"]),
        ("journal.jsonl", ["crawl", "build"]),
        ("build.json", ["build"]),
        ("crawl.json", ["resume"]),
        ("chemistry.topic", ["crawl"]),
    ],
)
def test_a_newer_format_is_refused_and_nothing_is_changed(workspace, web, file, readers):
    def crawl(workspace):
        Crawler(workspace, web.proxy)(topic=str(workspace / "chemistry.topic"))

    ways = {
        "open": Graph.open,
        "crawl": crawl,
        "resume": partial(with_earlier_flags, {}, announce=print),
        "build": build,
        "status": status,
        "page": partial(page, url=HOME),
    }
    make_newer(workspace / file)
    before = contents(workspace)
    for reader in readers:
        with pytest.raises(FormatError, match=f"{file}.*upgrade yongyai"):
            ways[reader](workspace)
    assert contents(workspace) == before


def test_a_misspelt_option_in_build_json_is_not_taken_for_the_default(workspace):
    path = workspace / "build.json"
    path.write_text(path.read_text().replace("keep_query", "keep_querx"))
    with pytest.raises(FormatError, match=r"build\.json is damaged"):
        build(workspace)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE sites SET record = replace(record, '{', '[')",
        "UPDATE facts SET value = '{'",
        "UPDATE facts SET value = CAST(x'22ff22' AS TEXT)",
        "DROP TABLE facts",
    ],
)
def test_a_damaged_crawl_database_is_named_with_the_remedy(workspace, web, damage):
    with closing(sqlite3.connect(workspace / "crawl.sqlite")) as db, db:
        db.execute(damage)
    for read in lambda: status(workspace), Crawler(workspace, web.proxy):
        with pytest.raises(YongyaiError, match=r"crawl\.sqlite.*delete it"):
            read()
