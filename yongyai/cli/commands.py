"""From the parsed command line to the work. Each command imports its own, so a look-up starts quickly."""

from collections.abc import Sequence
from pathlib import Path

from api.questions import QUESTIONS
from api.settings import Settings
from crawler.common.errors import UsageError
from graphbuild import Graph
from graphbuild.settings import BuildSettings
from yongyai.cli import topic
from yongyai.cli.arguments import parse
from yongyai.cli.ask import ask
from yongyai.cli.page import show_page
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
        case "topic":
            topic.run(workspace, given)
        # Three questions can do more here than over HTTP, as they have files and a terminal at hand.
        case "page" if "format" not in given:
            show_page(workspace, given)
        case "structure" if "svg" in given:
            from yongyai.cli.figure import structure_with_figure

            structure_with_figure(workspace, given.pop("svg"), given)
        case "spam" if "trusted" in given:
            from yongyai.cli.trusted import trusted_hosts

            ask(QUESTIONS[name], workspace, given | {"trusted": list(trusted_hosts(given["trusted"]))})
        case _:
            ask(QUESTIONS[name], workspace, given)
