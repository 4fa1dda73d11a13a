"""From the parsed command line to the work. Only then is the rest imported: a look-up never loads aiohttp."""

from collections.abc import Sequence
from pathlib import Path

from api.cli import topic
from api.cli.arguments import QUESTIONS, parse
from api.cli.ask import ask
from api.cli.terminal import DEFAULT_WORKSPACE
from api.settings import Settings
from crawler.errors import UsageError
from graphbuild.settings import BuildSettings


def run(words: Sequence[str]) -> None:
    given = parse(words)
    name = given.pop("command")
    chosen = given.pop("workspace", None)
    workspace: Path = chosen or DEFAULT_WORKSPACE
    if workspace.exists() and not workspace.is_dir():
        raise UsageError(f"{workspace} is a file; -d takes the workspace's folder")
    if "trusted" in given:
        from api.cli.trusted import trusted_hosts

        given["trusted"] = list(trusted_hosts(given["trusted"]))
    if name == "structure" and (figure := given.pop("svg", None)):
        from api.cli.figure import structure_with_figure

        structure_with_figure(workspace, given, figure)
    elif name in QUESTIONS:
        ask(QUESTIONS[name], workspace, given)
    elif name == "demo":
        from api.cli.demo import demo

        demo(chosen, Settings(given), then_serve="no_serve" not in given)
    elif name == "crawl":
        from api.cli.crawl import crawl_command

        crawl_command(workspace, given.get("seeds", []), Settings(given, workspace), "no_build" not in given)
    elif name == "topic":
        topic.run(workspace, given)
    elif name == "export":
        from api.cli.export import export_command

        export_command(workspace, given)
    elif name == "build":
        from api.cli.build import build_command

        inputs = [Path(word) for word in given.get("inputs", [])]
        build_command(workspace, inputs, Settings(given, workspace).get(BuildSettings))
    else:
        from api.cli.serve import serve

        serve(workspace, Settings(given, workspace))
