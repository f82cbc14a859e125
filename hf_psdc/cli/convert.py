"""`hf-psdc convert`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..formats.reading import read_examples
from ..formats.writing import output_format, write_examples
from ..model.examples import InputError
from .reading_options import Column, Encoding, From, TagColumn, To


def convert(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Labelled examples: a file, a brat folder, or -.")],
    from_: From = None,
    to: To = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here instead of to standard output.")] = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
    tag_column: TagColumn = None,
) -> None:
    """Turn labelled examples or predictions from one format into another."""
    destination = "-" if out is None or str(out) == "-" else out
    to = output_format(destination, to)
    if out and out.resolve() == Path(file).resolve():
        raise InputError(
            f"--out {out} is the input itself, and a conversion may not hold all of it. Choose another file"
        )
    examples = read_examples(
        file, format=from_, encoding=encoding, column=column, tag_column=tag_column, keep_fields=True
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write_examples(examples, destination, format=to)
    sys.stdout.flush()
