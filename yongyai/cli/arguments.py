"""The command line's grammar, made from the queries and the settings. Values stay text until `convert`."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn, get_args

import msgspec
from msgspec import Meta, inspect

from api.asking.query import Question
from api.questions import QUESTIONS
from api.settings import FILE_NAME, SECTIONS, CompactSettings, flag
from api.values import Field, fields, suggest
from crawler.common.errors import UsageError
from graphbuild.snapshot.level import LevelName
from yongyai.work.console import DEFAULT_WORKSPACE, DEMO_WORKSPACE

_LISTS = {"crawl": "seeds", "build": "inputs", "add": "sources", **dict.fromkeys(QUESTIONS, "subjects")}
_FETCHING = (
    "contact delay address_delay per_host concurrency timeout max_outage proxy allow_private strict_tls"
)
_METAVARS = {inspect.IntType: "N", inspect.FloatType: "NUMBER"}


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """What a user can set for `topic eval`."""

    positive: Annotated[tuple[str, ...], Meta(description="Lists of the URLs of pages on the topic.")]
    negative: Annotated[
        tuple[str, ...], Meta(description="Lists of pages off the topic to train on, if not any other page.")
    ] = ()
    pages: Annotated[int, Meta(ge=1, description="Fetches for each strategy, seeds included.")] = 1000
    split: Annotated[
        int, Meta(ge=0, description="Another number draws other training pages and targets.")
    ] = 0
    graph: Annotated[str | None, Meta(description="A snapshot's name, if not the newest.")] = None
    svg: Annotated[str | None, Meta(description="A file in which to plot the results.")] = None


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A flag that was not given must leave no trace, or it would beat the settings file.
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)
        self.add_argument(
            "-d", "--dir", dest="workspace", type=Path, metavar="DIR",
            help=f"The workspace. Default: ./{DEFAULT_WORKSPACE}",
        )  # fmt: skip

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def parse(words: Sequence[str]) -> dict[str, Any]:
    """The `command`, and whatever else was given, by name."""
    parser = _Parser(prog="yongyai", description="From a list of Thai URLs to a web graph anyone can query.")
    parser.add_argument("--version", action="store_true", help="Show the version.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    _, rest = _Parser(prog=parser.prog, add_help=False).parse_known_args(words)
    chosen = next((word for word in rest if word in _COMMANDS), None)
    for name, (description, add_arguments) in _COMMANDS.items():
        command = commands.add_parser(name, help=description.partition("\n")[0], description=description)
        if name == chosen:  # Describing the other commands would only slow this one down.
            add_arguments(command)

    if words and not words[0].startswith("-") and words[0] not in commands.choices:
        raise UsageError(f"`{words[0]}` is not a command; {suggest(words[0], commands.choices)}")
    given, extra = parser.parse_known_args(words or ["--help"])
    if "version" in given:
        from importlib.metadata import version  # Too slow to load for every command.

        print("yongyai", version("yongyai"))
        parser.exit()
    if given.command is None:
        parser.error("name a command first")
    if extra and given.command == "topic":
        raise UsageError(f"`{extra[0]}` does not belong here; see `yongyai topic {given.action} --help`")
    for word in extra:
        # argparse takes a list only in one piece, but people put flags between their files.
        if (listed := _LISTS.get(given.command)) and (word == "-" or not word.startswith("-")):
            vars(given).setdefault(listed, []).append(word)
        else:
            _refuse(word, commands.choices[given.command])
    if "subjects" in given:
        _name_subjects(vars(given), commands.choices[given.command])
    return vars(given)


def _subjects(query: Question) -> list[Field]:
    """The parameters that need no flag: the URL, and whatever is required."""
    return [f for f in fields(query.parameters).values() if f.name == "url" or f.default is msgspec.NODEFAULT]


def _name_subjects(given: dict[str, Any], parser: argparse.ArgumentParser) -> None:
    words, names = given.pop("subjects"), [field.name for field in _subjects(QUESTIONS[given["command"]])]
    if names == ["q"]:  # The words of a search need no quotes.
        words = [" ".join(words)]
    if len(words) > len(names):
        _refuse(words[len(names)], parser)
    for name, word in zip(names, words, strict=False):
        if name in given:
            raise UsageError(f"`{name}` is given twice; give it once")
        given[name] = word


def _refuse(word: str, parser: argparse.ArgumentParser) -> NoReturn:
    if not word.startswith("-"):
        parser.error(f"`{word}` is one argument too many")
    flags = dict.fromkeys(re.findall(r"--[\w-]+", parser.format_usage()))
    raise UsageError(f"`{word}` is not an option of `{parser.prog}`; {suggest(word, flags)}")


def _add_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-serve", action="store_true", help="Stop before serving.")
    _add_fields(parser, (fields(SECTIONS["serve"])[name] for name in ("host", "port")))
    parser.epilog = f"Without -d, the demo has its own workspace, ./{DEMO_WORKSPACE}."


def _add_crawl(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("seeds", nargs="*", metavar="SEEDS", help="Seed files or URLs; - is standard input.")
    parser.add_argument("--no-build", action="store_true", help="Do not build the graph at the end.")
    _add_settings(parser, "crawl", "build")


def _add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="WebBase, WARC or link-list files or folders, if not the crawl.",
    )
    _add_settings(parser, "build")


def _add_serve(parser: argparse.ArgumentParser) -> None:
    for_one_build = "name", "as_of", "since", "from_scratch"
    _add_settings(parser, "serve", "crawl", "build", but=for_one_build)


def _add_export(parser: argparse.ArgumentParser) -> None:
    from graphbuild.export import FORMATS

    add, levels = parser.add_argument, get_args(LevelName)
    add("--format", required=True, choices=FORMATS, help="Gephi opens graphml; some formats are folders.")
    add("-o", "--output", required=True, type=Path, metavar="PATH", help="The file or folder to write.")
    add("--graph", default=None, metavar="NAME", help="The snapshot. Default: the newest.")
    add(
        "--level", choices=levels, default=None, help="What a node is. Default: page, or entity for a matrix."
    )
    add("--top", type=int, default=None, metavar="N", help="Only the N best-ranked nodes.")
    part = "Only `*.ac.th`, a host, `host/path/*`, `seeds`, or a tag such as `type=public`. May be repeated."
    add("--within", action="append", default=[], metavar="PATTERN", help=part)
    add(
        "--text", action=argparse.BooleanOptionalAction, default=True, help="Main text, in jsonl and parquet."
    )


def _add_forget(parser: argparse.ArgumentParser) -> None:
    what = "A site, *.DOMAIN, or a URL with all that lies under it. Without one, list what is forgotten."
    parser.add_argument("pattern", nargs="?", metavar="SITE_OR_PREFIX", help=what)
    parser.add_argument("-y", "--yes", action="store_true", help="Do not ask.")
    parser.add_argument("--lift", action="store_true", help="Let it be crawled and added again.")


def _add_add(parser: argparse.ArgumentParser) -> None:
    what = "Workspaces, or WARC or WebBase files or folders."
    parser.add_argument("sources", nargs="+", metavar="WORKSPACE_OR_ARCHIVE", help=what)
    parser.add_argument("--no-build", action="store_true", help="Do not build the graph at the end.")
    _add_settings(parser, "build")


def _add_compact(parser: argparse.ArgumentParser) -> None:
    _add_fields(parser, fields(CompactSettings).values())


def _add_topic(parser: argparse.ArgumentParser) -> None:
    from crawler.topic.training import CLASSIFIERS

    actions = parser.add_subparsers(dest="action", metavar="train|score|eval", required=True)
    train, score, evaluate = (
        actions.add_parser(name, help=description, description=description)
        for name, description in {
            "train": "Learn a topic from example pages.",
            "score": "Tell how relevant pages are to a topic.",
            "eval": "Compare the crawl strategies on the pages that the workspace holds.",
        }.items()
    )
    examples = "A folder of HTML or text files, or a list of URLs."
    train.add_argument("--positive", required=True, metavar="PATH", help=f"Pages on the topic. {examples}")
    train.add_argument("--negative", default=None, metavar="PATH", help="Pages off it. Default: random ones.")
    train.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="The model to write.")
    train.add_argument(
        "--classifier", choices=CLASSIFIERS, default="widrow-hoff", help="Default: %(default)s."
    )
    score.add_argument("model", type=Path, metavar="FILE", help="A model from `topic train`.")
    score.add_argument("pages", nargs="+", metavar="PAGE", help="Files, folders or URLs; - reads URLs.")
    for fetching in train, score:
        _add_settings(fetching)
        _add_fields(fetching, (fields(SECTIONS["crawl"])[name] for name in _FETCHING.split()))
    _add_fields(evaluate, fields(Trial).values())
    _add_formats(evaluate)


def _add_settings(parser: argparse.ArgumentParser, *sections: str, but: Sequence[str] = ()) -> None:
    where = f"The settings file. Default: {FILE_NAME} in the workspace, else in this folder."
    parser.add_argument("--config", type=Path, metavar="FILE", help=where)
    # A setting that two sections have is one flag, which sets both.
    described = {f.name: f for title in sections for f in fields(SECTIONS[title]).values()}
    _add_fields(parser, (field for name, field in described.items() if name not in but))


def _add_query(parser: argparse.ArgumentParser, query: Question) -> None:
    for field in _subjects(query):
        name = field.name.upper()
        parser.add_argument("subjects", action="append", nargs="?", metavar=name, help=field.description)
    _add_fields(parser, fields(query.parameters).values())
    _add_formats(parser)
    parser.epilog = "--limit 0 gives all rows."


def _add_structure(parser: argparse.ArgumentParser) -> None:
    _add_query(parser, QUESTIONS["structure"])
    parser.add_argument("--svg", type=Path, metavar="FILE", help="Also save a figure.")


def _add_map(parser: argparse.ArgumentParser) -> None:
    _add_query(parser, QUESTIONS["map"])
    parser.add_argument("--svg", type=Path, metavar="FILE", help="Also draw the map.")
    parser.add_argument(
        "--colour", "--color", metavar="TAG", help="Colour entities by a tag, not by community."
    )


def _add_formats(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_mutually_exclusive_group().add_argument, dest="format", action="store_const")
    add("--json", const="json", help="Print JSON, shaped as over HTTP.")
    add("--csv", const="csv", help="Print CSV for a spreadsheet.")


def _add_fields(parser: argparse.ArgumentParser, described: Iterable[Field]) -> None:
    for field in described:
        options: dict[str, Any] = {"metavar": _METAVARS.get(type(field.type), field.name.upper())}
        if isinstance(field.type, inspect.BoolType):
            options = {"action": argparse.BooleanOptionalAction}
        elif isinstance(field.type, inspect.LiteralType):
            options = {"metavar": "|".join(map(str, field.type.values))}
        elif isinstance(field.type, inspect.CollectionType):
            options |= {"action": "extend", "nargs": "+"}
        has_default = field.default not in (None, msgspec.NODEFAULT, "") and field.default is not False
        description = field.description + (f" Default: {field.default}." if has_default else "")
        parser.add_argument(flag(field.name), help=description.replace("%", "%%"), **options)


_COMMANDS: dict[str, tuple[str, Callable[[argparse.ArgumentParser], None]]] = {
    "demo": ("Crawl, build and serve a sample Thai web, with no internet.", _add_demo),
    "crawl": ("Crawl from seeds, or resume the workspace's crawl, and then build.", _add_crawl),
    "build": ("Build a snapshot of the graph.", _add_build),
    "serve": ("Answer queries over HTTP, and with --seeds crawl and rebuild meanwhile.", _add_serve),
    "export": ("Write the graph, or its pages, in a format that other tools read.", _add_export),
    "add": ("Take other workspaces and archives into this repository, and then build.", _add_add),
    "forget": ("Remove a site or a part of one from the whole workspace, for good.", _add_forget),
    "compact": ("Free old graphs, stale cache and repeated bodies.", _add_compact),
    "topic": ("Train a topic for a focused crawl, score pages by it, or evaluate it.", _add_topic),
    **{name: (query.description, partial(_add_query, query=query)) for name, query in QUESTIONS.items()},
    "structure": (QUESTIONS["structure"].description, _add_structure),
    "map": (QUESTIONS["map"].description, _add_map),
}
