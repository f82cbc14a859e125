"""`hf-psdc suggest`."""

from contextlib import nullcontext
from itertools import starmap
from typing import Annotated

import typer

from ..formats.files import replacing
from ..formats.reading import read_examples
from ..formats.records import Record, read_records
from ..formats.writing import output_format, write_examples
from ..model.examples import InputError
from ..serving.bulk import as_line
from ..suggesting import POOL_SIZE, sample
from ..suggesting import suggest as suggest_texts
from .console import say
from .models import Device, Float32, ModelPath, load_fitted
from .output import Out, as_example, print_coloured, refuse_overwriting, utf8_stdout, wants_colour
from .reading_options import Column, Encoding, RecordsFrom, To


def suggest(
    model: ModelPath,
    texts: Annotated[
        str,
        typer.Argument(metavar="TEXTS", help="Texts to choose from: JSON Lines, a table, a text file, a folder, or -."),
    ],
    count: Annotated[int, typer.Option("--count", "-n", min=1, metavar="N", help="How many texts to choose.")] = 10,
    examples: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="What is labelled already, so that the texts add to it. May be repeated."),
    ] = None,
    pool: Annotated[
        int, typer.Option(min=1, metavar="N", help="Of more texts than this, the model reads a random sample.")
    ] = POOL_SIZE,
    seed: Annotated[int, typer.Option(min=0, help="Decides that sample.")] = 0,
    out: Out = None,
    to: To = None,
    device: Device = None,
    fp32: Float32 = False,
    from_: RecordsFrom = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
) -> None:
    """Choose the texts that the model would learn most from, best first, with its own entities to correct."""
    out = None if str(out) == "-" else out
    coloured = wants_colour(out, to)
    to = output_format(out or "-", to)
    refuse_overwriting("--out", out, texts, *examples or ())
    labelled = [example for source in examples or () for example in read_examples(source)]
    records = read_records(texts, column=column, encoding=encoding, format=from_)
    known = {example["text"] for example in labelled}
    sampled: dict[str, Record] = sample(((r.text, r) for r in records if r.text not in known), max(pool, count), seed)
    if not sampled:
        raise InputError(f"{texts} holds no texts that are still to be labelled")
    tagger = load_fitted(model, device, "torch", fp32)

    chosen = suggest_texts(tagger, list(sampled), count, examples=labelled, pool=pool, seed=seed, progress=True)
    if len(chosen) < count:
        say(f"There are only {len(chosen)} different texts to choose from")
    tagged = [(sampled[example["text"]], example["entities"]) for example in chosen]
    stdout = utf8_stdout()
    if coloured:
        print_coloured(tagged, tagger.config.types)
    elif to == "jsonl":
        with replacing(out) if out else nullcontext(stdout) as file:
            file.writelines(map(as_line, tagged))
    else:
        write_examples(starmap(as_example, tagged), out or stdout, format=to)
    stdout.flush()
