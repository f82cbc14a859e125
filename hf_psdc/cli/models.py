"""Loading a model for a command, on the best device at hand."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..model.examples import InputError
from ..serving.bulk import process_count
from .console import say

ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A fitted model: a folder, or an id on the Hub.")]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, cuda, cuda:1 or mps. By default a GPU, if there is one.")
]
Backend = Annotated[
    str, typer.Option(metavar="NAME", help="torch; or after `hf-psdc export`, onnx (int8) or onnx-fp32, on the CPU.")
]
Float32 = Annotated[bool, typer.Option("--fp32", help="Use full precision on a GPU too, where half is the default.")]
Threshold = Annotated[float, typer.Option(min=0, max=1, help="Leave out entities with a lower score.")]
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
    if process_count() > 1:
        from accelerate import PartialState

        name = str(PartialState(cpu=name.lower() == "cpu").device)
    say(f"Device: {name.lower()}")
    return name.lower()


def load_base(base: str, device: str | None, method: str | None = None, **settings: Any) -> Any:
    """A model to fit or benchmark."""
    from ..methods import load_method

    device = pick_device(device)
    return load_method(base, method, **settings).to(device)


def load_fitted(source: str, device: str | None, backend: str, fp32: bool) -> Any:
    """A model that is ready to tag."""
    from ..methods import load_method, stored_config
    from ..model.starter import starter_names

    device = pick_device(device or (None if backend == "torch" else "cpu"))
    if source in starter_names() and Path(source).is_dir():
        source = f"./{source}"
    if source in starter_names() or not stored_config(source).get("types"):
        raise InputError(f"{source} knows no entity types yet. Run `hf-psdc fit EXAMPLES --base {source} --out DIR`")
    dtype = "float32" if fp32 or device.startswith("cpu") else "float16"
    return load_method(source, backend=backend, dtype=dtype).to(device)
