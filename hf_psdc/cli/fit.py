"""`hf-psdc fit`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ..formats.reading import read_examples
from ..model.examples import Example, InputError, types_of
from ..model.saving import check_destination
from ..training.corpora import is_dataset, load_corpus
from .console import console, say
from .models import Base, Device, load_base
from .reading_options import Column, Encoding, From, TagColumn
from .tables import name_cell, print_scores, table


def fit(
    examples: Annotated[
        list[str], typer.Argument(metavar="EXAMPLES...", help="Labelled examples: files, folders or Hub datasets.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save the model in.")],
    base: Base = "base",
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same model.")] = 0,
    steps: Annotated[
        int | None, typer.Option(min=0, help="Tuning steps; 0 for none. By default they grow with the examples.")
    ] = None,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Also estimate F1 by type from the examples: three more fits.")
    ] = False,
    device: Device = None,
    from_: From = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
    tag_column: TagColumn = None,
    config: Annotated[str | None, typer.Option(metavar="NAME", help="The config, for a dataset.")] = None,
    split: Annotated[str, typer.Option(metavar="NAME", help="The split, for a dataset.")] = "train",
    card_examples: Annotated[
        bool, typer.Option("--card-examples", help="Quote five of the examples in the model card.")
    ] = False,
    keep_examples: Annotated[
        bool, typer.Option("--keep-examples", help="Store the examples' text in the model, for `explain` to show.")
    ] = False,
) -> None:
    """Learn entity types from a few labelled examples, and save the tagger."""
    check_destination(out)
    labelled: list[Example] = []
    for source in examples:
        if is_dataset(source):
            labelled += load_corpus(source, config=config, split=split, tag_column=tag_column)
        else:
            labelled += read_examples(source, format=from_, encoding=encoding, column=column, tag_column=tag_column)
    if not types_of(labelled):
        raise InputError(f"{', '.join(examples)}: no entities at all. Label at least one mention of each type")

    model = load_base(base, device)
    if not model.can_fit:
        raise InputError(f"{base} is a {model.config.model_type} model, and only PSDC models can be fitted")
    started = time.monotonic()
    model.fit(labelled, seed=seed, steps=steps, summary=False, keep_examples=keep_examples)
    _summarise(model.config.fit_state, len(labelled), time.monotonic() - started)
    model.save_pretrained(out, card_examples=[e for e in labelled if e["entities"]][:5] if card_examples else ())
    say(f"Saved to {out}")
    if cross_validate:
        _estimate(model, labelled, seed, steps)


def _estimate(model: Any, examples: list[Example], seed: int, steps: int | None) -> None:
    from ..evaluation.cross_validation import cross_validate

    say("Cross-validating. Each fit sees two thirds of the examples, so the saved model is likely to be better.")
    scores = cross_validate(model, examples, seed=seed, steps=steps)
    print_scores(scores)
    weak = [name for name, row in scores["by_type"].items() if row["f1"] < 0.6 or row["gold"] < 5]
    if weak:
        say(f"Label more of these, which score under 60 or have under five mentions: {', '.join(map(repr, weak))}")


def _summarise(state: dict[str, Any], examples: int, seconds: float) -> None:
    say(f"Learned from {examples} examples in {state['steps']} steps ({seconds:.0f} s):")
    shown = table("type", "mentions")
    for name, count in state["mentions"].items():
        shown.add_row(name_cell(name), str(count))
    console.print(shown)
