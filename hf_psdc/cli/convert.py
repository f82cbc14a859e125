"""`hf-psdc convert`."""

from typing import Annotated

import typer

from ..formats.reading import read_examples
from ..formats.writing import output_format, write_examples
from .output import Out, refuse_overwriting, utf8_stdout
from .reading_options import Column, Encoding, From, TagColumn, To


def convert(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Labelled examples: a file, a brat folder, or -.")],
    from_: From = None,
    to: To = None,
    out: Out = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
    tag_column: TagColumn = None,
) -> None:
    """Turn labelled examples or predictions from one format into another."""
    out = None if str(out) == "-" else out
    to = output_format(out or "-", to)
    refuse_overwriting("--out", out, file, folders=False)
    examples = read_examples(
        file, format=from_, encoding=encoding, column=column, tag_column=tag_column, keep_fields=True
    )
    stdout = utf8_stdout()
    write_examples(examples, out or stdout, format=to)
    stdout.flush()
