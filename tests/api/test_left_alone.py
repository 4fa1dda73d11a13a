"""A service that nobody watches: it retries, keeps its clock, and builds when it must and only then."""

import asyncio
import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.journal import Began, Journal
from graphbuild import Graph
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from graphbuild.snapshot.catalogue import names
from tests.api.standing import running, until
from tests.graphbuild.records import page, write
from tests.support.web import Response, in_turn, links_response

A, B = "http://a.test/", "http://b.test/"
DAY_S = 24 * 3600


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("api.live.service.FIRST_RETRY_S", 0.01)
    monkeypatch.setattr("api.live.service.TICK_S", 0.01)
    monkeypatch.setattr("crawler.frontier.health.FIRST_BACK_OFF_S", 0.001)
    monkeypatch.setattr("graphbuild.executors.Workers", ThreadPoolExecutor)
    monkeypatch.setattr("api.live.rebuilds.Workers", ThreadPoolExecutor)


def rounds(workspace):
    return sum(isinstance(event, Began) and event.new_round for event in Journal(workspace).events)


def asked(web, host):
    return sum(request.host == host for request in web.log)


def date_clock(workspace, from_now_s):
    (workspace / "refreshed").touch()
    os.utime(workspace / "refreshed", (time.time() + from_now_s,) * 2)


def has_built(service):
    return service.state().builds and not Graph.open(service.workspace).manifest.interim


async def crawl(workspace, web, *seeds):
    async with running(workspace, web) as service:
        service.add_seeds(seeds)
        await until(lambda: has_built(service))


async def test_a_parked_site_is_tried_again_and_fruitless_tries_leave_nothing(web, tmp_path):
    def traces():
        return Journal(tmp_path).events, asked(web, "a.test"), Graph.open(tmp_path).name

    web.links(A, "/broken")
    web.route(f"{A}broken", Response(status=500))
    web.robots("b.test", "", status=503)
    async with running(tmp_path, web) as service:
        service.add_seeds([A, B])
        await until(lambda: has_built(service) and service.state().parked_sites)
        before, tries = traces(), asked(web, "b.test")
        await until(lambda: asked(web, "b.test") > tries + 12)
        assert traces() == before

        web.links(B, "/back")
        web.robots("b.test", "")
        await until(
            lambda: Graph.open(tmp_path).find(f"{B}back") is not None and not service.state().parked_sites
        )
        assert service.state().retry_at is None


async def test_a_site_that_asked_for_a_pause_is_tried_when_that_ends(web, tmp_path, monkeypatch):
    monkeypatch.setattr("crawler.frontier.health.MAX_WAIT_S", 0.1)
    monkeypatch.setattr("api.live.service.FIRST_RETRY_S", DAY_S)
    web.route(A, in_turn(Response(status=429, headers={"Retry-After": "1"}), links_response("/1")))
    async with running(tmp_path, web) as service:
        service.add_seeds([A])
        await until(lambda: f"{A}1" in web.requested())


async def test_a_round_that_reached_nothing_is_gone_on_with_even_after_a_restart(web, workspace, serve):
    web.links(A, "/1", "/2")
    await crawl(workspace, web, A)
    date_clock(workspace, -2 * DAY_S)
    web.go_away()
    for is_last in (False, True):
        async with running(workspace, web, DAY_S, max_pages=2) as service:
            await until(lambda: "reached no site" in service.state().error)
            api = await serve(service)
            text = await (await api.session.get(api.base / "metrics")).text()
            assert "yongyai_failing 1.0" in text and "yongyai_round_missed_pages 0.0" in text
            assert "yongyai_round_unreached_pages 3.0" in text and "last_round" not in text
            if is_last:
                web.log.clear()
                web.listen("127.0.0.1")
                await until(lambda: service.state().last_round_at)
                assert (len(web.requested()), service.state().error) == (2, "")
                assert "last_round_timestamp" in await (await api.session.get(api.base / "metrics")).text()
    assert rounds(workspace) == 1


async def test_pages_lapse_by_rounds_and_never_by_retries(web, tmp_path):
    web.links(A, "http://elsewhere.test/")
    web.links(B)
    await crawl(tmp_path, web, A, B)
    web.robots("a.test", "", status=503)
    for edges in (1, 0):
        date_clock(tmp_path, -2 * DAY_S)
        async with running(tmp_path, web, DAY_S) as service:
            await until(lambda: has_built(service) and service.state().parked_sites)
            tries = asked(web, "a.test")
            await until(lambda: asked(web, "a.test") > tries + 6)  # noqa: B023
            assert (service.state().crawl.missed, Graph.open(tmp_path).num_edges) == (1, edges)
    assert rounds(tmp_path) == 2


async def test_a_clock_in_the_future_does_not_stop_refreshes(web, tmp_path):
    web.links(A)
    date_clock(tmp_path, 365 * DAY_S)
    async with running(tmp_path, web, 0.2) as service:
        service.add_seeds([A])
        await until(lambda: service.state().last_round_at)


async def test_it_starts_by_building_if_its_options_or_the_repository_differ(web, tmp_path):
    async def builds(**options):
        async with running(tmp_path, web, build=BuildSettings(**options)) as service:
            await until(lambda: service.state().builds)
        return Graph.open(tmp_path)

    write(tmp_path / "repository/a.gz", [page(A, "/?q")])
    build(tmp_path)
    assert not (await builds(keep_query=False)).manifest.options.keep_query
    write(tmp_path / "repository/b.gz", [page(B, "/1")])
    assert (await builds()).find(B) is not None


async def test_it_keeps_only_so_many_of_the_snapshots_that_nobody_asked_for(web, tmp_path, monkeypatch):
    monkeypatch.setattr("api.live.rebuilds.KEPT_AUTOMATIC", 1)
    web.route("*", links_response("/"))
    await crawl(tmp_path, web, A)
    async with running(tmp_path, web) as service:
        service.request_build()
        await until(lambda: service.state().builds)
    asked_for = Graph.open(tmp_path).name
    await crawl(tmp_path, web, B)
    lasting = {name for name in names(tmp_path) if not Graph.open(tmp_path, name).manifest.interim}
    assert lasting == {asked_for, Graph.open(tmp_path).name}


@pytest.mark.fresh_workers
async def test_crawls_leave_no_descriptor_or_thread_behind(web, tmp_path):
    async def after_a_crawl():
        before = service.state().crawl
        service.resume()
        await until(lambda: service.state().crawl is not before and not service.state().crawling)
        await asyncio.sleep(0.05)
        own = [thread for thread in threading.enumerate() if not thread.name.startswith("asyncio")]
        return len(os.listdir("/dev/fd")), len(own)  # noqa: PTH208

    gc.disable()
    try:
        async with running(tmp_path, web) as service:
            counts = [await after_a_crawl() for _ in range(6)]
    finally:
        gc.enable()
    assert min(counts[3:]) <= max(counts[:2])
