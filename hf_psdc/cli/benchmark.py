"""`hf-psdc benchmark`."""

import hashlib
import json
from typing import Annotated

import typer

from ..evaluation.episodes import labels_whole_words, run_episode, summarise
from ..model.examples import InputError
from ..training.corpora import load_episodes
from .models import Base, Device, load_base


def benchmark(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="A method's name, such as psdc, or module:Class.")],
    episodes: Annotated[
        str, typer.Option(metavar="FILE", help="Episodes in Few-NERD's or Hou's format, or a dataset.")
    ],
    base: Base = "google-bert/bert-base-uncased",
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Take only the first N episodes.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with scores in 0..1.")] = False,
    steps: Annotated[
        int | None, typer.Option(min=0, help="Tuning steps on each support set. By default, as the model says.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="Settings for a bare encoder, such as `paper`.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    config: Annotated[str | None, typer.Option(metavar="NAME", help="The config, for a dataset.")] = None,
    split: Annotated[str, typer.Option(metavar="NAME", help="The split, for a dataset.")] = "test",
    device: Device = None,
) -> None:
    """Score a method on episodes: it learns from each support set, tags the query, and is reset."""
    from tqdm import tqdm

    tasks = load_episodes(episodes, config=config, split=split, limit=limit)
    if not tasks:
        raise InputError(f"{episodes} holds no episodes")
    model = load_base(base, device, method, preset=preset, seed=seed)
    whole_words = labels_whole_words(tasks)
    results = [
        run_episode(model, task, steps=steps, seed=seed + index, whole_words=whole_words)
        for index, task in enumerate(tqdm(tasks, "Episodes", leave=False, disable=None))
    ]
    scores = summarise(results)
    if as_json:
        digest = hashlib.sha256(json.dumps(tasks, sort_keys=True).encode()).hexdigest()
        settings = {"method": method, "seed": seed, **model.config.settings()}
        settings.update({} if steps is None else {"tuning_steps": steps})
        print(json.dumps({**scores, "episodes": len(results), "data_sha256": digest, "settings": settings}))
    else:
        print("\n".join([f"{'episodes':16}{len(results):6}", *(f"{k:16}{100 * v:6.2f}" for k, v in scores.items())]))
