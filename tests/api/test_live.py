"""`serve` that crawls and rebuilds."""

import json
import signal
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from graphbuild import Graph
from graphbuild.build import build
from graphbuild.snapshot.catalogue import names, prune
from tests.api.standing import running, until
from tests.graphbuild.records import page, write
from tests.support.web import links_response

A = "http://a.test"


def chain(request):
    return links_response(f"/{int(request.path.strip('/') or 0) + 1}")


def test_one_command_crawls_rebuilds_and_answers_throughout(web, yongyai):
    web.route("a.test", chain)
    web.robots("a.test", "")
    server = yongyai.start("serve", "--seeds", A, "--port", 0, "--proxy", web.proxy, "--delay", 0.05)
    base = server.stdout.readline().split()[-1]
    sizes, deadline = {}, time.monotonic() + 90
    while len(sizes) < 2 and time.monotonic() < deadline:
        try:
            answer = json.load(build_opener(ProxyHandler({})).open(f"{base}/api/v1/stats"))
            sizes[answer["graph"]] = answer["rows"][0]["fetched"]
        except HTTPError as error:
            assert (json.load(error)["error"]["code"], sizes) == ("no_graph", {})
        time.sleep(0.02)
    first, second = sizes.values()
    assert 0 < first < second

    server.send_signal(signal.SIGTERM)
    assert "Traceback" not in server.communicate(timeout=60)[1] and server.returncode == 0
    assert web.proxy in (yongyai.workspace / "crawl.json").read_text()
    asked = len(web.requested())
    yongyai("crawl", "--proxy", web.proxy, "--delay", 0, "--max-pages", asked + 5, "--no-build")
    assert len(web.requested()) <= asked + 6


async def test_seeds_given_while_paused_are_kept_and_the_last_snapshot_stays(web, tmp_path):
    web.links(A, "/1")
    async with running(tmp_path, web) as service:
        service.pause()
        service.add_seeds([f"{A}/"])
    assert not web.log
    async with running(tmp_path, web) as service:
        service.resume()
        await until(lambda: service.state().builds)
        assert service.state().crawl.ended == "finished"
    assert (Graph.open(tmp_path).num_edges, Graph.open(tmp_path).manifest.interim) == (1, False)


async def test_a_standing_service_refreshes(web, tmp_path):
    web.links(A, "/old")
    async with running(tmp_path, web, refresh_every_s=1.5) as service:
        service.add_seeds([f"{A}/"])
        await until(lambda: f"{A}/old" in web.requested())
        web.links(A, "/new")
        await until(lambda: service.state().builds and service.snapshots.get().find(f"{A}/new") is not None)


async def test_a_failed_build_is_reported_and_the_service_goes_on(web, tmp_path):
    async with running(tmp_path, web) as service:
        service.request_build()
        await until(lambda: "no files" in service.state().error)
        write(tmp_path / "repository/a.gz", [page(f"{A}/", "/1")])
        service.request_build()
        await until(lambda: service.state().builds and not service.state().error)


def test_only_the_services_own_superseded_snapshots_are_pruned(tmp_path):
    write(tmp_path / "repository/a.gz", [page(f"{A}/", "/1")])
    kinds = [{}, *[{"automatic": True}] * 3, *[{"automatic": True, "interim": True}] * 2]
    asked_for, renamed, _, lasting, _, newest = (build(tmp_path, **kind).name for kind in kinds)
    (tmp_path / "graphs" / renamed).rename(tmp_path / "graphs/mine")
    prune(tmp_path, interim=1, automatic=1)
    assert set(names(tmp_path)) == {asked_for, "mine", lasting, newest}


@pytest.mark.parametrize("period", ["30", "0d"])
def test_a_period_needs_a_length_and_a_unit(yongyai, period):
    assert "like 30d" in yongyai("serve", "--refresh-every", period, status=2).stderr
