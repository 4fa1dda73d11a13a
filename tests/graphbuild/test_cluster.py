import random
import socket
import sys

import pytest

from api.queries.search import search
from crawler.common.errors import UsageError, YongyaiError
from graphbuild import Graph, cluster
from graphbuild.build import TaskSizes, build
from graphbuild.search.update import update_index
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import answer, page, write
from tests.support.dask import dask_cluster
from tests.support.sites import MEMORY_BOMB

SMALL = TaskSizes(batch_bytes=4000, partition_weight=100_000)


def test_a_cluster_builds_what_one_machine_does(tmp_path, monkeypatch):
    chance, crawlers = random.Random(0), [tmp_path / "north", tmp_path / "south"]
    for crawler in crawlers:
        urls = [f"http://h{chance.randrange(9)}.test/{chance.randrange(99)}" for _ in range(300)]
        pages = [page(url, *((link, link[-2:]) for link in chance.sample(urls, 5))) for url in urls]
        write(crawler / "repository/site.gz", [*pages, answer("http://bomb.test/", body=MEMORY_BOMB)])
    local, workspace = build(tmp_path / "local", crawlers), tmp_path / "shared"

    with dask_cluster(workers=2) as (address, workers):
        settings = BuildSettings(cluster=address)

        def kill_a_worker(stage, done, total):
            if stage == "Reading pages" and done == total // 3:
                workers[0].kill()

        built = build(workspace, crawlers, settings, kill_a_worker, SMALL)
        assert workers[0].poll() is not None
        assert (built.files, built.dropped) == (local.files, local.dropped)
        assert built.dropped["unparsable_pages"] == 2
        assert 0 < built.scheduling < 1

        again = build(workspace, crawlers, settings)
        assert (again.parsed, again.files) == (0, local.files)

        indexed = update_index(workspace, settings, lambda stage, done, total: None)
        assert (indexed.pages, indexed.unread) == (built.counts.fetched - 1, 1)
        assert search(Graph.open(workspace), "h3").total > 10

        unseen = cluster.connect(address, tmp_path, [tmp_path / "not mounted"])
        with pytest.raises(YongyaiError, match=r"cannot see .*not mounted"), unseen:
            pass
        monkeypatch.setattr(cluster, "_release", lambda: "0.0")
        with pytest.raises(YongyaiError, match="install the same everywhere"):
            build(workspace, crawlers, settings)
    assert Graph.open(workspace).name == again.name


def test_no_scheduler_and_no_dask(tmp_path, monkeypatch):
    write(tmp_path / "repository/a.gz", [page("http://a.test/", "/1")])
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = BuildSettings(cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(YongyaiError, match="no Dask scheduler answers"):
            build(tmp_path, settings=settings)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match="needs Dask"):
        build(tmp_path, settings=settings)
