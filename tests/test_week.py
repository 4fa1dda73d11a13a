"""A researcher's week on the command line, where each step takes the command that the last one named."""

import json
import re
import shlex
import shutil
import socket
from urllib.parse import urlsplit

import networkx as nx
import pytest

from tests.support.web import Response

NEWS = "http://น้ำ.test/ข่าว"


def suggested(result, start):
    return shlex.split(re.search(f"`yongyai ({start}[^`]*)`", result.stdout)[1])


def get(base, path, host="127.0.0.1"):
    """Send the path as it is, as curl does."""
    with socket.create_connection(("127.0.0.1", urlsplit(base).port), timeout=30) as connection:
        connection.sendall(f"GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
        return json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])


@pytest.fixture
def crawl(web, yongyai):
    (yongyai.folder / "yongyai.toml").write_text(
        f'[crawl]\nproxy = "{web.proxy}"\ndelay = 0\nscope = "seeds"\n[build]\nworkers = 1'
    )
    return lambda *words: yongyai("crawl", *words)


def test_a_graph_is_refreshed_compared_drawn_and_handed_on(web, yongyai, crawl):
    web.links("http://a.test/", "/old", NEWS)
    web.links("http://a.test/old")
    crawl("a.test", "--name", "สิงหาคม")

    web.route("http://a.test/old", Response(status=404))
    [change] = yongyai.json(*suggested(crawl("--refresh"), "diff"))["rows"]
    assert (change["revisited"], change["gone"]) == (1, 1)

    for level, label in ("page", NEWS), ("host", "น้ำ.test"):
        assert "Gephi" in yongyai("export", "--format", "graphml", "-o", "g.graphml", "--level", level).stdout
        assert label in dict(nx.read_graphml(yongyai.folder / "g.graphml").nodes("label")).values()

    copy = shutil.copytree(yongyai.workspace / "graphs/สิงหาคม", yongyai.folder / "copy")
    files = set(copy.iterdir())
    server = yongyai.start("serve", "-d", "copy", "--port", 0)
    base = server.stdout.readline().split()[-1]
    assert any("--host" in server.stderr.readline() for _ in range(2))
    assert [row["name"] for row in get(base, "/api/v1/graphs")["rows"]] == ["copy"]
    assert "IP address" in get(base, "/api/v1/stats", "lab.test")["error"]["message"]
    assert "--data-urlencode" in get(base, "/api/v1/search?q=ข่าว")["error"]["message"]
    assert get(base, "/api/v1/service")["error"]["code"] == "unauthorized"
    assert set(copy.iterdir()) == files


def test_a_topic_is_crawled_for_beside_the_first_crawl(web, yongyai, crawl):
    pages = [f"http://a.test/{number}" for number in range(6)]
    (yongyai.folder / "others").mkdir()
    for number, url in enumerate(pages):
        web.page(url, f"acid base salt reaction molecule {'atom ' * number}")
        (yongyai.folder / f"others/{number}.txt").write_text(f"goal team match coach {'ball ' * number}")
    (yongyai.folder / "acids.txt").write_text("\n".join(pages))
    crawl(pages[0], "--no-build")

    trained = yongyai("topic", "train", "--positive", "acids.txt", "--negative", "others", "-o", "acids.json")
    top = suggested(yongyai(*suggested(trained, "crawl")), "top --by topic")
    assert not (yongyai.workspace / "graphs").exists()
    resume = "crawl", "--no-build", *top[-2:]
    assert "--topic" in yongyai(*resume, "--strategy", "topic-first").stderr
    yongyai(*resume, "--topic", "")
    assert "--topic" not in yongyai(*resume).stderr
    # `top` has a `per_host` of its own, which the crawl's must not reach.
    (yongyai.folder / "yongyai.toml").write_text("[crawl]\nper_host = 1")
    assert yongyai.json(*top)["total"] == 3


def test_a_crawl_resumes_through_its_proxy_and_within_its_scope(web, yongyai):
    web.links("http://a.test/", "/1", "/private", "http://b.th/")
    web.links("http://a.test/1")
    web.links("http://b.th/")
    # Were the flag forgotten, this dead proxy would still keep every request on the machine.
    (yongyai.folder / "yongyai.toml").write_text('[crawl]\nproxy = "http://127.0.0.1:1"')
    first = "--proxy", web.proxy.replace("//", "//name:secret@"), "--scope", "seeds", "--exclude", "private"
    quick = "--no-build", "--delay", 0
    yongyai("crawl", "a.test", *first, "--max-pages", 1, *quick)
    assert "secret" not in (yongyai.workspace / "crawl.json").read_text()

    assert "--scope seeds --exclude private" in yongyai("crawl", *quick).stderr
    assert yongyai.json("why", "a.test/1")["rows"][0]["outcome"] == "fetched"
    assert yongyai.json("why", "b.th")["rows"][0]["outcome"] == "parked"
    assert "or a topic: --scope seeds" in yongyai("crawl", "a.test", *quick).stderr
    assert yongyai.json("why", "b.th")["rows"][0]["outcome"] == "fetched"
