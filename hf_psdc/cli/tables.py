"""Tables of scores and counts for the terminal."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def table(*headers: str) -> Table:
    """A table of names and then numbers."""
    columns = [
        Column(header, justify="right" if index else "left", overflow="fold") for index, header in enumerate(headers)
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def name_cell(name: str) -> Text:
    """A user's label as text: neither markup nor control characters act."""
    return Text(name if name.isprintable() else repr(name))


def print_scores(scores: Mapping[str, Any]) -> None:
    """What `score_entities` gave, in percent, on standard output."""
    shown = table("type", "precision", "recall", "F1", "mentions")
    for index, (name, row) in enumerate([*scores["by_type"].items(), ("overall", scores)]):
        percents = [f"{100 * row[key]:.1f}" for key in ("precision", "recall", "f1")]
        shown.add_row(name_cell(name), *percents, str(row["gold"]), end_section=index == len(scores["by_type"]) - 1)
    Console().print(shown)
