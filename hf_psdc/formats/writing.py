"""Write examples or predictions in a format that another tool reads."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO

from ..model.examples import InputError, Notices, check_example, quoted
from . import conll, doccano, entity_rows, jsonl, label_studio, markup
from .files import StrPath, choose_format, replacing

_WRITERS = {
    "jsonl": jsonl.write,
    "conll": conll.write,
    "markup": markup.write,
    "csv": entity_rows.write,
    "label-studio": label_studio.write,
    "doccano": doccano.write,
}
WRITE_FORMATS = tuple(_WRITERS)
_BY_EXTENSION = {".conll": "conll", ".iob": "conll", ".iob2": "conll", ".bio": "conll", ".csv": "csv", ".txt": "markup"}
_NOT_WRITTEN = (".xlsx", ".xls", ".parquet", ".spacy", ".ann", ".tsv")


def output_format(destination: StrPath | TextIO, format: str | None) -> str:
    """The format that `write_examples` will use: `format`, or else what the extension says, or else JSON Lines."""
    extension = Path(destination).suffix.lower() if isinstance(destination, str | os.PathLike) else ""
    if format is None and extension in _NOT_WRITTEN:
        raise InputError(f"{destination}: cannot write {extension} files. --to takes {', '.join(WRITE_FORMATS)}")
    return choose_format(format, WRITE_FORMATS, "--to") or _BY_EXTENSION.get(extension, "jsonl")


def write_examples(
    examples: Iterable[Mapping[str, Any]], destination: StrPath | TextIO, *, format: str | None = None
) -> None:
    """Write examples one by one, with their scores and other fields where the format has room for them.

    Args:
        examples: Records with `text` and `entities`.
        destination: A text stream, "-" for standard output, or a path, which is only replaced once all is written.
        format: One of `WRITE_FORMATS`. By default the path's extension decides, and JSON Lines where it says nothing.
    """
    if isinstance(examples, str | Mapping | os.PathLike):
        raise InputError(f"expected a list of examples, got {quoted(examples)}")
    format = output_format(destination, format)
    notices = Notices()
    checked = (check_example(e, f"example {n}", notices, keep_fields=True) for n, e in enumerate(examples, 1))
    if destination == "-":
        destination = sys.stdout
    if isinstance(destination, str | os.PathLike):
        with replacing(destination) as file:
            if format == "csv":
                # Without a byte-order mark, Excel does not take the file for UTF-8.
                file.write("\ufeff")
            _WRITERS[format](checked, file, notices)
    else:
        _WRITERS[format](checked, destination, notices)
    notices.warn()
