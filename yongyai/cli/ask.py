"""A question as a command. A few can do more here than over HTTP, having files and a terminal at hand."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from api.asking import formats
from api.asking.columns import Getter
from api.asking.query import Answer
from api.monitoring.page import StoredPage
from api.questions import QUESTIONS
from api.values import suggest
from crawler.common import urls
from crawler.common.errors import UsageError
from crawler.common.text import printable
from yongyai.cli.figure import check_figure_path, save_figure
from yongyai.work.console import count, say


def ask(name: str, workspace: Path, given: dict[str, Any]) -> None:
    values = dict(given)
    style, figure = values.pop("format", "table"), values.pop("svg", None)
    if figure:
        check_figure_path(figure)
    colour = values.pop("colour", None)
    if colour and not figure:
        raise UsageError("--colour is for the drawing; give --svg FILE too")
    if figure and name == "structure" and "within" in values:
        raise UsageError("the figure is of a whole level; leave out --svg or --within")
    if "trusted" in values:
        values["trusted"] = list(_trusted_hosts(values["trusted"]))
    answer = QUESTIONS[name].answer_in(workspace, values)
    if figure:
        drawn = (
            _draw_map(answer, workspace, values, colour)
            if name == "map"
            else _draw_structure(answer, workspace, values)
        )
        save_figure(figure, drawn)
    if name == "page" and style == "table":
        _show_page(*answer.rows.read(0, 1))
        return
    print_answer(answer, QUESTIONS[name].columns_of(answer), style)
    if style == "table" and not answer.rows.total:
        say(f"No rows: the answer to `{name}` is empty.")
    elif style != "json" and answer.stop < answer.rows.total:
        say(f"{answer.stop - answer.start:,} of {count(answer.rows.total, 'row')}; --limit 0 gives them all.")
    if answer.rows.note:
        say(answer.rows.note)


def print_answer(answer: Answer, columns: Mapping[str, Getter], style: str) -> None:
    sys.stdout.flush()
    if style == "json":
        sys.stdout.buffer.writelines(formats.to_json(answer))
        print()
    else:
        sys.stdout.buffer.writelines(
            (formats.to_csv if style == "csv" else formats.to_table)(answer, columns)
        )
    sys.stdout.flush()


def _draw_structure(answer: Answer, workspace: Path, values: dict[str, Any]) -> str:
    from api.explorer.language import counted
    from api.explorer.rendering import draw_structure

    degrees = QUESTIONS["degrees"].answer_in(workspace, {**values, "graph": answer.graph}).rows
    [row] = answer.rows.read(0, 1)
    nodes = counted(values.get("level", "page"), is_all=bool(values.get("all")))
    return draw_structure(row, degrees.read(0, degrees.total), nodes, "en")


def _draw_map(answer: Answer, workspace: Path, values: dict[str, Any], tag: str | None) -> str:
    from api.explorer.map_drawing import MAX_EDGES, MapDrawing
    from api.explorer.rendering import draw_map

    if tag and tag not in answer.rows.tags:
        advice = (
            suggest(tag, answer.rows.tags)
            if answer.rows.tags
            else "only entities have tags, from entities.csv"
        )
        raise UsageError(f"there is no tag {tag[:80]!r} to colour by; {advice}")
    asked = {**values, "graph": answer.graph, "limit": MAX_EDGES, "cursor": None}
    edges = QUESTIONS["between"].answer_in(workspace, asked).listed()
    return draw_map(MapDrawing(answer.rows.read(0, answer.rows.total), edges, tag), tag, "en")


def _show_page(page: StoredPage) -> None:
    """Its own bytes, or in a terminal its text with controls escaped."""
    if sys.stdout.isatty():
        _show_text(page)
    else:
        sys.stdout.buffer.write(page.content)
    sys.stdout.flush()
    for note in page.notes:
        say(note)


def _show_text(page: StoredPage) -> None:
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(page.content_type, page.content, url=page.url)
    if "\0" in text[:1024]:
        say(f"This is {count(len(page.content), 'byte')} of binary data; send it to a file with `> FILE`.")
    else:
        sys.stdout.writelines(printable(line.expandtabs()) + "\n" for line in text.splitlines())


def _trusted_hosts(words: str | list[str]) -> Iterator[str]:
    """Hosts and patterns as they are, and for a file the hosts of its addresses. Only commands open files."""
    from crawler.seeds.lists import read_seeds

    for word in [words] if isinstance(words, str) else words:
        if word != "-" and not os.path.isfile(word):  # noqa: PTH113 - Path raises on a long word.
            yield word
            continue
        seeds = read_seeds([word])
        for source, line, text in seeds.rejected:
            say(f"{source}, line {line}, names no host and is skipped: {text[:60]}")
        yield from map(urls.host, seeds.urls)
