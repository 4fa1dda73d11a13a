import csv
import io
import json
import sys

import pytest

from crawler.common.errors import YongyaiError
from crawler.seeds import lists as seeds_module
from crawler.seeds.lists import Rejected, read_seeds
from crawler.seeds.tables import to_text
from tests.support.spreadsheets import as_xlsx

TABLE = [
    ["ลำดับ", "หน่วยงาน", "เว็บไซต์", "อีเมล", "หมายเหตุ"],
    ["1", "มหาวิทยาลัยตัวอย่าง, วิทยาเขตเหนือ", "https://www.a.ac.th/", "info@a.ac.th", "เดิมคือ old.ac.th"],
    ["2", "กรมตัวอย่าง", "b.go.th", "", "mirror.go.th"],
    ["3", "ข่าวตัวอย่าง", "http://c.co.th/ข่าว?id=1,2", "", "ดู https://d.co.th/\nและ report.pdf"],
]
URLS = [
    "https://www.a.ac.th/",
    "http://b.go.th/",
    "http://c.co.th/%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7?id=1,2",
]
TITLE = [["รายชื่อเว็บไซต์ ปี 2570"], ["ที่มา: https://source.go.th/list"], []]


@pytest.fixture
def read(tmp_path):
    def read(content, name="seeds.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_seeds([str(tmp_path / name)])

    return read


def told(seeds):
    return seeds.urls, seeds.rejected


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp874", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", [[], TITLE])
def test_a_table_gives_the_same_seeds_however_it_was_saved(read, encoding, separator, title):
    rows = [*title, *TABLE[:2], [], [""] * 5, *TABLE[2:]]
    assert told(read(as_csv(rows, separator).encode(encoding), "seeds.csv")) == (URLS, [])


def test_a_workbook_gives_seeds_and_row_numbers(read):
    seeds = read(as_xlsx([[], *TITLE, *TABLE, ["4", "ไม่มีเว็บ", "-"]]), "seeds.xlsx")
    assert seeds.urls == URLS
    assert [line for _, line, _ in seeds.rejected] == [9]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.go.th\rB.GO.TH\r\na.go.th/\n", ["http://a.go.th/", "http://b.go.th/"]),
        ("url\n# http://off.test/\nhttp://a.test/ # was http://b.test/", ["http://a.test/"]),
        ("#REF!,a.co.th\n#2,b.co.th", ["http://a.co.th/", "http://b.co.th/"]),
        ("http://a.test/,NEWS\nhttp://b.test/,GOVT", ["http://a.test/", "http://b.test/"]),
        ("a.test,see x.go.th\nb.test,y.go.th", ["http://a.test/", "http://b.test/"]),
        ("a.test, b.test", ["http://a.test/", "http://b.test/"]),
        ("http://a.test/map?at=13.7,100.5", ["http://a.test/map?at=13.7,100.5"]),
        ("1. กรมตัวอย่าง www.a.go.th\n2. b.go.th/th (ใหม่)", ["http://www.a.go.th/", "http://b.go.th/th"]),
        ("- [ก](http://a.test/x_(y))\n- <http://b.test/>.", ["http://a.test/x_(y)", "http://b.test/"]),
        ("\u200ba.go.th\u00a0\nน้ำ.ไทย", ["http://a.go.th/", "http://xn--q3c4c8cq.xn--o3cw4h/"]),
        ("http://a.test/annual report.html", ["http://a.test/annual%20report.html"]),
        ("127.0.0.1:8000\nlocalhost:8001", ["http://127.0.0.1:8000/", "http://localhost:8001/"]),
        ('name,url\n"A,a.test\nB,b.test', ["http://a.test/", "http://b.test/"]),
        ("domain,url\na.test,https://www.a.test/\nb.test,", ["https://www.a.test/", "http://b.test/"]),
        ('["a.test", "http:\\/\\/b.test"]', ["http://a.test/", "http://b.test/"]),
        ('{"gov": ["a.test", "https://b.test"], "by": "c.test"}', ["http://a.test/", "https://b.test/"]),
        ('{"url": "a.test", "note": "c.test"}\n{"url": "b.test"}', ["http://a.test/", "http://b.test/"]),
    ],
)
def test_shapes_of_list(read, text, expected):
    assert read(text).urls == expected


@pytest.mark.parametrize(
    "text",
    ["info@a.go.th", "first.name@a.go.th", "2.1.2027", "2027-01-02", "3.14", "พ.ศ. 2570", "report.pdf",
     "notes.md", "ftp://a.go.th/", "htp://web.a.go.th/", "http://[url]/"],
)  # fmt: skip
def test_a_line_with_no_address_is_reported_with_its_number(read, tmp_path, text):
    seeds = read(f"\n{text}\na.test\n")
    assert told(seeds) == (["http://a.test/"], [Rejected(str(tmp_path / "seeds.txt"), 2, text)])


@pytest.mark.parametrize("header", ["", "name,url\n"])
def test_a_url_cut_by_an_unquoted_comma_is_reported_and_not_crawled(read, header):
    seeds = read(f"{header}A,a.test\nB,http://b.test/map?at=13.7,100.5\nC,c.test", "seeds.csv")
    assert seeds.urls == ["http://a.test/", "http://c.test/"]
    assert ["quote its URL" in text for _, _, text in seeds.rejected] == [True]


