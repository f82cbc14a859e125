"""How a fitted model matches vectors to its types: which type fits best, and whether any fits at all."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .prototypes import blend, type_logits

# How alike a type's mentions are taken to be before any are seen, and how many mentions that guess counts for.
_USUAL_LIKENESS, _GUESS_WEIGHT = 0.55, 1.0
# A type's own likeness counts for as much as that of all types once it has this many mentions.
_SHARED_WEIGHT = 4.0


def find_separators(vectors: Tensor, labels: Tensor, count: int, ridge: float) -> Tensor:
    """For each type, the direction that tells its mentions from the others', by ridge regression.

    A mean keeps what similar types share, such as being a person; this keeps what sets them apart.
    """
    members = functional.one_hot(labels, count).float()
    sizes = members.sum(0)
    # Rare types weigh nearly as much as common ones.
    weights = (members * (sizes / sizes.mean()) ** -0.75).sum(1, keepdim=True)
    unit = functional.normalize(vectors, dim=-1)
    gram = unit.T @ (weights * unit) + ridge * torch.eye(unit.shape[1])
    return torch.linalg.solve(gram, unit.T @ (weights * members)).T


def likeness(vectors: Tensor, labels: Tensor, count: int) -> Tensor:
    """For each type, the cosine to expect between a new mention and its prototype: each mention is left out in turn."""
    unit, members = functional.normalize(vectors, dim=-1), functional.one_hot(labels, count).float()
    others = (members.T @ unit)[labels] - unit
    members = members * (members.sum(0) > 1)
    sums, sizes = functional.cosine_similarity(unit, others) @ members, members.sum(0)
    shared = (sums.sum() + _GUESS_WEIGHT * _USUAL_LIKENESS) / (sizes.sum() + _GUESS_WEIGHT)
    return (sums + _SHARED_WEIGHT * shared) / (sizes + _SHARED_WEIGHT)


def choice_logits(vectors: Tensor, fitted: Any, config: Any) -> Tensor:
    """Vectors by types: the logits that choose among the types."""
    # A fit without `ridge` has no separators, whatever the setting is now.
    by_ridge = config.ridge is not None and fitted.separators.any()
    return type_logits(vectors, blend(fitted.separators if by_ridge else fitted.prototypes, config), config)


def closeness(vectors: Tensor, prototypes: Tensor, expected: Tensor, config: Any) -> Tensor:
    """For each vector, the logit that it has one of the types at all, given their prototypes and `likeness`."""
    if config.rejection_margin is not None:
        bars = config.logit_scale * (expected.float() - config.rejection_margin)
    else:
        bars = -torch.inf if config.rejection_threshold is None else config.rejection_threshold
    return (type_logits(vectors, prototypes, config) - bars).amax(-1)
