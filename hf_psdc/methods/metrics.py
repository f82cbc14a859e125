"""Scores between query vectors and a support set."""

import torch
from torch import Tensor

from ..model.prototypes import group_means
from .words import Support

# The score of what cannot be. It is finite, so that sums and gradients of it are too.
BARRED = -1e9


def inner_products(left: Tensor, right: Tensor) -> Tensor:
    """Rows of `left` by rows of `right`, in float32 even under autocast: they overflow half precision."""
    with torch.autocast(left.device.type, enabled=False):
        return left.float() @ right.float().T


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    norms = left.float().square().sum(1, keepdim=True) + right.float().square().sum(1)
    return norms - 2 * inner_products(left, right)


def tag_prototypes(support: Support) -> Tensor:
    """The mean of each tag's support words."""
    return group_means(support.vectors, support.tags, support.tag_count)


def best_of_each_tag(scores: Tensor, support: Support) -> Tensor:
    """From query words by support words to query words by tags, keeping each tag's highest score."""
    best = scores.new_full((len(scores), support.tag_count), BARRED)
    return best.scatter_reduce(1, support.tags.expand_as(scores), scores, "amax")
