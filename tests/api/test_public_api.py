"""What a server needs in order to face the public: limits, downloads, metrics and a true description."""

import asyncio
import csv
import json
import sys
import threading
from hashlib import sha256
from pathlib import Path

import pytest

from api.asking.query import Query, Rows
from api.http import requests, slow
from api.http.questions import QUESTIONS
from graphbuild import Graph
from graphbuild.snapshot.level import Ranked
from tests.api.sample import HOME


async def test_csv_is_paged_by_a_header(api):
    rows, cursor = [], {"cursor": ""}
    while cursor["cursor"] is not None:
        async with api.session.get("backlinks", params={"url": HOME, "format": "csv"} | cursor) as response:
            rows += csv.DictReader((await response.text("utf-8-sig")).splitlines())
            cursor["cursor"] = response.headers.get("Next-Cursor")
    expected = (await api("backlinks", url=HOME, limit=100))["rows"]
    assert [row["url"] for row in rows] == [row["url"] for row in expected]
    await api("stats", 400, format="xml")


async def test_a_downloaded_snapshot_opens_and_names_no_local_path(api, ask, tmp_path):
    (snapshot,) = (await api("graphs"))["rows"]
    assert (snapshot["name"], snapshot["current"], snapshot["edges"]) == ("august", True, 52)
    (folder := tmp_path / "copy").mkdir()
    for name in snapshot["files"]:
        async with api.session.get(f"graphs/august/{name}") as response:
            (folder / name).write_bytes(data := await response.read())
        assert ask.workspace.parent.name.encode() not in data
    graph = Graph.open(folder)
    assert graph.in_degree(graph.find(HOME)) == 46
    for name, file in graph.manifest.files.items():
        assert sha256((folder / name).read_bytes()).hexdigest() == file.sha256


async def test_a_range_of_a_file_and_nothing_but_its_files(api, workspace):
    whole = (workspace / "graphs/august/urls.db").read_bytes()
    for wanted, part in {"10-19": whole[10:20], "-5": whole[-5:], "7-": whole[7:]}.items():
        async with api.session.get(
            "graphs/current/urls.db", headers={"Range": f"bytes={wanted}"}
        ) as response:
            assert (response.status, await response.read()) == (206, part)
    async with api.session.get(
        "graphs/august/urls.db", headers={"Range": f"bytes={len(whole)}-"}
    ) as response:
        assert (response.status, (await response.json())["error"]["code"]) == (416, "bad_range")
    for path in ("august/..%2F..%2Ftoken", "%2E%2E%2Ftoken", "august/", "nothing/urls.db"):
        await api(f"graphs/{path}", 404)


async def test_metrics_count_requests_by_route_and_status(api):
    await api("stats")
    await api("nothing", 404)
    async with api.session.get("/metrics") as response:
        lines = (await response.text()).splitlines()
    assert 'yongyai_request_seconds_count{route="stats",status="200"} 1' in lines
    assert 'yongyai_request_seconds_bucket{route="other",status="404",le="+Inf"} 1' in lines
    assert "yongyai_graph_edges 52.0" in lines


@pytest.fixture
def gate(monkeypatch):
    """Adds the slow query `stuck`, which ends once the gate is set."""

    def stuck(graph: Graph) -> Rows[Ranked]:
        gate.wait()
        return Rows.of([])

    gate = threading.Event()
    monkeypatch.setitem(QUESTIONS, "stuck", Query(stuck, slow=True))
    yield gate
    gate.set()


async def test_a_stuck_query_holds_up_only_its_own_kind(gate, serve, monkeypatch):
    api = await serve()
    with monkeypatch.context() as short:
        short.setattr(slow, "MAX_RUN_S", 0.01)
        short.setattr(slow, "MAX_WAIT_S", 0.01)
        assert (await api("stuck", 504))["error"]["code"] == "timeout"
        assert (await api("stuck", 503))["error"]["code"] == "busy"
    await api("stats")
    await api("graphs")
    gate.set()
    await api("stuck")
    assert "/api/v1/stuck" in (await api("openapi.json"))["paths"]


async def test_a_body_that_never_comes_is_given_up_on(api, monkeypatch):
    monkeypatch.setattr(requests, "MAX_BODY_S", 0.01)
    reader, writer = await asyncio.open_connection(api.base.host, api.base.port)
    writer.write(b"POST /api/v1/node HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
    assert (
        json.loads((await reader.readuntil(b"}}")).partition(b"\r\n\r\n")[2])["error"]["code"] == "too_slow"
    )
    writer.close()


async def test_schemathesis_finds_no_failure_and_no_answer_outside_the_schema(api, tmp_path):
    """The service is idle, so the seeds that are made up are never fetched."""
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"query.url" = "{HOME}"\n"query.to" = "www.a.test/ข่าว"\n"query.q" = "ข่าว"\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    run = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{api.base}/api/v1/openapi.json"),
        *("--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "8", "--seed", "1"),
        *("--header", f"Authorization: {api.token['Authorization']}"),
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await run.communicate()
    assert run.returncode == 0, output.decode()
