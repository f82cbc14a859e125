"""Gold mentions and the model's prototypes, laid out in a plane so that near ones stay near."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..model.examples import Example

MAX_MENTIONS = 500
# A mention in a long document is read with this many characters on either side.
_CONTEXT = 300


class Point(NamedTuple):
    """A mention, or with no `text` a prototype. `x` and `y` lie in 0..1; `nearest` is the type that scores best."""

    x: float
    y: float
    label: str
    text: str | None = None
    nearest: str | None = None


@torch.no_grad()
def mention_map(model: Any, examples: Sequence[Example]) -> list[Point]:
    """Up to `MAX_MENTIONS` mentions, shared evenly among the types, and then a prototype for each of the model's."""
    texts, ranges, mentions, size = [], [], [], 0
    for text, entity in _sampled(examples):
        left = max(0, entity["start"] - _CONTEXT)
        pieces = model.splitter(text[left : entity["end"] + _CONTEXT])
        start, stop = pieces.covering(entity["start"] - left, entity["end"] - left)
        if start < stop:
            texts.append(pieces)
            ranges.append((size + start, size + stop))
            mentions.append((entity["label"], text[entity["start"] : entity["end"]]))
            size += len(pieces.ids)
    if not mentions:
        return []
    block, types = model.tagger().read(texts), model.config.types
    prototypes = model.fitted.prototypes[0].float().cpu()
    vectors = torch.stack([block.hidden[start:stop, -prototypes.shape[-1] :].mean(0) for start, stop in ranges]).cpu()
    nearest = model.span_logits(block, *np.array(ranges).T).argmax(1).tolist()
    described = [(*mention, types[best]) for mention, best in zip(mentions, nearest, strict=True)]
    places = _tsne(functional.normalize(torch.cat([vectors, prototypes]), dim=1)).tolist()
    return [Point(*place, *rest) for place, rest in zip(places, [*described, *zip(types)], strict=True)]


def _sampled(examples: Sequence[Example]) -> list[tuple[str, Any]]:
    everything = [(example["text"], entity) for example in examples for entity in example["entities"]]
    random.Random(0).shuffle(everything)
    turns: dict[str, int] = defaultdict(int)

    def turn(mention: tuple[str, Any]) -> int:
        turns[mention[1]["label"]] += 1
        return turns[mention[1]["label"]]

    return sorted(everything, key=turn)[:MAX_MENTIONS]


def _tsne(vectors: Tensor, perplexity: float = 25.0, steps: int = 400) -> Tensor:
    """Exact t-SNE from a PCA start, scaled to the unit square. It is too short to be worth a dependency."""
    count = len(vectors)
    distances = torch.cdist(vectors, vectors).square().fill_diagonal_(torch.inf)
    entropy = float(np.log(max(1.0, min(perplexity, (count - 1) / 3))))
    low, high = torch.full((count, 1), -5.0), torch.full((count, 1), 12.0)
    for _ in range(20):
        middle = (low + high) / 2
        near = (-distances * middle.exp()).softmax(1)
        too_wide = torch.special.entr(near).sum(1, keepdim=True) > entropy
        low, high = torch.where(too_wide, middle, low), torch.where(too_wide, high, middle)
    near = (near + near.T) / (2 * count)

    places = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False).U[:, :2] * 1e-2
    speed = torch.zeros_like(places)
    for step in range(steps):
        kernel = (1 / (1 + torch.cdist(places, places).square())).fill_diagonal_(0)
        pull = ((4 if step < steps // 4 else 1) * near - kernel / kernel.sum()) * kernel
        speed = 0.8 * speed - count / 4 * (pull.sum(1, keepdim=True) * places - pull @ places)
        places = places + speed
    return (places - places.amin(0)) / (places.amax(0) - places.amin(0)).clamp(min=1e-9)
