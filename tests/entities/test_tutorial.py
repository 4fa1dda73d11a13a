"""The manual's first tutorial, run as it is written."""

import csv
import re
import shlex
from pathlib import Path

import networkx as nx

from tests.support.spreadsheets import as_xlsx
from tests.support.web import html_response

BIG, COLLEGE = "มหาวิทยาลัยตัวอย่าง", "วิทยาลัยสมมุติ"
ROWS = [
    (BIG, "www.example.ac.th", "public"),
    (BIG, "example.edu", "public"),
    (COLLEGE, "sites.google.com/view/sommut", "private"),
    ("School", "http://sites.google.com/view/school/home", "private"),
    ("Arts", "http://shared.ac.th/arts/index.html", "public"),
    ("Law", "http://shared.ac.th/law/", "public"),
    ("Moved", "http://old.ac.th/", "public"),
    ("Closed", "http://closed.ac.th/", "private"),
]
HOME, CLOSED = "http://www.example.ac.th/", "http://closed.ac.th/"
LINKS = {
    HOME: ["http://example.edu/", "http://lib.example.ac.th/", CLOSED, "http://facebook.com/ministry"],
    "http://lib.example.ac.th/": [HOME, f"{CLOSED}news", "http://shared.ac.th/law/staff"],
    "http://example.edu/": [HOME, "http://old.ac.th/"],
    "http://sites.google.com/view/sommut": [HOME, "http://example.edu/", "/view/school/home", CLOSED],
    "http://sites.google.com/view/school/home": [CLOSED, "http://m.facebook.com/Ministry/posts"],
    "http://shared.ac.th/arts/index.html": ["/law/", "/lawn", CLOSED],
    "http://shared.ac.th/law/": ["staff"],
    "http://new.ac.th/th/": ["/about", HOME],
    "http://new.ac.th/about": [CLOSED],
}
CELLS = {
    (BIG, "Closed"): 2, (BIG, "Law"): 1, (BIG, "Moved"): 1, (COLLEGE, BIG): 2, (COLLEGE, "School"): 1,
    (COLLEGE, "Closed"): 1, ("School", "Closed"): 1, ("Arts", "Law"): 1, ("Arts", "Closed"): 1,
    ("Moved", BIG): 1, ("Moved", "Closed"): 1,
}  # fmt: skip


def table(text):
    return list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))


def test_a_spreadsheet_becomes_a_ranking_a_matrix_and_a_picture(web, yongyai, tmp_path):
    for url, links in LINKS.items():
        web.route(url, html_response("".join(f'<a href="{link}">ลิงก์</a>' for link in links)))
    web.redirect("http://old.ac.th/", "http://new.ac.th/th/")
    web.robots("closed.ac.th", "User-agent: *\nDisallow: /")
    (tmp_path / "institutions.xlsx").write_bytes(as_xlsx([("รายชื่อสถาบัน",), ("ชื่อ", "website", "type"), *ROWS]))
    (tmp_path / "yongyai.toml").write_text(f'[crawl]\nproxy = "{web.proxy}"\ndelay = 0')

    manual = (Path(__file__).parents[2] / "docs/entities.md").read_text()
    lines = re.findall(r"^yongyai (.*)", manual, re.MULTILINE)
    _, ranking, _, _, into, cell, anchors, ranks, unlisted = (
        yongyai(*shlex.split(line.partition(">")[0], comments=True)).stdout for line in lines
    )

    rows = table(ranking)
    assert [(row["name"], row["links"], row["type"]) for row in rows[:2]] == [
        ("Closed", "6", "private"),
        (BIG, "3", "public"),
    ]
    assert {row["name"] for row in rows} == {name for name, _, _ in ROWS}
    assert [row["outcome"] for row in rows[:2]] == ["skipped: disallowed by robots.txt", "fetched"]
    matrix = {row.pop("from \\ to"): row for row in table((tmp_path / "matrix.csv").read_text())}
    assert {(a, b): int(n) for a, row in matrix.items() for b, n in row.items() if n != "0"} == CELLS
    picture = nx.read_graphml(tmp_path / "institutions.graphml")
    names = dict(picture.nodes(data="label"))
    assert {(names[a], names[b]): n for a, b, n in picture.edges(data="weight")} == CELLS
    assert {"type": "public", "url": "example.ac.th", "in_degree": 2}.items() <= picture.nodes["0"].items()

    assert (into.count("ลิงก์"), cell.count("ลิงก์")) == (3, 2) and re.search(r"count +3", anchors)
    assert BIG in ranks and "Closed" not in ranks
    assert [(row["name"], row["entities"]) for row in table(unlisted)] == [
        ("facebook.com/ministry", "2"),
        ("shared.ac.th", "1"),
    ]
    for level in "host", "domain":
        first = yongyai.json("top", "--level", level, "--by", "links")["rows"][0]
        assert (first["url"], first["outcome"]) == ("closed.ac.th", "skipped: disallowed by robots.txt")
