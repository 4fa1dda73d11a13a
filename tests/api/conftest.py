import gzip
from contextlib import closing

import pytest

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
