"""`hf-psdc predict`."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Annotated, Any

import typer

from ..formats.files import replacing
from ..formats.records import read_records
from ..formats.writing import output_format, write_examples
from ..model.examples import InputError
from ..serving.bulk import Tagged, as_line, is_main_process, process_count, tag_records
from ..serving.resuming import describe_input, resumable
from .console import say
from .models import Backend, Device, Float32, ModelPath, Threshold, load_fitted
from .output import Out, as_example, print_coloured, refuse_overwriting, utf8_stdout, wants_colour
from .reading_options import Column, Encoding, RecordsFrom, To


def predict(
    model: ModelPath,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="Texts: JSON Lines, a table, a text file, a folder, or -.")
    ],
    out: Out = None,
    to: To = None,
    threshold: Threshold = 0.0,
    whole_file: Annotated[
        bool, typer.Option("--whole-file", help="A text file is one record, not one a line.")
    ] = False,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Report a bad record and go on without it.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a job to --out that was stopped.")] = False,
    backend: Backend = "torch",
    device: Device = None,
    fp32: Float32 = False,
    from_: RecordsFrom = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
) -> None:
    """Tag texts. A terminal shows the entities in colour; a pipe or file gets each record as a JSON line with them."""
    out = None if str(out) == "-" else out
    coloured = wants_colour(out, to)
    to = output_format(out or "-", to)
    stored_input = describe_input(source)
    can_resume = out is not None and to == "jsonl" and stored_input is not None and _is_plain_file(out)
    refuse_overwriting("--out", out, source)
    reading: dict[str, Any] = {"column": column, "whole_file": whole_file, "encoding": encoding, "format": from_}
    records = read_records(source, on_error=_report if skip_bad else None, **reading)
    # A wrong file should fail before the model takes its time to load.
    records = chain([] if source == "-" else list(islice(records, 1)), records)
    if resume and not can_resume:
        raise InputError("--resume needs a file or folder as input, and a JSON Lines file as --out")
    if process_count() > 1 and stored_input is None:
        raise InputError("several processes cannot share a pipe: give a file or folder as input")
    tagger = load_fitted(model, device, backend, fp32)

    if not is_main_process():
        deque(tag_records(tagger, records, threshold=threshold), maxlen=0)
        return
    with ExitStack() as stack:
        file, done = utf8_stdout(), 0
        if out and can_resume:
            job = {"model": tagger.fit_digest(), "input": stored_input, "set of options": [reading, threshold, backend]}
            file, done = stack.enter_context(resumable(out, job, resume))
        elif out and to == "jsonl":
            file = stack.enter_context(replacing(out))
        tagged = _with_progress(tag_records(tagger, records, threshold=threshold, skip=done), done, out is None)
        if coloured:
            print_coloured(tagged, tagger.config.types)
        elif to == "jsonl":
            file.writelines(map(as_line, tagged))
        else:
            write_examples(starmap(as_example, tagged), out or "-", format=to)
    sys.stdout.flush()


def _is_plain_file(path: Path) -> bool:
    return not path.absolute().as_posix().startswith(("/dev/", "/proc/")) and (path.is_file() or not path.exists())


def _report(error: InputError) -> None:
    if is_main_process():
        say(f"skipped: {error}", "yellow")


def _with_progress(tagged: Iterable[Tagged], done: int, to_stdout: bool) -> Iterator[Tagged]:
    from tqdm import tqdm

    if done:
        say(f"Resuming after {done:,} records")
    hidden = to_stdout and sys.stdout.isatty()
    return iter(tqdm(tagged, "Tagging", initial=done, unit=" texts", smoothing=0, disable=hidden or None))
