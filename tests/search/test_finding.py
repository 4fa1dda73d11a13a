"""What a search finds, and in which order."""

import shutil

import pytest

from api.queries.search import search
from crawler.common.errors import NotFoundError
from graphbuild import Graph
from tests.graphbuild.records import answer, page
from tests.search.studies import article, found, indexed, prose, rows_of

# The usual spelling, and ways in which it is typed.
SLIPS = {
    "น้ำ": ["นำ้", "น้ํา", "นํ้า", "น้ ำ", "น้ำา", "น ้า", "น\uf70bำ"],
    "ที่ดิน": ["ท่ีดิน", "ทีี่ดิน", "ทิี่ดิน", "ที่\u200bดิน", "ที\uf713ด\uf701น"],
    "ข่าว": ["ข่่าว", "ข\uf70aาว"],
    "แมว": ["เเมว", "แแมว"],
    "ต่าง ๆ": ["ต่างๆ"],
    "2549": ["๒๕๔๙", "２５４９"],
    "สำนัก": ["สํานัก", "ส านัก"],
    "ฤๅษี": ["ฤาษี"],
    "ปรากฏ": ["ปรากฎ"],
    "ผู้หญิง": ["ผู้ห\uf70fิง", "ผ้\uf719หญิง"],
    "office": ["OFFICE", "oﬃce"],
}
NAME = "มหาวิทยาลัยตัวอย่าง"
COPIED = prose("copied")


def robots(content):
    return f'<meta name="robots" content="{content}">'


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    spellings = [each for usual, slips in SLIPS.items() for each in (usual, *slips)]
    news = f"{NAME}จัดงาน {NAME}ขอเชิญ {NAME}"
    captures = [
        *(article(f"http://typed.test/text/{n}", n, f"ดู{each}ได้") for n, each in enumerate(spellings)),
        *(article(f"http://typed.test/title/{n}", each, n) for n, each in enumerate(spellings)),
        article("http://chem.test/h", "ไฮโดรเจน - ตารางธาตุ", "เบาที่สุด มีอิเล็กตรอนหนึ่งตัว"),
        article(
            "http://chem.test/he", "ฮีเลียม", f"{prose(1)} ธาตุนี้มีอิเล็กตรอนสองตัว «ก๊าซ» <b>&lt;i></b> {prose(2)}"
        ),
        article("http://chem.test/lab/1", "วิทยาลัย", "หนึ่งตัวมีอิเล็กตรอน ริมทะเลญี่ปุ่น C++"),
        article(
            "http://york.test/1",
            "ยอร์ค",
            "เขาจบจากมหาวิทยาลัยยอร์คในปีพ.ศ. 2500 ถึงประเทศไทยมากับเพื่อน",
        ),
        article("http://york.test/2", "เหลือง", "เมื่อมือเหลือง เมืยง"),
        article("http://lib.kaset-sart.ac.test/", "ห้องสมุด", "อิเล็กตรอน in C"),
        article("http://uni.test/", "หน้าหลัก", f"ยินดีต้อนรับ {prose(3, 600)}"),
        page("http://fan.test/list", ("http://uni.test/", NAME)),
        *(article(f"http://uni.test/news/{n}", f"{n} {NAME}", f"{news} {prose(n, 20)}") for n in range(60)),
        article("http://copy.test/1", "ประกาศ", f"ทุนการศึกษา {COPIED}"),
        article("http://mirror.test/1", "ประกาศ", f"ทุนการศึกษา {COPIED}"),
        article("http://mirror.test/2", "ประกาศ", f"ทุนการศึกษา {COPIED} แก้ไข"),
        article("http://mirror.test/3", "ประกาศ", f"ทุนการศึกษา {COPIED[:600]} {prose(4, 100)}"),
        article("http://shy.test/meta", "ลับ", "ลับ", robots("NOINDEX, follow")),
        article("http://shy.test/none", "ลับ", "ลับ", robots("none")),
        article("http://shy.test/header", "ลับ", "ลับ", headers=["X-Robots-Tag: noindex"]),
        answer("http://shy.test/file", kind="application/pdf", headers=["X-Robots-Tag: noindex"]),
        page("http://fan.test/", ("http://shy.test/meta", "ลับ"), ("http://shy.test/file", "ลับ")),
        article("http://shy.test/other", "ลับ", "ลับ ๑", headers=["X-Robots-Tag: otherbot: noindex"]),
        article("http://shy.test/quiet", "เงียบ", "สงวน", robots("nosnippet")),
        article("http://shy.test/short", "สั้น", "สงวน one two three four", robots("max-snippet:12")),
        article("http://shy.test/part", "บางส่วน", "สงวน <span data-nosnippet>ส่วนตัว</span> เปิด"),
    ]
    return indexed(tmp_path_factory.mktemp("finding"), captures)


