"""Crawling in the test's own process."""

import uvloop

from crawler.crawl import Crawl
from crawler.report import reading
from crawler.settings import CrawlSettings
from crawler.storage import repository, webbase


class Crawler:
    def __init__(self, workspace, proxy):
        self.workspace, self.proxy = workspace, proxy

    def __call__(self, *seeds, **settings):
        async def run():
            chosen = CrawlSettings(**{"proxy": self.proxy, "delay": 0} | settings)
            async with Crawl(self.workspace, chosen) as self.running:
                self.running.add_seeds(seeds)
                return await self.running.run()

        return uvloop.run(run())

    def captures(self):
        """The newest capture of each page. Damage anywhere fails the test."""
        records = [record for path in repository.site_files(self.workspace) for record in webbase.read(path)]
        return {record.capture.url: record.capture for record in records if record.capture.role == "page"}

    def seeds(self):
        with reading(self.workspace) as report:
            return report.seeds()

    def file(self, site):
        return repository.site_path(self.workspace, site)
