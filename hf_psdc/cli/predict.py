"""`hf-psdc predict`."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice, tee
from pathlib import Path
from typing import Annotated, Any

import typer

from ..formats.files import replacing
from ..formats.json_values import dumps
from ..formats.records import Record, read_records
from ..formats.writing import output_format, write_examples
from ..model.examples import InputError
from .console import say
from .models import Device, ModelPath, load_fitted
from .reading_options import Column, Encoding, RecordsFrom, To


def predict(
    model: ModelPath,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="Texts: JSON Lines, a table, a text file, a folder, or -.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here instead of to standard output.")] = None,
    to: To = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="Leave out entities with a lower score.")] = 0.0,
    whole_file: Annotated[
        bool, typer.Option("--whole-file", help="A text file is one record, not one a line.")
    ] = False,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Report a bad record and go on without it.")] = False,
    device: Device = None,
    from_: RecordsFrom = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
) -> None:
    """Tag texts. Each record comes out as a JSON line with its fields and its `entities`."""
    from tqdm import tqdm

    destination = "-" if out is None or str(out) == "-" else out
    to = output_format(destination, to)
    if destination != "-" and Path(destination).resolve() == Path(source).resolve():
        raise InputError(f"--out {out} is the input itself. Choose another file")
    on_error = (lambda error: say(f"skipped: {error}", "yellow")) if skip_bad else None
    records = read_records(
        source, column=column, whole_file=whole_file, encoding=encoding, format=from_, on_error=on_error
    )
    # A wrong file should fail before the model takes its time to load.
    first = [] if source == "-" else list(islice(records, 1))
    tagged = _tagged(load_fitted(model, device), chain(first, records), threshold)
    on_screen = destination == "-" and sys.stdout.isatty()
    progress = tqdm(tagged, "Tagging", unit=" texts", disable=on_screen or None)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    if to == "jsonl":
        with nullcontext(sys.stdout) if destination == "-" else replacing(destination) as file:
            file.writelines(dumps({**record.fields, "entities": found}) + "\n" for record, found in progress)
    else:
        examples = ({**record.fields, "text": record.text, "entities": found} for record, found in progress)
        write_examples(examples, destination, format=to)
    sys.stdout.flush()


def _tagged(model: Any, records: Iterable[Record], threshold: float) -> Iterator[tuple[Record, list[Any]]]:
    records, texts = tee(records)
    return zip(records, model.stream((record.text for record in texts), threshold=threshold), strict=True)
