"""entities.csv, as crawls write it and users edit it."""

import pytest

from tests.support.web import Response, html_response
from tests.upkeep.studies import Study
from yongyai import FormatError, NotFoundError, UsageError


@pytest.fixture
def study(web, tmp_path):
    web.route("*", html_response('<a href="http://a.test/x">a</a><a href="http://b.test/">b</a>'))
    (tmp_path / "seeds.csv").write_text(
        "no,Name,URL,=kind\n1,A,a.test,x\n2,=B,http://b.test/th/index.php,y\n"
    )
    study = Study(tmp_path / "data", web)
    study.crawl([tmp_path / "seeds.csv", "c.test"], scope="seeds")
    return study


def listed(study, **options):
    study.build(**options)
    return {row.name: (row.url, row.tags) for row in study.top(level="entity", within="seeds")}


def test_the_seeds_are_the_entities(study):
    assert (study.folder / "entities.csv").read_text().splitlines() == [
        "\ufeffname,url,no,'=kind",
        "A,http://a.test/,1,x",
        "'=B,http://b.test/,2,y",
        "c.test,http://c.test/,,",
    ]
    assert listed(study)["=B"] == ("b.test", {"no": "2", "=kind": "y"})
    frame = study.backlinks("a", level="entity").to_pandas()
    assert (next(iter(frame.columns)), sorted(frame["name"])) == ("name", ["=B", "c.test"]) and "no" in frame


def test_edits_outlast_later_crawls_and_need_no_parsing(study, tmp_path):
    study.build()
    edited = "รายชื่อ\n\nname;url;id\nหนึ่ง;a.test;1\n หนึ่ง ;https://www.b.test;2\nlater;;\n"
    (study.folder / "entities.csv").write_bytes(edited.encode("cp874"))
    assert listed(study) == {"หนึ่ง": ("a.test", {"id": "1; 2"})}
    manifest = study.graph().manifest
    assert manifest.parsed == 0 and "line 6 has no usable URL" in manifest.damage[0].reason
    assert study.top(level="entity", within="ID=2")["tag_id"] == ["1; 2"]
    study.crawl([tmp_path / "seeds.csv", "c.test", "d.test"], scope="seeds")
    assert (
        listed(study).keys() == {"หนึ่ง", "d.test"} and "later" in (study.folder / "entities.csv").read_text()
    )


@pytest.mark.parametrize("header", ["name,prefix,type", "ชื่อสถาบัน,ที่อยู่,type"])
def test_names_are_found_however_the_addresses_are_headed(study, header):
    (study.folder / "entities.csv").write_text(f"{header}\nA,a.test,public\na,b.test,PUBLIC\n")
    assert listed(study)["A"] == ("a.test", {"type": "public"})


def test_an_unfinished_row_keeps_its_cells(study):
    rows = ["name,url,type", "A,http://a.test/,x", "Later,,private", "Typo,http//e,y"]
    (study.folder / "entities.csv").write_text("\n".join(rows))
    study.crawl("d.test", scope="seeds")
    study.forget("d.test", yes=True)
    assert (study.folder / "entities.csv").read_text("utf-8-sig").splitlines() == rows


def test_a_row_means_what_it_would_as_a_seed_unless_it_ends_in_a_star(study, tmp_path):
    rows = "A,a.test/th/index.php\nA\u200b,c.test/home/\nB,b.test/th/*"
    (tmp_path / "other.csv").write_text(f"name,url\n{rows}")
    assert listed(study, entities=tmp_path / "other.csv") == {"A": ("a.test", {}), "B": ("b.test/th", {})}
    assert study.node("c.test", level="entity")["name"] == ["A"]


