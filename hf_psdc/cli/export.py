"""`hf-psdc export`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from ..formats.records import read_records
from .console import say
from .models import pick_device
from .tables import table


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A fitted model's folder.")],
    check_on: Annotated[
        str | None, typer.Option(metavar="INPUT", help="Compare with torch on the first 200 of these texts.")
    ] = None,
) -> None:
    """Add ONNX graphs to a model's folder, for `predict --backend onnx`."""
    from ..serving.onnx_export import export_onnx

    texts = [record.text for record in islice(read_records(check_on), 200)] if check_on else []
    pick_device("cpu")
    say(f"Exporting {model}")
    shown = table("agreement with torch", "mean cosine", "least cosine", "entities", "F1")
    for backend, row in export_onnx(model, texts).items():
        cosines = f"{row['mean_cosine']:.4f}", f"{row['least_cosine']:.4f}"
        shown.add_row(f"--backend {backend}", *cosines, str(row["entities"]), f"{100 * row['f1']:.1f}")
    Console().print(shown)
