"""The detector's loss, and the paper's two contrastive losses. Each is a mean, so an episode's size does not count."""

import torch
from torch import Tensor
from torch.nn import functional


def mean_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy that is zero, not NaN, when there is nothing to classify."""
    return functional.cross_entropy(logits.float(), targets, reduction="sum") / max(1, len(targets))


def detector_loss(logits: Tensor, tags: Tensor, sentences: Tensor, max_loss_weight: float) -> Tensor:
    """Mean cross-entropy over pieces, plus a weight times the mean over sentences of their worst piece's."""
    loss = mean_cross_entropy(logits, tags)
    if max_loss_weight and len(tags):
        each = functional.cross_entropy(logits.float(), tags, reduction="none")
        own = sentences.unique()[:, None] == sentences
        loss = loss + max_loss_weight * (own * each).amax(1).mean()
    return loss


def _cosines(anchors: Tensor, others: Tensor) -> Tensor:
    return (functional.normalize(anchors, dim=-1) @ functional.normalize(others, dim=-1).T).float()


def instance_contrast(
    anchors: Tensor, views: Tensor, positive: Tensor, temperature: float, left_out: Tensor | None = None
) -> Tensor:
    """Eq. 6: pull each anchor toward the views that `positive` marks, against all views but those `left_out`."""
    logits = _cosines(anchors, views) / temperature
    if left_out is not None:
        logits = logits.masked_fill(left_out, -torch.inf)
    per_anchor = -logits.log_softmax(1).masked_fill(~positive, 0).sum(1) / positive.sum(1)
    return per_anchor.sum() / max(1, len(anchors))


def prototype_contrast(anchors: Tensor, prototypes: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Eq. 7: pull each anchor toward its type's prototype, against the other types'."""
    return mean_cross_entropy(_cosines(anchors, prototypes) / temperature, labels)
