import gc
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import isolated, warm_workers
from tests.support.command import Command
from tests.support.web import Web

# These start first, so that no core is left to finish one of them alone.
LONG_FILES = (
    "tests/crawler/test_recovery.py",
    "tests/crawler/test_refresh_faults.py",
    "tests/crawler/test_conformance.py",
    "tests/test_end_to_end.py",
    "tests/explorer/test_in_a_browser.py",
    "tests/api/test_commands.py",
    "tests/crawler/test_direct.py",
    "tests/test_wheel.py",
    "tests/test_week.py",
    "tests/upkeep/test_faults.py",
    "tests/graphbuild/test_compress.py",
    "tests/graphbuild/test_pagerank.py",
    "tests/graphbuild/test_cluster.py",
    "tests/python/test_workspace.py",
    "tests/python/test_notebook.py",
)


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    """Stands in for `~/.cache`, in subprocesses too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("user-cache")))
        yield folder


@pytest.fixture
def web():
    """A scripted web. Reach it through `web.proxy`."""
    with Web() as web:
        yield web


@pytest.fixture
def yongyai(tmp_path):
    """Runs the command in a subprocess, in `tmp_path`."""
    with closing(Command(tmp_path)) as command:
        yield command


@pytest.fixture
def short_back_off_in_subprocesses(tmp_path_factory, monkeypatch):
    """Real pages link to https, which `web` refuses. The six tries at each such site would take 31 s."""
    folder = tmp_path_factory.mktemp("short-back-off")
    (folder / "sitecustomize.py").write_text(
        "from crawler.frontier import health\nhealth.FIRST_BACK_OFF_S = 0.02\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


@pytest.fixture(scope="session")
def test_data():
    """The folder of outside data, which the project may not redistribute."""
    folder = os.environ.get("YONGYAI_TEST_DATA")
    if not folder:
        pytest.skip("YONGYAI_TEST_DATA is not set")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def thai_sites(test_data, tmp_path_factory):
    """Real Thai sites as `HOST/path`. Serve them with `web.route("*", static_sites(thai_sites))`."""
    folder = tmp_path_factory.mktemp("thai-sites")
    shutil.unpack_archive(test_data / "thai-sites.tar.xz", folder)
    return folder


def pytest_configure(config):
    config.pluginmanager.register(isolated)
    config.pluginmanager.register(warm_workers)
    gc.set_threshold(50_000)  # As the command does.


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.nodeid.partition("::")[0], len(places)))


def pytest_collection_finish():
    gc.freeze()  # No collection need look through the libraries and the tests again.
