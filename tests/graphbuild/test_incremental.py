"""A rebuild parses only what is new, and gives what a build from scratch gives."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.common.errors import UsageError
from crawler.storage import webbase
from graphbuild import Graph
from graphbuild.build import NothingToBuildError, TaskSizes, build
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import page, redirect, write

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def tasks_in_this_process(monkeypatch):
    monkeypatch.setattr("graphbuild.executors.Workers", ThreadPoolExecutor)


def grow(workspace, chance, records):
    """Append captures of a few URLs, with equal dates, so that file and offset decide which one counts."""
    (workspace / "repository").mkdir(exist_ok=True)
    for _ in range(records):
        url, *links = (f"http://h{chance.randrange(3)}.test/{chance.randrange(6)}" for _ in range(4))
        path = workspace / f"repository/{chance.randrange(8)}.gz"
        append(path, page(url, *((link, str(chance.random())) for link in links)))


def append(path, capture):
    with path.open("ab") as file:
        file.write(webbase.pack(capture).member(file.tell(), 0))


def rebuild(workspace, inputs=()):
    """Check a build against one from scratch, and return how many records it parsed."""
    built = build(workspace, inputs, sizes=TaskSizes(batch_bytes=9000))
    shutil.move(workspace / "cache", workspace / "kept")
    fresh = build(workspace, inputs)
    shutil.rmtree(workspace / "cache")
    shutil.move(workspace / "kept", workspace / "cache")
    assert (built.files, built.dropped, built.damage) == (fresh.files, fresh.dropped, fresh.damage)
    assert built.counts.records == fresh.parsed
    return built.parsed


@pytest.mark.parametrize("seed", range(2))
def test_no_record_is_parsed_twice(tmp_path, seed):
    chance = random.Random(seed)
    for records in (4, 60, 0, 5):
        grow(tmp_path, chance, records)
        assert rebuild(tmp_path) == records
    assert build(tmp_path, settings=BuildSettings(keep_query=True)).parsed == 0
    assert build(tmp_path, settings=BuildSettings(from_scratch=True)).parsed == 69


def test_the_cache_does_not_grow_with_the_number_of_builds(tmp_path, monkeypatch):
    monkeypatch.setattr("graphbuild.stages.merge.MAX_SMALL", 2)
    chance, parsed = random.Random(0), 0
    for number in range(7):
        grow(tmp_path, chance, 6)
        append(
            tmp_path / "repository/0.gz", redirect(f"http://h0.test/r{number}", f"http://h1.test/{number}")
        )
        parsed += build(tmp_path).parsed
        assert len(list(tmp_path.glob("cache/parsed/*"))) <= 4
    assert (parsed, rebuild(tmp_path)) == (49, 0)


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("cache/*/*.arrow", flip),
        ("cache/*/*.entry", flip),
        ("cache/*/*.arrow", lambda path: path.unlink()),
        ("repository/*.gz", flip),
        ("repository/*.gz", lambda path: path.write_bytes(path.read_bytes()[:-9])),
        ("repository/*.gz", lambda path: path.unlink()),
    ],
)
def test_a_damaged_or_stale_entry_is_redone_and_the_others_kept(tmp_path, pattern, harm):
    grow(tmp_path, random.Random(0), 60)
    rebuild(tmp_path)
    harm(min(tmp_path.glob(pattern)))
    assert 0 < rebuild(tmp_path) < 50


def test_another_parser_does_not_use_the_cache(tmp_path, monkeypatch):
    grow(tmp_path, random.Random(0), 5)
    build(tmp_path)
    monkeypatch.setattr("graphbuild.stages.cache.parser_version", lambda: "next")
    assert build(tmp_path).parsed == 5


def test_a_record_that_was_half_written_is_read_once_it_is_whole(tmp_path):
    path = tmp_path / "repository/a.gz"
    write(path, [page("http://a.test/", "/1"), page("http://a.test/1", "/2")])
    whole = path.read_bytes()
    path.write_bytes(whole[:-20])
    assert build(tmp_path).counts.edges == 1
    path.write_bytes(whole)
    rebuild(tmp_path)
    assert Graph.open(tmp_path).num_edges == 2


def test_link_lists_keep_their_order_and_other_inputs_keep_their_cache(tmp_path):
    grow(tmp_path, random.Random(0), 5)
    build(tmp_path)
    (tmp_path / "lists").mkdir()
    for name in "bac":
        (tmp_path / f"lists/{name}.tsv").write_text(f"http://x.test/\thttp://y.test/\t{name}\n")
        assert rebuild(tmp_path, [tmp_path / "lists"]) == 1
    assert build(tmp_path).parsed == 0


def test_as_of_builds_an_earlier_graph_again(tmp_path):
    old = [page("http://a.test/", "/old", date=DAY + 3600)]
    write(tmp_path / "repository/a.gz", old)
    then = build(tmp_path)
    write(tmp_path / "repository/a.gz", [*old, page("http://a.test/", "/new", date=2 * DAY)])
    again = build(tmp_path, settings=BuildSettings(as_of="1970-01-02"))
    assert {name for name in then.files if then.files[name] != again.files[name]} == {"inputs.json"}
    assert again.dropped == {"later_captures": 1}
    build(tmp_path)
    assert Graph.open(tmp_path).find("a.test/new") is not None
    with pytest.raises(NothingToBuildError, match="later --as-of"):
        build(tmp_path, settings=BuildSettings(as_of="1970-01-02T07:59+07:00"))


@pytest.mark.parametrize(
    "setting", [{"as_of": "31/1/2027"}, {"as_of": "2570-01-31"}, {"memory": "1024"}, {"memory": "64MB"}]
)
def test_an_unusable_date_or_size_is_refused(setting):
    with pytest.raises(UsageError, match=r"--as-of|--memory"):
        BuildSettings(**setting)


def test_a_page_gives_the_anchor_whenever_a_link_list_joins_it(tmp_path):
    for name in "ac":
        write(tmp_path / f"{name}.gz", [page(f"http://{name}.test/", ("/1", "from the page"))])
    build(tmp_path, [tmp_path])
    (tmp_path / "b.csv").write_text(
        "source\ttarget\tcontext\ttext\nhttp://a.test/\thttp://a.test/1\tx\tlisted\n"
    )
    manifest = build(tmp_path, [tmp_path])
    graph = Graph.open(tmp_path)
    assert (manifest.parsed, manifest.damage) == (1, [])
    assert graph.anchor_rows(graph.id("a.test/1"))[0].text == "from the page"


def test_a_link_list_as_r_writes_it(tmp_path):
    (tmp_path / "r.tsv").write_text("source\ttarget\n1\thttp://a.test/\thttp://b.test/\n\n")
    build(tmp_path, [tmp_path / "r.tsv"])
    assert Graph.open(tmp_path).outlinks(0).tolist() == [1]


def test_two_entries_for_the_same_records_count_once(tmp_path):
    grow(tmp_path, random.Random(0), 5)
    build(tmp_path)
    shutil.copytree(tmp_path / "cache", tmp_path / "first")
    build(tmp_path, settings=BuildSettings(from_scratch=True))
    shutil.copytree(tmp_path / "first", tmp_path / "cache", dirs_exist_ok=True)
    assert rebuild(tmp_path) == 0
