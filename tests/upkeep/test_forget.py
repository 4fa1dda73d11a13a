import shutil
from pathlib import Path

import pytest

from crawler.storage import repository
from graphbuild import Graph
from tests.graphbuild.records import answer, write
from tests.upkeep.studies import SECRETS, Study
from yongyai import NotFoundError, YongyaiError

X = "http://x.test"


def without_x(edges):
    """A link through a redirect is left as it was written."""
    kept = (edge for edge in edges if not edge[0].startswith(X))
    return {(source, target.replace("hidden-path/2", "old"), *rest) for source, target, *rest in kept}


def test_a_site_leaves_every_file_and_all_else_stays(study, web):
    study.build(name="first", compress=True)
    web.links("http://b.test/", f"{X}/")
    study.crawl(refresh=True)
    study.build(name="second", compress=False)
    list(study.structure())
    before = {name: study.edges(name) for name in ("first", "second")}
    created = study.graph("first").manifest.created

    assert not study.forget("www.x.test").done and study.files_with(SECRETS[0])
    assert study.search(f'"{SECRETS[0]}"')
    result = study.forget("www.x.test", yes=True)
    assert not study.search(f'"{SECRETS[0]}"') and study.search("to").note == ""
    assert len(list(study.folder.glob("cache/search/*"))) == 1
    assert (result.pages, result.snapshots, study.forgotten()) == (7, ["first", "second"], ["x.test"])
    assert study.files_with(*SECRETS) == []
    assert {name: study.edges(name) for name in before} == {name: without_x(e) for name, e in before.items()}
    graph = study.graph("first")
    assert (graph.manifest.created, graph.node(graph.id("x.test")).fetched) == (created, False)
    assert [alias.url for alias in study.node("b.test")[0].aliases] == ["http://www.b.test/"]
    assert study.broken()[0].url == "http://a.test/gone" and study.stats()[0].seeds == 2
    assert study.context("b.test", graph="first")[0].note == ""
    assert sum(study.graph().scores) == pytest.approx(1)


def test_nothing_brings_it_back_until_it_is_lifted(study, web, tmp_path):
    copy = shutil.copytree(study.folder, tmp_path / "copy")
    study.forget("x.test", yes=True)
    web.log.clear()
    study.crawl(refresh=True)
    study.crawl(f"{X}/")
    assert study.add(copy).left_out["forgotten"] == 7
    study.build(copy)
    assert study.files_with(SECRETS[0], SECRETS[2]) == [] and all(r.host != "x.test" for r in web.log)
    assert study.why("x.test")[0].code == "forgotten"

    study.lift("x.test")
    study.crawl(f"{X}/")
    assert SECRETS[0].encode() in study.page("x.test")[0].content
    with pytest.raises(NotFoundError, match="is not forgotten"):
        study.lift("x.test")


def test_a_prefix_takes_only_what_lies_under_it(study, web):
    study.build(name="first")
    study.crawl(refresh=True)
    assert study.forget("x.test/hidden-path", yes=True).pages == 4
    assert study.files_with("words /hidden-path/", "hidden-path/seed") == []
    kept = {page.url: page.html for page in study.pages(graph="first")}
    assert f"{X}/hidden-paths" in kept and SECRETS[0] in kept[f"{X}/"] and len(kept) == 5
    web.log.clear()
    assert study.crawl(refresh=True).unchanged == 5
    assert not any("/hidden-path/" in url for url in web.requested())


def test_a_graph_of_imported_data_is_made_again_without_its_inputs(web, tmp_path):
    (links := tmp_path / "links.csv").write_text(f"http://a.test/,{X}/,a\n{X}/,{X}/hidden-path,ความลับ\n")
    study = Study(tmp_path / "data", web)
    study.build(links)
    links.unlink()
    study.forget("x.test", yes=True)
    assert study.edges() == {("http://a.test/", f"{X}/", "a", False, None)} and not study.files_with(*SECRETS)
    study.forget("a.test", yes=True)
    with pytest.raises(NotFoundError, match="no graph yet"):
        study.graph()


def test_snapshots_of_the_first_release_keep_their_own_rules(web, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format-1/workspace.tar.xz", tmp_path)
    study = Study(tmp_path, web)
    before = study.edges("plain")
    topic = study.node("a.test")[0].topic
    assert study.forget("a.test/flaky", yes=True).snapshots == ["compressed", "plain"]
    assert study.edges("plain") == study.edges("compressed") == before
    assert ("http://b.test/", "http://b.test/home") in {edge[:2] for edge in before}
    assert study.node("a.test")[0].topic == topic and not study.node("a.test/flaky")[0].fetched


def test_the_command_asks_first(study, yongyai):
    study.build()
    shown = yongyai("forget", "x.test", input="\n", status=1)
    assert "7 pages" in shown.stdout and "--yes" in shown.stderr and study.files_with(SECRETS[0])
    yongyai("forget", "x.test", input="y\n")
    assert not study.files_with(*SECRETS) and yongyai("forget").stdout == "x.test\n"
    assert Graph.open(study.folder).manifest.provenance.forgotten == 1


@pytest.mark.parametrize("call", [("forget", "x.test"), ("compact",), ("add", __file__)])
def test_none_of_the_three_runs_beside_a_crawl(study, call):
    with repository.locked(study.folder), pytest.raises(YongyaiError, match="another crawler"):
        getattr(study, call[0])(*call[1:])


def test_a_copy_under_another_address_is_named(web, tmp_path, capsys):
    html = "<title>T</title><link rel=canonical href=/news/1><p>Text"
    write(tmp_path / "old.gz", [answer(f"{X}/{path}", body=html) for path in ("news/1", "post-1")])
    study = Study(tmp_path / "data", web)
    study.add(tmp_path / "old.gz")
    study.build()
    study.forget("x.test/news")
    assert f"{X}/post-1 is the same page and would stay" in capsys.readouterr().out
