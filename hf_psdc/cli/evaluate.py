"""`hf-psdc evaluate`."""

import json
import warnings
from pathlib import Path
from typing import Annotated

import typer

from ..evaluation.scoring import score_examples
from ..formats.reading import read_examples
from ..model.examples import InputError, InputWarning, types_of
from .console import say
from .models import Backend, Device, Float32, ModelPath, Threshold, load_fitted
from .output import refuse_overwriting
from .reading_options import Column, Encoding, From, TagColumn
from .tables import print_scores


def evaluate(
    model: ModelPath,
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="Labelled examples that the model was not fitted on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with scores in 0..1.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with the confusions, mistakes and a map.")
    ] = None,
    threshold: Threshold = 0.0,
    backend: Backend = "torch",
    device: Device = None,
    fp32: Float32 = False,
    from_: From = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
    tag_column: TagColumn = None,
) -> None:
    """Score a model on labelled text. An entity is right when its span and its type both match."""
    from tqdm import tqdm

    if html and (html.is_dir() or str(html) == "-"):
        raise InputError(f"--html {html}: name a file, such as report.html")
    refuse_overwriting("--html", html, gold, folders=False)
    examples = read_examples(gold, format=from_, encoding=encoding, column=column, tag_column=tag_column)
    if not types_of(examples):
        raise InputError(f"{gold}: no entities at all, so there is nothing to score against")
    tagger = load_fitted(model, device, backend, fp32)
    if unknown := sorted(set(types_of(examples)) - set(tagger.config.types)):
        message = f"{gold} has types that the model does not know, which all count as missed: {unknown}"
        warnings.warn(f"{message}. The model's types are {tagger.config.types}", InputWarning, stacklevel=1)

    tagged = tagger.stream((example["text"] for example in examples), threshold=threshold)
    predicted = list(tqdm(tagged, "Tagging", len(examples), unit="text", leave=False, disable=None))
    scores = score_examples(examples, predicted)
    if as_json:
        print(json.dumps(scores))
    else:
        print_scores(scores)
    if html:
        from ..evaluation.report import write_report

        write_report(tagger, examples, html, predicted=predicted, title=f"{_name(model)} on {_name(gold)}")
        say(f"Wrote {html}")


def _name(source: str) -> str:
    """A report gets passed around, so it does not say where on the machine things were."""
    return "standard input" if source == "-" else Path(source).absolute().name
