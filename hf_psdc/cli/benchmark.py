"""`hf-psdc benchmark`."""

import hashlib
import json
from typing import Annotated

import typer

from ..evaluation.episodes import run_episodes, summarise
from ..methods import METHODS, parse_settings
from ..model.examples import InputError
from ..training.corpora import load_episodes
from .models import Base, Device, load_base


def benchmark(
    method: Annotated[str, typer.Argument(metavar="METHOD", help=f"{', '.join(METHODS)}, or module:Class.")],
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
    settings: Annotated[str, typer.Option(metavar="JSON", help="Fields of the method's config.")] = "{}",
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
    model = load_base(base, device, method, **{**parse_settings(settings), "preset": preset, "seed": seed})
    running = run_episodes(model, tasks, steps=steps, seed=seed)
    results = list(tqdm(running, "Episodes", len(tasks), leave=False, disable=None))
    scores = summarise(results)
    if as_json:
        digest = hashlib.sha256(json.dumps(tasks, sort_keys=True).encode()).hexdigest()
        used = {"method": method, "seed": seed, **model.config.settings()}
        used.update({} if steps is None else {"tuning_steps": steps})
        print(json.dumps({**scores, "episodes": len(results), "data_sha256": digest, "settings": used}))
    else:
        print("\n".join([f"{'episodes':16}{len(results):6}", *(f"{k:16}{100 * v:6.2f}" for k, v in scores.items())]))
