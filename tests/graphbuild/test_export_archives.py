"""WARC and WACZ exports: valid for other tools, and the same graph for us."""

import gzip
import hashlib
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZIP_STORED, ZipFile

import msgspec
import pytest
from warcio.archiveiterator import ArchiveIterator

from crawler.common.errors import NotFoundError, UsageError
from crawler.common.patterns import Pattern
from crawler.journal import Journal
from crawler.storage import repository, visits
from crawler.storage.capture import NO_DATE, Capture
from crawler.storage.visits import Kind, Visit
from graphbuild.export import export
from tests.graphbuild.records import answer, page, redirect, write
from yongyai import Workspace
from yongyai.cli.commands import run

A, B = "http://a.test", "http://www.b.test"
THAI = f"{A}/%E0%B8%81?b=1&a=%A1"
SEED = "X-Yongyai-Depth: 0"


@pytest.fixture(scope="module", autouse=True)
def tasks_in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphbuild.executors.Workers", lambda *_, **__: ThreadPoolExecutor(2))
        yield


def visited(*listed):
    return visits.to_record([Visit(*each) for each in listed])


def years_of_a():
    paths = "lapsed", "forbidden", "void", "cut", "304", "again", "clock", "old", "pdf", "seed", "gone"
    links = [(f"/{path}", path) for path in paths]
    home = page(f"{A}/", *links, (THAI, "ข่าว", True), f"{B}/", title="หน้าแรก", headers=[SEED])
    first = [page(f"{A}/{path}", (f"{B}/", path), title=path) for path in paths[:6]]
    thai_head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=tis-620\r\nLink: </\xa1>"
    thai = Capture(THAI, 1000, 200, thai_head, '<title>ไทย</title><a href="/">กลับ</a>'.encode("cp874"))
    moved, stand_in = redirect(f"{A}/old", "/again"), page(f"{A}/void", title="Back soon", date=2000)
    pdf = answer(f"{A}/pdf", body="%PDF", kind="application/pdf", headers=["X-Yongyai-Cut: not HTML"])
    gone = answer(f"{A}/gone", 404, "<title>None</title>")
    return [
        answer(
            f"{A}/robots.txt", body="User-agent: *", kind="text/plain", headers=["X-Yongyai-Role: robots"]
        ),
        *(home, *first, thai, moved, pdf, gone, stand_in),
        page(f"{A}/seed", "/"),
        page(f"{A}/seed", "/", date=2000, headers=[SEED, "X-Yongyai-Topic: 0.5"]),
        page(f"{A}/clock", "/fast", date=9000),
        page(f"{A}/clock", "/true", date=2000, headers=["X-Yongyai-Follows: 9000"]),
        page(f"{A}/cut", date=2000, headers=["X-Yongyai-Cut: incomplete"]),
        answer(f"{A}/304", 304, date=2000),
        msgspec.structs.replace(first[5], date=2000),
        visited(
            *((each.url, 3000, Kind.SAME, each.digest) for each in (home, thai, moved, pdf, gone)),
            (f"{A}/void", 2000, Kind.VOID, stand_in.digest),
            (f"{A}/forbidden", 2000, Kind.FORBIDDEN),
            (f"{A}/lapsed", 2000, Kind.MISSED, 503),
            (f"{A}/lapsed", 3000, Kind.MISSED),
        ),
    ]


def workspace_of(folder, **settings):
    write(repository.site_path(folder, "a.test"), years_of_a())
    write(repository.site_path(folder, "www.b.test"), [page(f"{B}/", f"{A}/old", title="B")])
    (study := Workspace(folder)).build(**settings)
    return study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return workspace_of(tmp_path_factory.mktemp("data"))


def facts(graph):
    ids = range(graph.num_nodes)
    return [
        (graph.node(id), graph.outlink_rows(id), graph.anchor_rows(id), graph.alias_rows(id)) for id in ids
    ]


def built_from(path, **settings):
    (other := Workspace(path.with_name("built"))).build(path, **settings)
    return other.graph()


def checked_records(data):
    found = []
    for record in ArchiveIterator(io.BytesIO(data), check_digests="raise"):
        record.body = record.content_stream().read()
        record.url = record.rec_headers["WARC-Target-URI"]
        assert record.digest_checker.passed or record.rec_type == "revisit"
        found.append(record)
    return found


def urls_in(path):
    return [record.url for record in checked_records(path.read_bytes())[1:]]