TWO_SEEDS = {
    "unquoted comma in a note": "url,note\nhttp://a.test/x,news, sport\nb.test,",
    "a short row without a header": "A,http://a.test/x\nb.test",
    "note of many lines": 'url,note\nhttp://a.test/x,"1\n2\n3\n4\n5\nsee c.test"\nb.test,',
    "note with another separator": 'url;note\nhttp://a.test/x;"1\t2\nc.test\t3\n4\t5\n6\t7"\nb.test;',
    "note with a line of addresses": 'url,note\nhttp://a.test/x,"see\nc.test,d.test\ntoo"\nb.test,',
    "note with a line like a row": 'url,note\nhttp://a.test/x,"Mirrors:\nc.test, old\nend"\nb.test,',
    "two stray quotes": 'url,name\nhttp://a.test/x,"Foo\nb.test,TV 32"',
    "stray quote beside a quoted comma": 'name,url\n"A, Inc",http://a.test/x\n"B,b.test',
}


@pytest.mark.parametrize("trap", TWO_SEEDS)
def test_the_cells_beside_a_seed_neither_hide_it_nor_add_one(read, trap):
    assert told(read(TWO_SEEDS[trap], "seeds.csv")) == (["http://a.test/x", "http://b.test/"], [])


def test_json_names_each_site_once_and_reports_lines(read):
    sites = [{"domains": ["a.ac.th"], "web_pages": ["https://www.a.ac.th/"]}, {"name": "ไม่มีเว็บ"}]
    text = json.dumps(sites, indent=1)
    seeds = read(text, "sites.json")
    assert seeds.urls == ["https://www.a.ac.th/"]
    assert ['"name"' in text.splitlines()[line - 1] for _, line, _ in seeds.rejected] == [True]


def test_links_in_markdown_prose_are_not_seeds(read):
    seeds = read("# Sites\n\n- http://a.test/ (news)\n\nWritten as http://b.test/ advises.\n", "sites.md")
    assert seeds.urls == ["http://a.test/"]
    assert [line for _, line, _ in seeds.rejected] == [5]


def test_urls_and_standard_input_are_sources_too(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"b.go.th\nhttps://a.test")))
    seeds = read_seeds(["https://a.test/", "-", "c.ac.th/x"])
    assert seeds.urls == ["https://a.test/", "http://b.go.th/", "http://c.ac.th/x"]


@pytest.mark.parametrize(
    ("source", "message"),
    [("seeds.txt", "no seed file"), ("seeds.md", "no seed file"), (".", "folder"), ("ftp://a.test", "http")],
)
def test_a_bad_source_is_named(source, message):
    with pytest.raises(YongyaiError, match=message):
        read_seeds([source])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n# nothing yet\n", "is empty"),
        (b"hello\n", "line 1 is 'hello'"),
        (b'[{"url": "a.test"', "not valid JSON"),
        (b"[" * 5000, "not valid JSON"),
        (b"PK\x03\x04cut short", "workbook"),
        (b"\x1f\x8b\x08\x00\x00", "neither text"),
    ],
    ids=range(7),
)
def test_a_useless_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(YongyaiError, match=message):
        read(content)


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(seeds_module, "MAX_BYTES", 10)
    with pytest.raises(YongyaiError, match="limit"):
        read("http://a.test/")


@pytest.mark.parametrize(
    ("name", "column"),
    [("citizenlab-th.csv", 0), ("data-go-th-catalogue-sample.csv", 2), ("toplist-rank-domain-th.csv", 1),
     ("opendns-th.txt", 0)],
)  # fmt: skip
def test_real_tables_give_their_address_column(test_data, name, column):
    path = test_data / "seeds" / name
    cells = [row[column] for row in csv.reader(io.StringIO(path.read_text("utf-8"))) if row[column] != "url"]
    assert told(read_seeds([str(path)])) == told(read_seeds(cells))


def test_real_json_gives_the_web_pages(test_data):
    path = test_data / "seeds/hipo-universities-th.json"
    pages = [page for university in json.loads(path.read_bytes()) for page in university["web_pages"]]
    assert told(read_seeds([str(path)])) == told(read_seeds(pages))


def test_real_markdown_gives_its_bullets(test_data):
    path = test_data / "seeds/commoncrawl-web-languages-thai.md"
    bullets = [line.split()[1] for line in path.read_text("utf-8").splitlines() if line.startswith("- http")]
    found = read_seeds([str(path)]).urls
    assert found[: len(bullets)] == read_seeds(bullets).urls
    assert "https://example.com/catalan/" not in found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp874", "utf-16"])
@pytest.mark.parametrize("text", ["", "a.test", "a.test/ก", "<meta charset=tis-620> ข่าว", "“ข่าว” … หน้าแรก"])
def test_text_comes_back_from_each_promised_encoding(encoding, text):
    assert to_text(text.encode(encoding)) == text
    assert to_text(("x" * 300_000 + text).encode(encoding)) == "x" * 300_000 + text
