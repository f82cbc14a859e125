"""Options that every command which reads a file shares. Each has a default of None, but `Encoding` has "utf-8"."""

from typing import Annotated

import typer

from ..formats.reading import READ_FORMATS
from ..formats.records import RECORD_FORMATS
from ..formats.writing import WRITE_FORMATS

From = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="FORMAT", help=f"The input's format, if it is not recognised: {', '.join(READ_FORMATS)}."
    ),
]
RecordsFrom = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="FORMAT", help=f"The input's format, if it is not recognised: {', '.join(RECORD_FORMATS)}."
    ),
]
To = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help=f"The output's format: {', '.join(WRITE_FORMATS)}. By default, the extension of --out, or else jsonl.",
    ),
]
Encoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of text input, such as cp1252 or utf-16.")
]
Column = Annotated[
    str | None, typer.Option("--column", metavar="NAME", help="The column or field that holds the text or the words.")
]
TagColumn = Annotated[
    str | None,
    typer.Option(
        "--tag-column",
        metavar="NAME",
        help="The column or field that holds the tags; its number, if there is no header.",
    ),
]