@pytest.fixture(scope="module")
def copied(graph, tmp_path_factory):
    """Out of its workspace, so without an index."""
    return Graph.open(shutil.copytree(graph.folder, tmp_path_factory.mktemp("copy") / "graph"))


@pytest.mark.parametrize("usual", SLIPS)
def test_each_spelling_finds_all_the_others(graph, copied, usual):
    spellings = [usual, *SLIPS[usual]]
    for typed in spellings:
        assert len(found(graph, typed, within="typed.test/title/*", fold=False)) == len(spellings), ascii(
            typed
        )
        assert len(found(graph, typed, within="typed.test/text/*", fold=False)) == len(spellings), ascii(
            typed
        )
        assert len(found(copied, typed, within="typed.test")) == len(spellings), ascii(typed)


def test_thai_words_are_found_in_any_order_but_not_by_their_letters(graph, copied):
    assert found(graph, "ธาตุไฮโดรเจน") == found(copied, "ธาตุไฮโดรเจน") == ["chem.test/h"]
    assert rows_of(graph, "วิทยุ") == rows_of(copied, "วิทยุ") == []


def test_the_main_text_is_searched_and_not_the_menu_or_the_footer(graph):
    assert len(found(graph, "อิเล็กตรอน")) == 4
    assert found(graph, "ลิขสิทธิ์") == []
    assert found(graph, "โครงสร้างองค์กร", within="chem.test") == ["chem.test/a"]  # By its anchor.


def test_a_long_thai_word_is_found_inside_a_compound(graph):
    (row,) = rows_of(graph, "ญี่ปุ่น")
    assert "ทะเล«ญี่ปุ่น»" in row.snippet


def test_a_word_is_found_however_its_neighbours_are_cut(graph):
    for q in "มหาวิทยาลัย", "พ.ศ.", "ไทย", "ไทย ?", '"มาก"':
        assert found(graph, q, within="york.test") == ["york.test/1"], q
        assert "«" in rows_of(graph, q, within="york.test")[0].snippet, q
    assert found(graph, "มาก", within="york.test") == found(graph, "เมือง") == []


def test_a_front_page_goes_by_the_name_in_its_banner(tmp_path):
    home = answer("http://uni.test/", body=f"<title>หน้าแรก</title><header><h1>{NAME}</h1></header><p>ข่าววันนี้")
    assert (
        found(indexed(tmp_path, [home, article("http://uni.test/news", NAME, NAME)]), NAME)[0] == "uni.test/"
    )


def test_quotes_keep_words_together_and_in_order(graph):
    assert sorted(found(graph, "อิเล็กตรอนหนึ่งตัว")) == ["chem.test/h", "chem.test/lab/1"]
    for quoted in '"อิเล็กตรอนหนึ่งตัว"', "“อิเล็กตรอน หนึ่งตัว”", 'มี"อิเล็กตรอนหนึ่งตัว"':
        assert [row.url for row in rows_of(graph, quoted)] == ["http://chem.test/h"]
    assert found(graph, "c++") == ["chem.test/lab/1"]


def test_partial_matches_follow_a_few_complete_ones(graph):
    rows = rows_of(graph, "อิเล็กตรอน ฮีเลียม")
    assert [(row.url, row.partial) for row in rows[:1]] == [("http://chem.test/he", False)]
    assert [row.partial for row in rows[1:]] == [True] * 3
    assert not any(row.partial for row in rows_of(graph, f"{NAME} จัดงาน"))


