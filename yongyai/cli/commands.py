"""From the parsed command line to the work. Each command imports its own, so a look-up starts quickly."""

from collections.abc import Sequence
from pathlib import Path

from api.settings import Settings
from crawler.common.errors import UsageError
from graphbuild import Graph
from graphbuild.settings import BuildSettings
from yongyai.cli.arguments import parse
from yongyai.cli.ask import ask
from yongyai.work.build import build, suggest_queries
from yongyai.work.console import DEFAULT_WORKSPACE, TERMINAL


def run(words: Sequence[str]) -> None:
    given = parse(words)
    name = given.pop("command")
    chosen = given.pop("workspace", None)
    workspace: Path = chosen or DEFAULT_WORKSPACE
    if workspace.exists() and not workspace.is_dir():
        raise UsageError(f"{workspace} is a file; -d takes the workspace's folder")
    match name:
        case "demo":
            from yongyai.cli.demo import demo

            demo(chosen, Settings(given), then_serve="no_serve" not in given)
        case "crawl":
            from yongyai.work.crawl import crawl

            crawl(workspace, given, TERMINAL, then_build="no_build" not in given)
        case "build":
            build(workspace, given.get("inputs", []), Settings(given, workspace).get(BuildSettings), TERMINAL)
            suggest_queries(workspace, TERMINAL)
        case "serve":
            from yongyai.cli.serve import serve_command

            serve_command(workspace, given)
        case "export":
            from yongyai.work.export import export

            export(Graph.open(workspace, given.pop("graph")), TERMINAL, **given)
        case "add" | "forget" | "compact":
            from yongyai.cli import upkeep

            getattr(upkeep, name)(workspace, given)
        case "topic" if given["action"] == "eval":
            from yongyai.cli.topic.evaluate import evaluate

            evaluate(workspace, given)
        case "topic":
            from yongyai.cli.topic.train import train_or_score

            train_or_score(workspace, given)
        case _:
            ask(name, workspace, given)
