import socket

import pytest

from tests.support.crawling import Crawler


@pytest.fixture
def crawl(web, tmp_path):
    """`crawl(*seeds, **settings)` crawls `web` into one workspace, with no delay unless one is given."""
    return Crawler(tmp_path / "data", web.proxy)


@pytest.fixture
def dns(monkeypatch):
    """Host name → loopback address. No other name resolves, and no query leaves the process."""
    addresses = {}

    def getaddrinfo(name, *_):
        if name.decode() not in addresses:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (addresses[name.decode()], 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return addresses


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr("crawler.frontier.health.FIRST_BACK_OFF_S", 0.02)
