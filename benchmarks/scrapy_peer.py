"""Crawl with Scrapy through a proxy, and store every page gzipped, in one file a host."""

import argparse
import gzip
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, BinaryIO, ClassVar
from urllib.parse import urlsplit

from ada_url import join_url
from isal import igzip
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import default_settings
from selectolax.lexbor import LexborHTMLParser


class Stock(Spider):
    """Scrapy as it comes, with LinkExtractor and the standard library's gzip."""

    name = "stock"
    tuning: ClassVar[dict[str, Any]] = {}

    def __init__(self, hosts: list[str], proxy: str, folder: Path) -> None:
        super().__init__()
        self.allowed_domains, self.proxy = hosts, proxy
        self.files: dict[str, BinaryIO] = {host: (folder / f"{host}.gz").open("wb") for host in hosts}
        self.extractor = LinkExtractor(allow_domains=hosts)

    async def start(self) -> AsyncIterator[Request]:
        for host in self.allowed_domains:
            yield self.request(f"http://{host}/")

    def parse(self, response: Response) -> Iterator[Request]:
        record = b"\r\n".join((response.url.encode(), response.headers.to_string(), b"", response.body))
        self.files[urlsplit(response.url).netloc].write(self.compress(record))
        if isinstance(response, HtmlResponse):
            yield from map(self.request, self.links(response))

    def closed(self, reason: str) -> None:
        for file in self.files.values():
            file.close()

    def request(self, url: str) -> Request:
        return Request(url, meta={"proxy": self.proxy})

    def compress(self, record: bytes) -> bytes:
        return gzip.compress(record, compresslevel=6)

    def links(self, response: HtmlResponse) -> Iterator[str]:
        return (link.url for link in self.extractor.extract_links(response))


class Tuned(Stock):
    """With selectolax, ada, isal and its own seen set, and no middleware but redirects."""

    name = "tuned"
    tuning: ClassVar[dict[str, Any]] = {
        "DOWNLOADER_MIDDLEWARES": {
            name: None
            for name in default_settings.DOWNLOADER_MIDDLEWARES_BASE
            if not name.endswith(".RedirectMiddleware")
        },
        "SPIDER_MIDDLEWARES": dict.fromkeys(default_settings.SPIDER_MIDDLEWARES_BASE),
        "EXTENSIONS": dict.fromkeys(default_settings.EXTENSIONS_BASE),
        "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
        "LOG_LEVEL": "ERROR",
    }

    def __init__(self, hosts: list[str], proxy: str, folder: Path) -> None:
        super().__init__(hosts, proxy, folder)
        self.roots = tuple(f"http://{host}/" for host in hosts)
        self.seen = set(self.roots)

    def compress(self, record: bytes) -> bytes:
        return igzip.compress(record, compresslevel=1)

    def links(self, response: HtmlResponse) -> Iterator[str]:
        elements = LexborHTMLParser(response.body).css("a[href], area[href]")
        for href in dict.fromkeys((element.attrs["href"] or "").partition("#")[0] for element in elements):
            try:
                url = join_url(response.url, href)
            except ValueError:
                continue
            if url not in self.seen and url.startswith(self.roots):
                self.seen.add(url)
                yield url


class Reengined(Tuned):
    """Tuned further: aiohttp and uvloop in place of Twisted, as in yongyai."""

    name = "reengined"
    tuning: ClassVar[dict[str, Any]] = Tuned.tuning | {
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "TWISTED_REACTOR_ENABLED": False,
        "DOWNLOAD_HANDLERS": {"http": "scrapy.core.downloader.handlers._aiohttp.AiohttpDownloadHandler"},
    }


def main() -> None:
    spiders = {spider.name: spider for spider in (Stock, Tuned, Reengined)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", choices=spiders)
    parser.add_argument("hosts", nargs="+")
    parser.add_argument("--proxy", required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--per-host", type=int, required=True)
    options = parser.parse_args()
    process = AsyncCrawlerProcess(
        {
            "CONCURRENT_REQUESTS": options.per_host * len(options.hosts),
            "CONCURRENT_REQUESTS_PER_DOMAIN": options.per_host,
            "LOG_LEVEL": "INFO",
            "TELNETCONSOLE_ENABLED": False,  # These two would listen on ports.
            "REMOTE_CONTROL_ENABLED": False,
            **spiders[options.spider].tuning,
        }
    )
    process.crawl(spiders[options.spider], options.hosts, options.proxy, options.folder)
    process.start()


if __name__ == "__main__":
    main()
