"""Loading a model for a command, on the best device at hand."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..model.examples import InputError
from .console import say

ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A fitted model: a folder, or an id on the Hub.")]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, cuda, cuda:1 or mps. By default a GPU, if there is one.")
]
Base = Annotated[str, typer.Option(metavar="B", help="What to start from: a starter, a checkpoint or any encoder.")]


def pick_device(name: str | None) -> str:
    """The device to run on, once it has been seen to work."""
    import torch
    from transformers.utils import logging

    logging.disable_progress_bar()
    if name is None or name.lower() == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.ones(1, device=name.lower()).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"the device {name!r} cannot be used here ({cause}). Try --device cpu") from None
    say(f"Device: {name.lower()}")
    return name.lower()


def load_base(base: str, device: str | None, method: str | None = None, **settings: Any) -> Any:
    """A model to fit or benchmark."""
    from ..methods import load_method

    device = pick_device(device)
    return load_method(base, method, **settings).to(device)


def load_fitted(source: str, device: str | None) -> Any:
    """A model that is ready to tag."""
    from ..methods import load_method, stored_config
    from ..model.starter import starter_names

    device = pick_device(device)
    if source in starter_names() and Path(source).is_dir():
        source = f"./{source}"
    if source in starter_names() or not stored_config(source).get("types"):
        raise InputError(f"{source} knows no entity types yet. Run `hf-psdc fit EXAMPLES --base {source} --out DIR`")
    return load_method(source).to(device)