def test_a_snippet_shows_the_matches_in_the_midst_of_the_text(graph):
    (row,) = rows_of(graph, '"ธาตุนี้" อิเล็กตรอน')
    assert '«ธาตุนี้»มี«อิเล็กตรอน»สองตัว "ก๊าซ" <i> w' in row.snippet
    assert row.snippet.startswith("… w")
    assert row.snippet.endswith(" …")


def test_a_name_finds_the_front_page_ahead_of_the_news(graph, monkeypatch):
    monkeypatch.setattr("graphbuild.search.ranking.HEAD", 25)
    rows = rows_of(graph, NAME)
    assert (rows[0].url, rows[0].anchor) == ("http://uni.test/", NAME)
    assert len({row.id for row in rows}) == len(rows) == 62
    assert [row.score for row in rows] == sorted((row.score for row in rows), reverse=True)
    assert [row for at in range(0, 62, 7) for row in search(graph, NAME).read(at, 7)] == rows


def test_the_name_in_the_table_of_entities_finds_the_front_page(tmp_path):
    (tmp_path / "entities.csv").write_text(f"name,url\n{NAME},uni.test\n")
    pages = [article("http://uni.test/", "Home", "Welcome"), article("http://uni.test/news", NAME, NAME)]
    assert found(indexed(tmp_path, pages), NAME) == ["uni.test/", "uni.test/news"]


def test_of_pages_that_say_the_same_the_better_linked_comes_first(tmp_path):
    pages = [article(f"http://a.test/{n}", "ข่าว", prose(n, 30)) for n in range(3)]
    fans = [page(f"http://fan{n}.test/", "http://a.test/1", *["http://a.test/2"][:n]) for n in range(2)]
    assert found(indexed(tmp_path, pages + fans), "ข่าว") == ["a.test/1", "a.test/2", "a.test/0"]


@pytest.mark.parametrize(
    "q",
    [
        "kaset",
        "kaset-sart.ac",
        "LIB.kaset-sart.ac.test",
        "aset",
        "https://www.lib.kaset-sart.ac.test/",
        "sart อิเล็กตรอน",
    ],
)
def test_parts_of_a_hosts_name_are_found(graph, q):
    assert found(graph, q)[0] == "lib.kaset-sart.ac.test/"


@pytest.mark.parametrize(
    "within, expected",
    [
        ("chem.test", ["chem.test/h", "chem.test/he", "chem.test/lab/1"]),
        ("chem.test/lab/*", ["chem.test/lab/1"]),
        ("*.ac.test", ["lib.kaset-sart.ac.test/"]),
        ("uni.test", []),
    ],
)
def test_within(graph, within, expected):
    assert sorted(row.url[7:] for row in rows_of(graph, "อิเล็กตรอน xyzzy", within=within)) == expected
    assert sorted(found(graph, "อิเล็กตรอน", within=within)) == expected


def test_within_an_unknown_host_is_an_error(graph):
    with pytest.raises(NotFoundError, match=r"nowhere\.test"):
        search(graph, "ข่าว", within="nowhere.test")


def test_near_copies_are_folded_but_still_found_by_what_only_they_have(graph):
    assert sorted(row.copies for row in rows_of(graph, "ทุนการศึกษา")) == [0, 2]
    assert len(found(graph, "ทุนการศึกษา", fold=False)) == 4
    assert found(graph, "แก้ไข") == ["mirror.test/2"]
    assert len(found(graph, "ทุนการศึกษา", within="mirror.test")) == 2


def test_a_page_that_asks_for_noindex_is_not_found_even_in_a_copy(graph, copied):
    assert sorted(found(graph, "ลับ")) == ["fan.test/", "shy.test/other"]
    assert found(copied, "ลับ") == ["shy.test/other"]


def test_a_snippet_shows_no_more_than_the_page_allows(graph):
    assert {row.title: row.snippet for row in rows_of(graph, "สงวน")} == {
        "เงียบ": "",
        "สั้น": "«สงวน» one two …",
        "บางส่วน": "«สงวน» เปิด",
    }
    assert [row.snippet for row in rows_of(graph, '"ส่วนตัว"')] == ["สงวน เปิด"]
