import gzip
import json
import pickle
import re
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from api.queries import QUERIES
from crawler.topic.training import train
from tests.api.sample import FANS, HOME, LONELY, NEWS, PAGES, webbase
from tests.support.sites import MEMORY_BOMB
from tests.support.web import Response
from yongyai import NotFoundError, UsageError, Workspace, __version__, readable
from yongyai.python.wording import in_python


@pytest.fixture(autouse=True)
def no_settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "pages.gz").write_bytes(gzip.compress(webbase(PAGES)))
    workspace = Workspace(folder / "data")
    assert workspace.build(folder / "pages.gz", name="august", workers=1) == "august"
    return workspace


async def test_python_and_the_command_resume_each_others_crawl(web, yongyai, capsys):
    web.links("http://a.test/", "/1", "/2", "/login", "http://b.ac.th/")
    study = Workspace(yongyai.workspace)
    limits = {"scope": "seeds", "exclude": "/login", "max_depth": np.int64(0), "contact": None}

    assert study.crawl(pd.Series(["a.test"]), proxy=web.proxy, delay=0, strict_tls=True, **limits).pages == 1
    remembered = {"proxy": web.proxy, "strict_tls": True, "scope": "seeds", "exclude": ["/login"]}
    assert json.loads((study.folder / "crawl.json").read_text())["flags"] == remembered | {"max_depth": "0"}

    yongyai("crawl", "--max-depth", 1, "--max-pages", 2, "--delay", 0, "--no-build")
    assert study.crawl(delay=0).ended == "finished"
    assert sorted(web.requested()) == ["http://a.test/", "http://a.test/1", "http://a.test/2"]
    shown = capsys.readouterr()
    assert "strict_tls=True, scope='seeds', exclude=['/login'], max_depth=1" in shown.err
    assert " --" not in shown.out + shown.err
    assert study.why("a.test/login")[0].advice == "change `exclude` and crawl again"
    assert b"/login" in study.page("a.test")[0].content
    assert study.status().to_arrow()["count"].type == "double"