def test_a_part_stays_a_part_when_the_whole_is_deleted(study, tmp_path):
    (tmp_path / "more.csv").write_text("name,url\nEngineering,a.test/eng/")
    study.crawl(tmp_path / "more.csv", scope="seeds")
    table = study.folder / "entities.csv"
    table.write_text(table.read_text().replace("A,http://a.test/,1,x\n", ""))
    assert listed(study)["Engineering"][0] == "a.test/eng"
    study.crawl(table, scope="seeds")
    assert not any("*" in seed for seed in study.graph().seeds)
    assert not study.referrers("a.test/eng") and study.referrers("a.test")
    with pytest.raises(UsageError, match="set `level` to entity"):
        study.referrers("a.test", source="=B")


def test_a_later_table_joins_renamed_rows_and_tells_of_differences(study, tmp_path, capsys):
    table = study.folder / "entities.csv"
    table.write_text(table.read_text().replace("A,http", "Renamed,http"))
    (tmp_path / "more.csv").write_text("name,url,region\nA,a.test,north\nA,d.test,north\n=B,b.test,south")
    study.crawl(tmp_path / "more.csv", scope="seeds")
    assert "1 of the rows, from line 2 (A) on, differ" in capsys.readouterr().err
    found = listed(study)
    assert found.keys() == {"Renamed", "=B", "c.test"} and found["=B"][1]["region"] == "south"


def test_a_failed_seed_does_not_hide_the_pages_that_were_fetched(study, web):
    web.route("http://a.test/lab/gone.html", Response(status=404))
    study.crawl("http://a.test/lab/gone.html", scope="seeds")
    (study.folder / "entities.csv").write_text("name,url\nLab,a.test/lab\nLab,a.test/x")
    study.build()
    assert study.node("Lab", level="entity")["outcome"] == ["other pages fetched; seed failed: HTTP 404"]
    with pytest.raises(NotFoundError, match="is an entity"):
        study.anchors("Lab")


def test_two_claims_to_one_prefix_name_both_rows(study):
    (study.folder / "entities.csv").write_text("name,url\nA,a.test/x/\nC,c.test\nB,https://www.a.test/x\n")
    with pytest.raises(FormatError, match=r"line 2 \(A\) and line 4 \(B\) both claim a.test/x"):
        study.build()


def test_seeds_that_would_mean_one_site_are_taken_at_their_word(study, tmp_path, capsys):
    rows = "P,http://d.test/index.php?dept=1\nQ,http://d.test/index.php?dept=12\nR,http://e.test/\nS,e.test"
    (tmp_path / "more.csv").write_text(f"name,url\n{rows}")
    study.crawl(tmp_path / "more.csv", scope="seeds")
    assert "line 4 (R) and line 5 (S) both claim e.test" in capsys.readouterr().err
    found = listed(study)
    assert (
        found.keys() == {"A", "=B", "c.test", "P", "Q", "R"} and found["Q"][0] == "d.test/index.php?dept=12"
    )
    assert [row.pages for row in study.node(urls=["P", "Q"], level="entity")] == [1, 1]


def test_a_seed_that_gave_nothing_is_in_each_table(study, web):
    web.route("down.test", lambda request: None)
    web.robots("down.test", "")
    study.crawl("http://down.test/", scope="seeds")
    study.build()
    for level in "host", "domain", "entity":
        assert {row.url: row.outcome for row in study.top(level=level)}[
            "down.test"
        ] == "failed: connection dropped"


def test_forgetting_takes_the_row_and_keeps_the_other_entities(study):
    study.build(name="first")
    study.forget("b.test", yes=True)
    assert set(study.top(level="entity", within="seeds")["name"]) == {"A", "c.test"} == listed(study).keys()


def test_mistakes_name_the_next_step(study, tmp_path):
    study.build()
    for ask, message in (
        (lambda: study.top(within="colour=red"), "no tag 'colour'; choose from no, =kind"),
        (lambda: study.top(within="no=9"), "no entity has no=9; choose from 1, 2"),
        (lambda: study.node("B", level="entity"), "did you mean =B"),
        (lambda: study.build(entities=tmp_path / "none.csv"), "there is no file"),
    ):
        with pytest.raises(NotFoundError, match=message):
            ask()
    with pytest.raises(UsageError, match="not an earlier export"):
        study.export("matrix", study.folder / "entities.csv")