@pytest.mark.parametrize("name", ["x.warc.gz", "x.warc"])
def test_an_export_builds_the_same_graph(study, tmp_path, name):
    study.export("warc", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b" if name.endswith(".gz") else b"WARC/1.1")
    assert facts(built_from(tmp_path / name)) == facts(study.graph())


def test_so_does_adding_it_and_exporting_that(study, tmp_path, monkeypatch):
    monkeypatch.setattr("graphbuild.export.archive.selection._HELD_BYTES", 2000)
    captures = study.export("warc", tmp_path / "x.warc.gz")
    (other := Workspace(tmp_path / "other")).add(tmp_path / "x.warc.gz")
    other.build()
    assert facts(other.graph()) == facts(study.graph())
    assert other.export("warc", tmp_path / "y.warc.gz") == captures - 1  # robots.txt is never added.
    assert facts(built_from(tmp_path / "y.warc.gz")) == facts(study.graph())


def test_revisits_name_their_responses_and_notes_stay_out_of_http(study, tmp_path):
    study.export("warc", tmp_path / "x.warc.gz")
    records = checked_records((tmp_path / "x.warc.gz").read_bytes())
    by_id = {record.rec_headers["WARC-Record-ID"]: record for record in records}
    revisits = [record for record in records if record.rec_type == "revisit"]
    paths = "304", "again", "", THAI.removeprefix(f"{A}/"), "old", "pdf", "gone"
    assert [record.url for record in revisits] == [f"{A}/{path}" for path in paths]
    for revisit in revisits:
        fields, first = revisit.rec_headers, by_id[revisit.rec_headers["WARC-Refers-To"]]
        assert fields["WARC-Refers-To-Date"] == first.rec_headers["WARC-Date"]
        assert fields["WARC-Payload-Digest"] == first.rec_headers["WARC-Payload-Digest"]
        assert revisit.http_headers.statusline == first.http_headers.statusline
    assert not any("yongyai" in str(record.http_headers).lower() for record in records)
    cut = {
        record.url: record.rec_headers["WARC-Truncated"]
        for record in records
        if "WARC-Truncated" in record.rec_headers
    }
    assert cut == {f"{A}/pdf": "length", f"{A}/cut": "disconnect"}


@pytest.mark.parametrize("name", ["x.warc.gz", "x.warc"])
def test_the_index_is_sorted_and_finds_all_but_cut_bodies(study, tmp_path, name):
    captures = study.export("warc", tmp_path / name)
    data, lines = (tmp_path / name).read_bytes(), (tmp_path / f"{name}.cdxj").read_text().splitlines()
    assert lines == sorted(lines) and len(lines) == captures - 3
    assert any(line.startswith("test,a)/%e0%b8%81?a=%a1&b=1 19700101001640 {") for line in lines)
    for line in lines:
        entry = json.loads(line.split(" ", 2)[2])
        [record] = checked_records(data[int(entry["offset"]) :][: int(entry["length"])])
        assert (record.url, record.http_headers.get_statuscode(), name) == (
            entry["url"],
            entry["status"],
            entry["filename"],
        )
        assert "WARC-Truncated" not in record.rec_headers


def test_wacz(study, tmp_path):
    for _ in range(2):
        study.export("wacz", tmp_path / "x.wacz")
    assert [path.name for path in tmp_path.iterdir()] == ["x.wacz"]
    with ZipFile(tmp_path / "x.wacz") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        assert archive.getinfo("archive/data.warc.gz").compress_type == ZIP_STORED
    listed = [
        *json.loads(files["datapackage.json"])["resources"],
        json.loads(files["datapackage-digest.json"]),
    ]
    assert {each["path"] for each in listed} == files.keys() - {"datapackage-digest.json"}
    for each in listed:
        assert each["hash"] == f"sha256:{hashlib.sha256(files[each['path']]).hexdigest()}"
    assert checked_records(files["archive/data.warc.gz"])
    pages = {row["url"]: row for row in map(json.loads, files["pages/pages.jsonl"].splitlines()[1:])}
    assert (pages[THAI]["title"], pages[f"{A}/void"]["ts"]) == ("ไทย", "1970-01-01T00:16:40Z")
    assert not pages.keys() & {f"{A}/{path}" for path in ("old", "pdf", "gone", "robots.txt")}


def test_within(study, tmp_path):
    path = tmp_path / "x.warc"
    run(
        [
            "export",
            "-d",
            str(study.folder),
            "--format",
            "warc",
            "-o",
            str(path),
            "--within",
            "b.test",
            "--within",
            "a.test/old",
        ]
    )
    assert set(urls_in(path)) == {f"{B}/", f"{A}/old"}
    study.export("warc", path, within="seeds")
    assert {url.split("/")[2] for url in urls_in(path)} == {"a.test"}
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(NotFoundError, match=r"no capture within 'a\.test/typo'"):
        study.export("warc", path, within=["b.test", "a.test/typo"])
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("format", "name", "options", "message"),
    [
        ("warc", "x.warc", {"top": 3}, "leave out `level` and `top`"),
        ("wacz", "x.wacz", {"level": "host"}, "leave out `level` and `top`"),
        ("warc", "x.warc", {"within": "a*b"}, "not a pattern"),
        ("warc", "x.warc", {"within": []}, "is empty"),
        ("warc", "x.wacz", {}, "ends in .warc.gz or .warc"),
        ("warc", "missing/x.warc", {}, "there is no folder"),
    ],
)
def test_refusals(study, tmp_path, format, name, options, message):
    with pytest.raises(UsageError, match=message):
        study.export(format, tmp_path / name, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["x.warc.gz", "x.warc.gz.cdxj", "x.wacz"])
