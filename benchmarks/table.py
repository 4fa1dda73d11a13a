"""How results are printed."""

from rich import box
from rich.console import Console
from rich.table import Column, Table


def print_table(title: str, rows: dict[str, dict[str, str]]) -> None:
    """Print named rows that have the same columns."""
    first = next(iter(rows.values()))
    table = Table("", *(Column(name, justify="right") for name in first), box=box.MARKDOWN)
    for name, row in rows.items():
        table.add_row(name, *row.values())
    print(title)
    Console(width=300).print(table)
