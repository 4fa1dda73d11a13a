import gzip
import shutil
from contextlib import AsyncExitStack, closing

import aiohttp
import pytest
from yarl import URL

from api.http.server import listening
from api.live.service import Service
from api.settings import ServeSettings
from api.workspace.plan import Plan
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.api.sample import PAGES, webbase
from tests.support.command import Command


@pytest.fixture(scope="session")
def ask(tmp_path_factory):
    """The command, in a folder whose workspace has the sample's graph under the name `august`."""
    folder = tmp_path_factory.mktemp("sample")
    (folder / "pages.gz").write_bytes(gzip.compress(webbase(PAGES)))
    build(folder / "data", [folder / "pages.gz"], BuildSettings(name="august", workers=1))
    with closing(Command(folder)) as command:
        yield command


@pytest.fixture
def workspace(ask, tmp_path):
    return shutil.copytree(ask.workspace, tmp_path / "data", symlinks=True)


@pytest.fixture
async def serve(workspace):
    """`await serve(**settings)` starts a server whose service is idle, and gives its `api`."""

    async def start(service=None, **settings):
        async def get(query, status=200, **parameters):
            async with get.session.get(query, params=parameters) as response:
                assert response.status == status, await response.text()
                return await response.json()

        server = listening(service or Service(Plan(workspace)), ServeSettings(port=0, **settings))
        get.base = URL(await stack.enter_async_context(server))
        get.session = await stack.enter_async_context(aiohttp.ClientSession(get.base / "api/v1/"))
        get.token = {"Authorization": "Bearer " + (workspace / "token").read_text().strip()}
        return get

    async with AsyncExitStack() as stack:
        yield start


@pytest.fixture
async def api(serve):
    """`await api(query, **parameters)` is the JSON of a GET; `api.session` sends anything else."""
    return await serve()