def test_an_archive_of_someone_else_is_not_replaced(study, tmp_path, name):
    (tmp_path / name).write_bytes(theirs := gzip.compress(b"WARC/1.1\r\nWARC-Type: warcinfo\r\n\r\n"))
    with pytest.raises(UsageError, match="not an earlier export"):
        study.export(name[2:6], tmp_path / name.removesuffix(".cdxj"))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [theirs]


def test_other_inputs(study, tmp_path, capsys):
    study.export("warc", warc := tmp_path / "a.warc.gz")
    write(
        tmp_path / "b.gz",
        [page(f"{A}/", "/older", date=NO_DATE), page("HTTP://C.test", f"{A}/", date=NO_DATE)],
    )
    write(tmp_path / "0.gz", [page(f"{A}/", "/newer", date=5000)])
    (links := tmp_path / "c.csv").write_text(f"{A}/,{B}/\n")
    other, path = Workspace(tmp_path / "other"), tmp_path / "x.warc"
    other.build([warc, tmp_path / "b.gz", tmp_path / "0.gz", links])
    run(["export", "-d", str(other.folder), "--format", "warc", "-o", str(path)])
    assert "c.csv is a link list" in capsys.readouterr().err
    other.build([warc, tmp_path / "b.gz", tmp_path / "0.gz"])
    assert facts(built_from(path)) == facts(other.graph())
    for taken in warc, study.folder / "repository/x.warc.gz":
        with pytest.raises(UsageError, match="among the inputs"):
            (other if taken == warc else study).export("warc", taken)
    warc.unlink()
    with pytest.raises(NotFoundError, match=r"a\.warc\.gz, from which"):
        other.export("warc", path)
    other.build(links)
    with pytest.raises(NotFoundError, match="link lists, which hold no pages"):
        other.export("warc", path)


def test_as_of(tmp_path):
    study = workspace_of(tmp_path / "data", as_of="1970-01-01T00:40:00Z")
    study.export("warc", tmp_path / "x.warc")
    assert facts(built_from(tmp_path / "x.warc")) == facts(study.graph())


def test_what_came_after_the_build_stays_out_even_of_a_compacted_file(tmp_path, capsys, monkeypatch):
    study, path = workspace_of(tmp_path / "data"), tmp_path / "x.warc"
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    write(tmp_path / "later.gz", [page(f"{A}/later"), page(f"{A}/", "/later", date=4000)])
    study.add(tmp_path / "later.gz")
    for is_compacted in False, True:
        if is_compacted:
            study.compact()
        run(["export", "-d", str(study.folder), "--format", "warc", "-o", str(path)])
        assert "The repository holds more" in capsys.readouterr().out
        assert facts(built_from(path)) == facts(study.graph())


def test_what_is_forgotten_stays_out(study, tmp_path):
    study.export("warc", tmp_path / "in.warc")
    (other := Workspace(tmp_path / "other")).build(tmp_path / "in.warc")
    Journal(other.folder).forget(Pattern.parse("a.test"))
    assert export(other.graph(), "warc", tmp_path / "x.warc") == 1
    assert b"a.test/lapsed" not in (tmp_path / "x.warc").read_bytes()


def test_a_site_whose_file_was_forgotten_is_not_missed(tmp_path):
    study = workspace_of(tmp_path / "data")
    study.forget("b.test", yes=True)
    study.forget("a.test/again", yes=True)
    study.export("warc", tmp_path / "x.warc")
    assert not {f"{B}/", f"{A}/again"} & set(urls_in(tmp_path / "x.warc"))
    assert facts(built_from(tmp_path / "x.warc")) == facts(study.graph())
