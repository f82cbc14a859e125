"""Scoring a typer behind a separate detector. The spans are found once, so all typers get the very same ones."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from paper_data import Episodes
from systems import Model, described, digest, obtain

from hf_psdc.evaluation.episodes import EpisodeResult, only_types, run_episodes
from hf_psdc.evaluation.scoring import Counts
from hf_psdc.model.examples import Entity, Episode

# For each episode and each of its query texts.
Spans = list[list[list[Entity]]]


def found_spans(detector: Model, test: Episodes, work: Path, device: str) -> Spans:
    """What `detector` finds in each query, after it is tuned on the support."""
    path = work / "spans" / f"{digest([described(detector), described(test)])[:16]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            results = run_episodes(obtain(detector, work, device), list(test.load()), seed=detector.seed)
            draft = path.with_suffix(".part")
            draft.write_text(json.dumps([result.predicted for result in results]))
            draft.replace(path)
    return json.loads(path.read_bytes())


def typed(
    typer: Any, episodes: Sequence[Episode], spans: Spans, steps: int | None, seed: int
) -> Iterator[EpisodeResult]:
    """As `run_episodes`, but `typer` is given the spans. It rejects none."""
    for index, (episode, found) in enumerate(zip(episodes, spans, strict=True)):
        support, query = (only_types(episode[side], episode["types"]) for side in ("support", "query"))
        candidates = [{"text": example["text"], "entities": own} for example, own in zip(query, found, strict=True)]
        with typer.adapted(support, steps=steps, seed=seed + index), typer.remembering():
            predicted = _relabelled(candidates, typer.type_spans(candidates))
            guessed = _relabelled(query, typer.type_spans(query))
        gold = [example["entities"] for example in query]
        right = [a == b for pair in zip(gold, guessed, strict=True) for a, b in zip(*pair, strict=True)]
        yield EpisodeResult(gold, predicted, Counts(sum(right), len(right), len(right)))


def _relabelled(examples: Sequence[Any], labels: list[list[str]]) -> list[list[Any]]:
    return [
        [{**entity, "label": label} for entity, label in zip(example["entities"], own, strict=True)]
        for example, own in zip(examples, labels, strict=True)
    ]
