"""A query as a command."""

import sys
from collections.abc import Mapping
from pathlib import Path

from api.asking import formats
from api.asking.query import Question
from yongyai.work.console import count, say


def ask(query: Question, workspace: Path, given: Mapping[str, object]) -> None:
    values = dict(given)
    style = values.pop("format", "table")
    answer = query.answer_in(workspace, values)
    if style == "json":
        chunks = formats.to_json(answer)
    else:
        chunks = (formats.to_csv if style == "csv" else formats.to_table)(answer, query.columns_of(answer))
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    if style == "json":
        print()
    sys.stdout.flush()
    if style == "table" and not answer.rows.total:
        say(f"No rows: the answer to `{query.name}` is empty.")
    elif style != "json" and answer.stop < answer.rows.total:
        say(f"{answer.stop - answer.start:,} of {count(answer.rows.total, 'row')}; --limit 0 gives them all.")
