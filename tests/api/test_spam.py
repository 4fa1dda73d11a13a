import gzip
import lzma
import random

import pytest

from api.queries import QUERIES
from crawler.common.errors import NotFoundError, UsageError
from crawler.seeds.lists import read_seeds
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.api.sample import webbase
from yongyai.cli.commands import run


def rows(workspace, name, **values):
    return [row for block in QUERIES[name].answer_in(workspace, values).blocks() for row in block]


def links(*urls, text="x"):
    return "".join(f'<a href="http://{url}">{text}</a>' for url in urls)


@pytest.fixture(scope="module")
def hacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spam")
    boosters = [f"b{n}.test" for n in range(6)]
    pages = {
        "http://u.ac.th/": links("moph.go.th", "news.test", "u.ac.th/gone", "u.ac.th/old", "new.test/a"),
        "http://u.ac.th/board": links("slot.test", text="สล็อต"),
        "http://moph.go.th/": links("u.ac.th", "news.test", "new.test", "u.ac.th/gone", text="เก่า"),
        "http://news.test/": links("u.ac.th", "other.test:8080/x", "u.ac.th/down"),
        "http://slot.test/": links(*boosters),
        **{f"http://{host}/": links("slot.test") for host in boosters},
    }
    records = webbase(pages)
    for path, status in {"gone": b"404", "old": b"410", "down": b"500"}.items():
        records += webbase({f"http://u.ac.th/{path}": "no"}).replace(b"200 OK", status + b" No")
    (folder / "pages.gz").write_bytes(gzip.compress(records))
    build(folder / "data", [folder / "pages.gz"], BuildSettings(workers=1))
    return folder / "data"


def test_a_farm_leads_though_an_injected_link_gives_it_trust(hacked):
    first, *rest = rows(hacked, "spam", trusted=["*.ac.th", "moph.go.th", "nowhere.test"])
    assert (first.url, first.trusted_links) == ("slot.test", 1)
    assert "boosters (6)" in first.reasons
    assert first.examples == "http://u.ac.th/board “สล็อต” → http://slot.test/"
    assert "nowhere.test" in first.note
    assert not {"u.ac.th", "moph.go.th"} & {row.url for row in rest}


def test_some_trusted_host_must_be_known(hacked):
    with pytest.raises(NotFoundError, match=r"nowhere\.test"):
        rows(hacked, "spam", trusted=["nowhere.test", "*.mi.th"])


def test_only_the_command_reads_a_file_of_hosts(hacked, tmp_path, capfd):
    file = tmp_path / "trusted.csv"
    file.write_text("name,website\nU,https://www.u.ac.th/about\nM,moph.go.th\n")
    answers = []
    for words in ["--trusted", str(file)], [str(file)], ["--trusted", "u.ac.th", "moph.go.th"]:
        run(["spam", *words, "--csv", "-d", str(hacked)])
        answers.append(capfd.readouterr().out)
    assert "สล็อต" in answers[0]
    assert len(set(answers)) == 1
    with pytest.raises((NotFoundError, UsageError)):
        rows(hacked, "spam", trusted=[str(file)])


def test_broken_links_in_any_window(hacked):
    found = rows(hacked, "broken")
    assert sorted((row.url, row.status, row.source, row.anchor) for row in found) == [
        ("http://u.ac.th/gone", 404, "http://moph.go.th/", "เก่า"),
        ("http://u.ac.th/gone", 404, "http://u.ac.th/", "x"),
        ("http://u.ac.th/old", 410, "http://u.ac.th/", "x"),
    ]
    assert QUERIES["broken"].answer_in(hacked, {}).rows.read(1, 5) == found[1:]


@pytest.mark.parametrize("limit", [1, 2])
@pytest.mark.parametrize("style", [[], ["--csv"]])
def test_discover_gives_a_seed_list(hacked, tmp_path, capfd, style, limit):
    run(["discover", *style, "--limit", str(limit), "-d", str(hacked)])
    (tmp_path / "seeds.txt").write_text(capfd.readouterr().out)
    expected = ["http://new.test/", "http://other.test:8080/"][:limit]
    assert read_seeds([str(tmp_path / "seeds.txt")]).urls == expected


def test_farms_planted_in_a_real_graph_fill_the_top(test_data, tmp_path):
    """Each page of the crawl is a host. The farms are stars, cliques and rings, and half are injected."""
    text = lzma.decompress((test_data / "graphs/wb-cs-stanford.tsv.xz").read_bytes()).decode()
    edges = [[f"n{id}.test" for id in line.split()] for line in text.splitlines() if line[0] != "#"]
    draw = random.Random(1)
    trusted = draw.sample(sorted({source for source, _ in edges}), 300)
    for farm in range(20):
        target, members = f"farm{farm}.test", [f"farm{farm}-{n}.test" for n in range(draw.randint(30, 100))]
        for n, member in enumerate(members):
            peers = [[], members[n // 4 * 4 :][:4], [members[n - 1]]][farm % 3]
            edges += [(target, member), *((member, other) for other in [target, *peers])]
        edges += [(source, target) for source in draw.sample(trusted, farm % 2 * 10)]
    (tmp_path / "links.tsv").write_text("".join(f"http://{a}/\thttp://{b}/\n" for a, b in edges))
    build(tmp_path / "data", [tmp_path / "links.tsv"], BuildSettings(workers=1))
    top = rows(tmp_path / "data", "spam", trusted=trusted)
    planted = [row for row in top if row.url.startswith("farm")]
    injected = sum(row.trusted_links > 0 for row in planted)
    print(f"precision at 20: {len(planted) / 20}; injected farms found: {injected} of 10")
    assert len(planted) >= 15
    assert injected >= 6
