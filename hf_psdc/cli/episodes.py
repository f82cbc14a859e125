"""`hf-psdc episodes`"""

from pathlib import Path
from typing import Annotated

import typer

from ..model.examples import Example, InputError
from .console import console, say
from .reading_options import Encoding


def episodes(
    dataset: Annotated[str, typer.Argument(help="A labelled file, a dataset folder, or a Hub dataset's id.")],
    n_way: Annotated[int, typer.Option(min=1, help="Types in an episode.")],
    k_shot: Annotated[int, typer.Option(min=1, help="K: each type gets K to 2K mentions.")],
    count: Annotated[int, typer.Option(min=1, help="Episodes to write.")],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same episodes.")] = 0,
    config: Annotated[str | None, typer.Option(help="The dataset's config, such as inter.")] = None,
    split: Annotated[str, typer.Option(help="The dataset's split.")] = "train",
    tag_column: Annotated[str | None, typer.Option(help="The column with the tags.")] = None,
    encoding: Encoding = "utf-8",
    k_query: Annotated[int | None, typer.Option(min=1, help="K for the query, if not --k-shot.")] = None,
    realistic: Annotated[
        bool, typer.Option("--realistic", help="Include entity-free sentences and entities of other types.")
    ] = False,
    lower_case: Annotated[
        bool, typer.Option("--lower-case", help="Lower-case the text, as in Few-NERD's official episodes.")
    ] = False,
) -> None:
    """Sample N-way K~2K-shot episodes, and write them in Few-NERD's format."""
    from rich.progress import track

    from ..formats.episodes import write_episodes
    from ..training.corpora import load_corpus
    from ..training.sampler import EpisodeSampler

    if out.exists() and Path(dataset).exists() and out.samefile(dataset):
        raise InputError(f"{out} is the input; choose another --out")
    examples = load_corpus(dataset, config=config, split=split, tag_column=tag_column, encoding=encoding)
    if lower_case:
        examples = [_lower_cased(example) for example in examples]
    sampler = EpisodeSampler(
        {dataset: examples}, n_way, k_shot, count=count, seed=seed, k_query=k_query, realistic=realistic
    )
    write_episodes(track(sampler, "Sampling", console=console, transient=True, disable=not console.is_terminal), out)
    say(f"wrote {count:,} episodes to {out}")


def _lower_cased(example: Example) -> Example:
    """Offsets are counted again, because a letter can grow: "İ" becomes two code points."""
    text = example["text"]
    return {
        "text": text.lower(),
        "entities": [
            {"start": len(text[: e["start"]].lower()), "end": len(text[: e["end"]].lower()), "label": e["label"]}
            for e in example["entities"]
        ],
    }
