import pytest

from crawler.storage import repository
from tests.graphbuild.records import page, write
from tests.upkeep.studies import Study, article
from yongyai import UsageError, YongyaiError


def stored(study):
    return {path: path.read_bytes() for path in repository.site_files(study.folder)}


def test_a_colleagues_crawl_stays_and_is_refreshed(study, web, tmp_path):
    web.route("http://c.test/", article("C", "/1", "http://a.test/"))
    web.route("http://c.test/1", article("C1", "/"))
    other = Study(tmp_path / "other", web)
    other.crawl("http://c.test/", scope="seeds")
    other.crawl(refresh=True)

    assert study.add(other.folder).captures == 2
    files = stored(study)
    assert study.add(other.folder).captures == 0 and stored(study) == files
    study.build()
    assert b"C1" in study.page("c.test/1")[0].content
    assert study.context("a.test", source="c.test")[0].before
    assert (study.stats()[0].seeds, study.stats()[0].added) == (5, ["other"])

    web.route("http://c.test/1", article("C1", "/2"))
    study.crawl(refresh=True)
    study.build()
    assert [link.url for link in study.outlinks("c.test/1")] == ["http://c.test/2"]


def test_an_archive_gives_way_to_newer_captures_and_does_not_widen_the_scope(study, web, tmp_path):
    old = [
        page("http://b.test/", title="Old"),
        page("http://d.test/1", "/2", title="D"),
        page("ftp://e.test/"),
    ]
    write(tmp_path / "old.gz", old)
    result = study.add(tmp_path / "old.gz")
    assert (result.captures, result.left_out) == (2, {"bad_record_urls": 1})
    study.build()
    assert [study.node(url)[0].title for url in ("b.test", "d.test/1")] == ["B", "D"]
    assert b"<title>B<" in study.page("b.test")[0].content
    study.build(as_of="1971-01-01")
    assert study.node("b.test")[0].title == "Old"
    study.crawl(refresh=True)
    assert [url for url in web.requested() if "d.test" in url] == ["http://d.test/1"]


def test_real_archives_give_the_graph_that_they_build(web, test_data, tmp_path):
    archives = test_data / "suites/warc"
    added, built = Study(tmp_path / "added", web), Study(tmp_path / "built", web)
    added.add(archives)
    added.build()
    built.build(archives)
    assert added.edges() == built.edges() and len(built.edges()) > 100


def test_what_cannot_be_added_is_named(study, tmp_path):
    (links := tmp_path / "links.csv").write_text("http://a.test/,http://b.test/\n")
    with pytest.raises(YongyaiError, match="link lists: 1"):
        study.add(links)
    with pytest.raises(UsageError, match="itself"):
        study.add(study.folder)


def test_the_command_builds_only_if_something_is_new(yongyai, tmp_path):
    write(tmp_path / "old.gz", [page("http://d.test/1", "/2")])
    assert "Built graph" in yongyai("add", "old.gz").stdout
    assert "Built graph" not in yongyai("add", "old.gz").stdout
    assert yongyai.json("stats")["rows"][0]["edges"] == 1


def test_a_wrong_clock_in_what_is_added_does_not_outdate_our_own_pages(study, tmp_path):
    dates = {"Ahead": 4_000_000_000, "Old": 1000}
    write(
        tmp_path / "old.gz", [page("http://b.test/", title=title, date=date) for title, date in dates.items()]
    )
    study.add(tmp_path / "old.gz")
    study.build()
    assert study.node("b.test")[0].title == "B"
