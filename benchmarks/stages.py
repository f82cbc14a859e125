"""Scoring a typer behind a separate detector. The spans are found once, so all typers get the very same ones."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from paper_data import Episodes
from systems import Model, described, digest, obtain

from hf_psdc.evaluation.episodes import EpisodeResult, only_types, run_episodes
from hf_psdc.evaluation.scoring import Counts
from hf_psdc.model.examples import Entity, Episode
from hf_psdc.model.explaining import entity_vectors
from hf_psdc.model.matching import choice_logits

# For each episode and each of its query texts.
Spans = list[list[list[Entity]]]
_CHUNK = 10


def _kept(folder: Path, key: Any, count: int, compute: Callable[[range], list[Any]]) -> list[Any]:
    """What `compute` gives for `count` episodes. Each chunk is filed when done, so a cut run loses one at most.

    Jobs that run at once take the chunks that are free, and then wait for each other's.
    """
    folder = folder / digest(key)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    chunks = {folder / f"{start}.json": range(count)[start : start + _CHUNK] for start in range(0, count, _CHUNK)}
    for timeout, (path, indices) in product((0, -1), chunks.items()):
        with suppress(Timeout), FileLock(path.with_suffix(".lock"), timeout=timeout):
            if not path.exists():
                draft = path.with_suffix(".part")
                draft.write_text(json.dumps(compute(indices)))
                draft.replace(path)
    return [result for path in chunks for result in json.loads(path.read_bytes())]


def found_spans(detector: Model, test: Episodes, work: Path, device: str) -> Spans:
    """What `detector` finds in each query, after it is tuned on the support."""
    model, episodes = obtain(detector, work, device), list(test.load())

    def compute(indices: range) -> Spans:
        return [result.predicted for result in run_episodes(model, episodes, seed=detector.seed, indices=indices)]

    return _kept(work / "spans", [described(detector), described(test)], len(episodes), compute)


def typed_spans(
    model: Model, test: Episodes, spans: Spans, steps: int | None, threshold: float | None, work: Path, device: str
) -> list[EpisodeResult]:
    """`spans`, typed by `model`, less those whose logit is under `threshold`. One typing serves every threshold."""
    typer, episodes = obtain(replace(model, detector=None), work, device), list(test.load())

    def compute(indices: range) -> list[Any]:
        chunk = slice(indices.start, indices.stop)
        results = typed(typer, episodes[chunk], spans[chunk], steps, model.seed + indices.start)
        return [[result.gold, result.predicted, result.typed and vars(result.typed)] for result in results]

    kept = _kept(work / "types", [described(model), described(test), steps], len(episodes), compute)
    bar = -math.inf if threshold is None else threshold
    return [
        EpisodeResult(gold, [[e for e in own if e["logit"] >= bar] for own in predicted], Counts(**counts))
        for gold, predicted, counts in kept
    ]


def typed(
    typer: Any, episodes: Sequence[Episode], spans: Spans, steps: int | None, seed: int
) -> Iterator[EpisodeResult]:
    """As `run_episodes`, but `typer` is given the spans. It rejects none, and gives each its best `logit`."""
    for index, (episode, found) in enumerate(zip(episodes, spans, strict=True)):
        support, query = (only_types(episode[side], episode["types"]) for side in ("support", "query"))
        candidates = [{"text": example["text"], "entities": own} for example, own in zip(query, found, strict=True)]
        with typer.adapted(support, steps=steps, seed=seed + index), typer.remembering():
            predicted, guessed = _relabelled(typer, candidates), _relabelled(typer, query)
        gold = [example["entities"] for example in query]
        pairs = [pair for sides in zip(gold, guessed, strict=True) for pair in zip(*sides, strict=True)]
        right = sum(entity["label"] == guess["label"] for entity, guess in pairs)
        yield EpisodeResult(gold, predicted, Counts(right, len(pairs), len(pairs)))


@torch.no_grad()
def _relabelled(typer: Any, examples: Sequence[Any]) -> list[list[Any]]:
    logits, labels = choice_logits(entity_vectors(typer, examples), typer.fitted, typer.config).max(-1)
    best = iter(zip(labels.tolist(), logits.tolist(), strict=True))
    return [
        [
            {**entity, "label": typer.config.types[label], "logit": logit}
            for entity, (label, logit) in zip(example["entities"], best, strict=False)
        ]
        for example in examples
    ]
