"""A server beside readers that do not read, snapshots that take long to open, and `forget`."""

import asyncio
import os
import resource
import shutil
import socket
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from graphbuild.build import build
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import integrity
from tests.graphbuild.records import page, write


def test_ten_snapshots_and_many_who_do_not_read_under_a_low_descriptor_limit(yongyai, tmp_path):
    links = [f"/{number}/{'x' * 1500}" for number in range(500)]
    write(yongyai.workspace / "repository/a.gz", [page("http://a.test/", *links)])
    build(yongyai.workspace, settings=BuildSettings(name="0"))
    for number in range(1, 10):
        shutil.copytree(yongyai.workspace / "graphs/0", yongyai.workspace / f"graphs/{number}")
    (tmp_path / "sitecustomize.py").write_text("from api.http import clients\nclients.STALL_S = 0.3\n")
    server = yongyai.start(
        *("serve", "--port", 0),
        env={"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    base = server.stdout.readline().split()[-1]

    def get(path):
        with build_opener(ProxyHandler({})).open(base + path, timeout=30) as answer:
            return answer.read().decode()

    with ExitStack() as readers:
        for number in range(280):
            reader = readers.enter_context(socket.create_connection(("127.0.0.1", urlsplit(base).port)))
            path = "outlinks?url=a.test&limit=1000" if number % 40 == 0 else "graphs/0/urls.bin"
            # Several at once, to be more than the system's buffers take.
            reader.sendall(f"GET /api/v1/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 20)
        for number in range(10):
            for level in ("page", "host", "domain"):
                assert "a.test" in get(f"/api/v1/pagerank?graph={number}&level={level}&limit=1")
        deadline = time.monotonic() + 60
        while "yongyai_connections 1.0" not in get("/metrics"):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    server.terminate()
    assert "Traceback" not in server.communicate(timeout=60)[1]


async def test_it_answers_while_a_snapshot_is_hashed_and_hashes_it_once(api, workspace, monkeypatch):
    shutil.copytree(workspace / "graphs/august", workspace / "graphs/copy")
    await api("stats")
    begun, may_end, checked, altered = threading.Event(), threading.Event(), [], integrity.altered

    def slowly(folder, *more):
        checked.append(folder.name)
        begun.set()
        assert may_end.wait(30)
        return altered(folder, *more)

    monkeypatch.setattr(integrity, "altered", slowly)
    paths = "stats?graph=copy", "pagerank?graph=copy", "graphs/copy/manifest.json"
    waiting = asyncio.gather(*map(api, paths))
    await asyncio.to_thread(begun.wait, 30)
    await api("pagerank")
    assert "graph_nodes" in await (await api.session.get(api.base / "metrics")).text()
    may_end.set()
    await waiting
    assert checked == ["copy"]


async def test_it_answers_beside_forget_and_then_no_longer_with_what_is_forgotten(serve, workspace, yongyai):
    shutil.rmtree(workspace / "graphs")
    write(workspace / "repository/a.gz", [page("http://a.test/", "http://b.test/", title="kept")])
    write(workspace / "repository/b.gz", [page("http://b.test/", "/inner", title="secret")])
    build(workspace, settings=BuildSettings(name="only"))
    api = await serve()

    async def found():
        answers = [await api("search", q="secret", **graph) for graph in ({}, {"graph": "only"})]
        answers.append(await api("outlinks", url="b.test"))
        await api("pagerank", level="host")
        return [len(answer["rows"]) for answer in answers]

    assert await found() == [1, 1, 1]
    forgetting = asyncio.create_task(asyncio.to_thread(yongyai, "forget", "b.test", "--yes"))
    while not forgetting.done():
        await found()
        await asyncio.wait([forgetting], timeout=0.01)
    await forgetting
    assert await found() == [0, 0, 0]
