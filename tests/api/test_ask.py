import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import api.asking.query
from api.asking import formats
from api.asking.columns import columns, fields_of
from api.queries import QUERIES
from tests.api.sample import HOME, LONG, NEWS
from yongyai.cli.arguments import parse


def test_a_table_shows_thai_and_whole_urls(ask):
    table = ask("outlinks", "www.a.test", env={"COLUMNS": "40", "LC_ALL": "C"}).stdout
    assert "https://www.a.test/ข่าว " in table
    assert LONG in table


def test_crawled_text_stays_text_in_a_table(ask):
    table = ask("outlinks", "odd.test").stdout
    assert "[bold]x[/bold]" in table
    assert r"\x1b[2Jก\u202e" in table


def test_csv_is_safe_for_excel(ask):
    text = ask("outlinks", "odd.test", "--csv").stdout
    assert text.startswith("\ufeffid,url,")
    anchors = [row["anchor"] for row in csv.DictReader(text.splitlines())]
    assert anchors == ["'=1+1", "'@SUM(A1)", "[bold]x[/bold]", r"\x1b[2Jก\u202e"]


def test_the_limit_is_20_and_zero_lifts_it(ask):
    first = ask("backlinks", HOME)
    assert len(first.stdout.splitlines()) == 21
    assert "20 of 46 rows" in first.stderr
    whole = ask.json("backlinks", "--limit", 0, HOME, "--graph", "august")
    assert (len(whole["rows"]), whole["total"], whole["next"]) == (46, 46, None)


def test_a_batch_lists_what_it_missed(ask):
    rows = csv.DictReader(ask("node", "--urls", NEWS, "no.test", "--csv").stdout.splitlines())
    assert [(row["lookup"], row["title"]) for row in rows] == [("ok", "ข่าว"), ("not_found", "")]


def test_rows_are_made_a_block_at_a_time(ask, monkeypatch):
    query = QUERIES["pagerank"]
    answer = query.answer_in(ask.workspace, {"limit": 0})
    in_one_block = b"".join(formats.to_json(answer)), b"".join(formats.to_csv(answer, columns(query.kinds)))
    monkeypatch.setattr(api.asking.query, "BLOCK_ROWS", 25)
    assert [len(block) for block in answer.blocks()] == [25, 25, 4]
    assert in_one_block == (
        b"".join(formats.to_json(answer)),
        b"".join(formats.to_csv(answer, columns(query.kinds))),
    )
    assert b"".join(formats.to_table(answer, columns(query.kinds))).count(b"\n") == 55


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("backlinks no.test", 1, "not in graph august"),
        ("stats -d elsewhere", 1, "no graph yet"),
        ("backlink a.test", 2, "did you mean `backlinks`"),
        ("pagerank --limt 3", 2, "did you mean `--limit`"),
        ("pagerank --limit -1", 2, "at least 0"),
        ("stats -d pages.gz", 2, "is a file"),
    ],
)
def test_a_mistake_gets_one_line_and_its_exit_status(ask, words, status, message):
    result = ask(*words.split(), status=status)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert not result.stdout


def test_with_json_an_error_is_json_too(ask):
    assert json.loads(ask("node", "no.test", "--json", status=1).stdout)["error"]["code"] == "not_found"


def test_a_closed_pipe_is_no_error(ask):
    reader, writer = os.pipe()
    os.close(reader)
    assert not ask("pagerank", stdout=writer).stderr
    os.close(writer)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_worded(ask):
    with Path("/dev/full").open("w") as full:
        (line,) = ask("pagerank", "--csv", stdout=full, status=1).stderr.splitlines()
    assert "free some disk space" in line


def test_a_look_up_loads_no_heavy_library(ask):
    script = "import sys, yongyai.cli; assert yongyai.cli.main() == 0; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script, "backlinks", HOME], cwd=ask.folder, capture_output=True
    )
    loaded = set(run.stdout.decode().split())
    assert "numpy" in loaded
    assert not loaded & {"aiohttp", "asyncio", "numba", "pyarrow", "scipy", "selectolax", "rich.console"}


def test_flags_may_stand_anywhere():
    given = parse(["-d", "w", "crawl", "a.txt", "--delay", "2", "b.txt"])
    assert given == {"workspace": Path("w"), "command": "crawl", "seeds": ["a.txt", "b.txt"], "delay": "2"}


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_the_manual_has_every_query_parameter_and_column(query):
    manual = (Path(__file__).parents[2] / "docs/queries.md").read_text()
    names = [query.name, *query.parameters.__struct_fields__, *fields_of(query.kinds)]
    assert [name for name in names if f"`{name}`" not in manual] == []
