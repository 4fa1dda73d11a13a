"""`yongyai topic`: train a topic, score pages by it, and compare the ways of crawling for one."""

from pathlib import Path
from typing import Any

from api.settings import Settings, flag
from api.values import convert, fields
from api.workspace.remembered import with_earlier_flags
from crawler.settings import CrawlSettings
from yongyai.cli.topic.trial import Trial
from yongyai.work.console import TERMINAL


def run(workspace: Path, given: dict[str, Any]) -> None:
    if given["action"] == "eval":
        from yongyai.cli.topic.evaluate import evaluate

        trial = convert({name: given[name] for name in fields(Trial) if name in given}, Trial, flag)
        evaluate(workspace, trial, given.get("format", "table"))
        return
    from yongyai.cli.topic.train import score, train

    flags = with_earlier_flags(given, workspace, TERMINAL.list_flags, crawls=False)
    settings = Settings(flags, workspace).get(CrawlSettings)
    if given["action"] == "score":
        score(given["model"], given["pages"], settings)
    else:
        train(workspace, given["positive"], given["negative"], given["output"], given["classifier"], settings)
