"""Span vectors, the prototypes made from them, and the scores between the two (Eq. 1-3, 5 and 9)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .configuration import PSDCConfig
from .windows import joined


def as_bags(positions: Sequence[np.ndarray]) -> Tensor:
    """Lists of positions as one tensor for `pool`: the positions in row 0, and the list each came from in row 1."""
    owners = np.repeat(np.arange(len(positions)), [len(bag) for bag in positions])
    return torch.stack([joined(positions), torch.from_numpy(owners)])


def group_means(vectors: Tensor, groups: Tensor, count: int) -> Tensor:
    """The mean vector of each of `count` groups; zero for an empty one."""
    sums = vectors.new_zeros(count, vectors.shape[1]).index_add(0, groups, vectors)
    sizes = vectors.new_zeros(count).index_add(0, groups, vectors.new_ones(len(groups)))
    return sums / sizes.clamp(min=1)[:, None]


def pool(hidden: Tensor, bags: Tensor, count: int) -> Tensor:
    """The mean of `hidden` over each of `count` bags of positions."""
    positions, owners = bags.to(hidden.device)
    return group_means(hidden.index_select(0, positions), owners, count)


def pool_ranges(hidden: Tensor, starts: np.ndarray, stops: np.ndarray) -> Tensor:
    """The mean of `hidden` over each range of positions."""
    sizes = stops - starts
    positions = np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    return pool(hidden, torch.from_numpy(np.stack([positions, np.repeat(np.arange(len(sizes)), sizes)])), len(sizes))


def normalise(vectors: Tensor, similarity: str) -> Tensor:
    if similarity == "cosine":
        return functional.normalize(vectors, dim=-1)
    if similarity == "layer_norm":
        return functional.layer_norm(vectors, vectors.shape[-1:]) / vectors.shape[-1] ** 0.5
    return vectors


def build_prototypes(vectors: Tensor, labels: Tensor, count: int, config: PSDCConfig) -> Tensor:
    """The prototype of each of `count` types."""
    means = group_means(normalise(vectors, config.similarity), labels, count)
    return functional.normalize(means, dim=-1) if config.similarity == "cosine" else means


def type_logits(vectors: Tensor, prototypes: Tensor, config: PSDCConfig) -> Tensor:
    """Spans by types, for one view's prototypes; or views by spans by types, for a stack of them.

    The paper negates the inner product, which would favour the least similar type. Here more similar is higher.
    """
    return config.logit_scale * (normalise(vectors, config.similarity) @ prototypes.float().mT).float()


def blend(logits: Tensor, config: PSDCConfig) -> Tensor:
    """Mix the views' logits, or their prototypes, by beta."""
    return (logits.new_tensor(list(config.views.values()))[:, None, None] * logits).sum(0)


def with_rejection(logits: Tensor, threshold: float | None) -> Tensor:
    """Add a last column that stands for none of the types."""
    return functional.pad(logits, (0, 1), value=-torch.inf if threshold is None else threshold)
