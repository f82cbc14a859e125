"""`hf-psdc dataset`"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from .console import console, say


class Corpus(str, Enum):
    FEW_NERD = "few-nerd"
    CROSS_NER_HOU = "cross-ner"
    CROSSNER_LIU = "crossner"


def dataset(
    corpus: Annotated[Corpus, typer.Argument(help="cross-ner is Hou et al. 2020; crossner is Liu et al. 2021.")],
    source: Annotated[Path, typer.Argument(help="A folder laid out as the authors release it.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    push: Annotated[str | None, typer.Option(metavar="REPO", help="Also upload it to this Hub dataset.")] = None,
    private: Annotated[bool, typer.Option("--private", help="If --push creates the dataset, make it private.")] = False,
) -> None:
    """Turn a benchmark's files into a folder that load_dataset opens."""
    import datasets

    from ..datasets_scripts.publishing import BUILDERS, build_folder, missing_files, push_folder

    if not console.is_terminal:
        datasets.disable_progress_bars()
    builder = BUILDERS[corpus.value]
    sizes = build_folder(builder, source, out)
    for config, files in missing_files(builder, source).items():
        say(f"missing for {config}: {', '.join(files)}", "yellow")
    for config, splits in sizes.items():
        print(f"{config}: {', '.join(f'{split} {size:,}' for split, size in splits.items())}")
    if push is not None:
        print(push_folder(out, sizes, push, private))