def test_a_topic_gives_its_seeds_and_is_remembered(web):
    web.links("http://a.test/", "/?p=1")
    topic = train([f"acid base salt {n}" for n in range(12)], [f"goal match team {n}" for n in range(12)])
    msgspec.structs.replace(topic, examples=("http://a.test/",)).save("topic.json")

    Workspace().crawl(topic=Path("topic.json"), proxy=web.proxy, delay=0)

    assert web.requested()[0] == "http://a.test/"
    assert json.loads(Path("data/crawl.json").read_text())["flags"]["topic"] == str(
        Path("topic.json").resolve()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_pages": -1}, "`max_pages` cannot be -1"),
        ({"scope": "world"}, "`scope` cannot be 'world': choose from"),
        ({"strategy": "topic-first"}, "`strategy='topic-first'` needs `topic=FILE`; `yongyai topic train`"),
        ({"seeds": ["a.test", float("nan")]}, "`seeds` cannot hold nan"),
        ({"seeds": pd.DataFrame({"url": ["a.test"]})}, "give one column"),
        ({"seeds": []}, "`seeds` is empty"),
        ({"seeds": ["a.test", "-"]}, "`seeds` cannot hold '-'"),
        ({"seeds": pd.Series(["Chula", None])}, "a column that holds no web address"),
        ({"config": 5}, "`config` cannot be 5; give a path"),
        ({"config": "missing.toml"}, "no such settings file; check the path after `config`"),
        ({}, "start one with `crawl('seeds.txt')`"),
    ],
)
def test_a_wrong_argument_is_refused_in_pythons_words_before_any_work(web, arguments, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        Workspace().crawl(proxy=web.proxy, **arguments)
    assert not Path("data").exists()


def test_the_demos_workspace_is_refused(web):
    Path("demo.txt").touch()
    with pytest.raises(UsageError, match="holds the demo's sample web"):
        Workspace(".").crawl("a.test", proxy=web.proxy)


@pytest.mark.parametrize("text", ["http://xn--scope.test/--top", "run `yongyai serve --proxy none`", "a --b"])
def test_what_python_has_no_word_for_is_left_alone(text):
    assert in_python(text) == text


def test_an_answer_is_a_whole_sequence(study):
    rows = study.backlinks(HOME)
    urls = [row.url for row in rows]
    assert set(urls) == {NEWS, *FANS}
    assert (len(rows), rows[0].url, rows[-1].url) == (46, urls[0], urls[-1])
    assert [row.url for row in rows[40:2:-3]] == urls[40:2:-3]
    with pytest.raises(IndexError):
        rows[46]
    assert "https://www.a.test/ข่าว" in repr(rows)
    assert repr(study.backlinks(HOME, limit=12)).endswith("[12 rows of 46; the first 10 are shown]")


ARGUMENTS = {
    "referrers": ("a.test",),
    **dict.fromkeys(["outlinks", "backlinks", "anchors", "context", "similar"], (HOME,)),
    **{"node": (HOME,), "search": ("ข่าว",), "path": (FANS[0], NEWS), "spam": (["fan.test"],)},
    "diff": ("august", "current"),
}


@pytest.mark.parametrize("name", QUERIES)
def test_each_query_turns_into_arrow_with_all_its_values(study, name):
    rows = getattr(study, name)(*ARGUMENTS.get(name, ()))
    expected = [{column: getattr(row, column) for column in rows.columns} for row in rows]
    assert rows.to_arrow().to_pylist() == expected
    assert rows.to_pandas().shape == (len(rows), len(rows.columns))


def test_a_frame_keeps_its_columns_when_empty_and_its_whole_numbers_beside_gaps(study):
    empty = study.backlinks(LONELY).to_pandas()
    assert empty.empty
    assert empty.dtypes.equals(study.backlinks(HOME).to_pandas().dtypes)
    batch = study.node(urls=[HOME, "missing.test"]).to_pandas()
    assert (batch.status.dtype, list(batch.lookup)) == ("Int64", ["ok", "not_found"])


def test_a_missing_pandas_is_named(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(UsageError, match="pip install pandas"):
        study.stats().to_pandas()


def test_export_writes_the_named_level(study):
    assert study.export("graphml", "hosts.graphml", level="host") == study.graph().hosts.num_nodes
    assert "fan.test" in Path("hosts.graphml").read_text()


def test_pages_are_all_found_in_a_file_that_was_gzipped_whole(study):
    pages = list(study.pages())
    assert len(pages) == len(PAGES)
    assert {page.url: page.html for page in pages} == PAGES
    assert next(page.text for page in pages if page.url == NEWS) == "หน้าแรก"


def test_pages_without_text_say_why_and_missing_ones_are_an_error(web):
    web.links("http://a.test/", "/bomb", "/file", "/gone", "http://b.test/")
    web.page("http://a.test/bomb", MEMORY_BOMB)
    web.route("http://a.test/file", Response(b"%PDF", headers={"Content-Type": "application/pdf"}))
    web.page("http://b.test/", "<p>สวัสดี<script>code</script>", charset="tis-620")
    Path("links.tsv").write_text("http://c.test/\thttp://d.test/\n")
    study = Workspace()
    study.crawl("a.test", scope="all", proxy=web.proxy, delay=0)
    study.build([study.folder, "links.tsv"], workers=1)

    pages = {page.url: page for page in study.pages()}

    assert len(pages) == study.stats()[0].fetched == 6
    assert pages["http://b.test/"].text.strip() == "สวัสดี"
    assert pages["http://a.test/bomb"].html == MEMORY_BOMB
    notes = [pages[url].note for url in ("http://a.test/bomb", "http://a.test/file", "http://c.test/")]
    assert notes == ["the page defeats the parser", "not HTML", "from a link list, which has no text"]
    shutil.rmtree(study.folder / "repository")
    with pytest.raises(NotFoundError, match=r"4 of the pages .* no longer where"):
        list(study.pages())


CELLS = ["http://a.test/ ", None, "", "-", "ไม่มี", "b.test (the old site)"]


@pytest.mark.parametrize(
    "seeds",
    [pd.Series(CELLS), pa.chunked_array([CELLS]), ["a.test\n", " ", "b.test"], "http://a.test/\nb.test\n"],
)
def test_seeds_may_be_as_untidy_as_in_a_file(web, capsys, seeds):
    web.links("http://a.test/")
    web.links("http://b.test/")
    Workspace().crawl(seeds, proxy=web.proxy, delay=0)
    assert sorted(web.requested()) == ["http://a.test/", "http://b.test/"]
    assert ("no usable address in 'ไม่มี'" in capsys.readouterr().err) == (len(seeds) == len(CELLS))


def test_a_search_that_found_no_files_builds_nothing(study):
    with pytest.raises(UsageError, match="`inputs` is empty"):
        study.build(Path().glob("*.warc"))


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("links.tsv").write_text("http://c.test/\thttp://d.test/\n")
    Path("mine.toml").touch()
    study = Workspace("~/study")
    study.build("~/links.tsv", config="~/mine.toml", workers=1)
    study.export("graphml", "~/pages.graphml")
    assert Path("pages.graphml").exists()


@pytest.mark.parametrize("wrong", [{"top": 2.5}, {"level": "hosts"}, {"graph": 2027}, {"output": None}])
def test_export_checks_its_arguments(study, wrong):
    with pytest.raises(UsageError, match="cannot be"):
        study.export(**{"format": "tsv", "output": "out", **wrong})


def test_an_answer_gives_a_column_and_says_how_to_get_a_frame(study):
    rows = study.backlinks(HOME)
    assert rows["url"] == [row.url for row in rows]
    assert "https://www.a.test/ข่าว" in map(readable, rows["url"])
    assert readable("a.test/%E0%B8%82") == "a.test/ข"
    assert study.node(urls=rows.to_arrow()["url"])["id"] == rows["id"]
    with pytest.raises(KeyError, match="did you mean `anchor`"):
        rows["anchors"]
    with pytest.raises(AttributeError, match="to_pandas"):
        rows.head()


def test_pages_make_a_frame(study):
    assert set(pd.DataFrame(study.pages()).url) == set(PAGES)


def test_a_workspace_in_use_can_be_sent_to_another_process(study):
    expected = study.stats()[0]
    assert pickle.loads(pickle.dumps(study)).stats()[0] == expected


def test_the_version_is_the_installed_one():
    assert __version__ == version("yongyai")


def test_an_error_speaks_python_and_shows_no_inner_frames(study):
    with pytest.raises(UsageError, match="crawl with `topic=FILE`, which") as raised:
        study.top(by="topic")
    assert {entry.path.parent.name for entry in raised.traceback} == {"python"}
    with pytest.raises(UsageError, match="True or False"):
        study.backlinks(HOME, external="no")
