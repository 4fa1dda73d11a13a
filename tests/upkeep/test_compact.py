import shutil

import pytest

from graphbuild.snapshot import catalogue
from tests.graphbuild.records import answer, page, write
from tests.upkeep.studies import Study, article

A, DAY = "http://a.test/", 24 * 3600


def version(url, number, day):
    capture = answer(url, body=article(f"{url} {number}", "/", f"/v{number}").body.decode(), date=day * DAY)
    capture.add_note("Depth", 1)
    return capture


@pytest.fixture
def years(web, tmp_path):
    """As the first release stored them: `/` changes on the third day, and `/1` never does."""
    study = Study(tmp_path / "data", web)
    history = [version(url, day // 3 * (url == A), day) for day in range(1, 6) for url in (A, f"{A}1")]
    write(study.folder / "repository/XX/a.test.gz", [*history, answer(A, 304, date=6 * DAY)])
    study.add(shutil.move(study.folder / "repository/XX", tmp_path / "old"))
    return study


def test_repeated_bodies_go_and_every_answer_stays_the_same(years):
    def answers():
        by_day = [years.edges(years.build(as_of=f"1970-01-0{day}")) for day in (2, 3, 4, 7)]
        pages = [(page.url, page.date, page.html) for page in years.pages(graph="named")]
        return (
            by_day,
            sorted(pages),
            list(years.context(f"{A}v0", graph="named")),
            years.page(A)[0].content,
        )

    years.build(name="named", as_of="1970-01-03")
    before = answers()
    assert years.compact(dry_run=True).repeated_bodies == 8
    result = years.compact(keep=1)
    assert (result.repeated_bodies, len(result.snapshots), result.old_captures) == (8, 3, 0)
    assert len(catalogue.names(years.folder)) == 2 and answers() == before
    assert years.compact().repeated_bodies == 0


def test_named_graphs_and_history_go_only_when_told(years):
    years.build(name="early", as_of="1970-01-03")
    edges = years.edges(years.build())
    assert years.compact(keep=1, drop_history=True).snapshots == []
    assert len(list(years.pages(graph="early"))) == 2
    result = years.compact(keep=1, drop_history=True, drop_named=True)
    assert (result.snapshots, result.old_captures) == (["early"], 1)
    assert not years.files_with(f"<title>{A} 0") and len(list(years.pages())) == 2
    assert years.edges(years.build()) == edges


def test_a_refresh_goes_on_after_it(study, web):
    web.route("http://a.test/1", article("A1 again", "/"))
    study.crawl(refresh=True)
    assert study.compact(drop_history=True).old_captures > 0
    progress = study.crawl(refresh=True)
    assert (progress.unchanged, progress.missed) == (8, 0)


def test_a_damaged_file_is_left_as_it_is(years):
    [file] = (years.folder / "repository").rglob("*.gz")
    (years.folder / "crawl.sqlite").unlink()
    file.write_bytes(damaged := file.read_bytes()[:400] + b"xxxx" + file.read_bytes()[404:])
    assert years.compact().repeated_bodies == 0 and file.read_bytes() == damaged


@pytest.mark.parametrize("harm", ["links followed", "newest deleted", "files of a Mac"])
def test_a_workspace_as_people_copy_it_builds_and_exports(web, tmp_path, harm):
    study = Study(tmp_path / "data", web)
    write(study.folder / "repository/00/a.gz", [page(A, "/1")])
    study.build(name="first")
    study.build(name="second")
    copy = Study(shutil.copytree(study.folder, tmp_path / "copy", symlinks=harm != "links followed"), web)
    if harm == "newest deleted":
        shutil.rmtree(copy.folder / "graphs/second")
    elif harm == "files of a Mac":
        for path in list(copy.folder.rglob("*")):
            for name in ".DS_Store", f"._{path.name}":
                path.with_name(name).write_bytes(b"\0\5\x16\7")
    assert copy.graph().name == ("first" if harm == "newest deleted" else "second")
    assert copy.export("tsv", tmp_path / "out") == 2
    copy.build(name="third")
    assert (copy.graph().name, copy.graph().manifest.damage) == ("third", [])
    assert len(catalogue.names(copy.folder)) == 3 - (harm == "newest deleted")
