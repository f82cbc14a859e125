"""The detector head that `fit` starts from, found in a moment from the untuned encoder's vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .losses import mean_cross_entropy


def start_detector(head: nn.Linear, base: nn.Linear, pieces: Tensor, tags: Tensor, penalty: float) -> None:
    """Set `head` to the blend of the base's heads that suits the tags, plus a small correction fitted to them."""
    heads = torch.cat([base.weight, base.bias[:, None]], 1).detach().float().unflatten(0, (-1, head.out_features))
    base_logits = functional.pad(pieces, (0, 1), value=1.0) @ heads.mT
    # Centred and scaled, every encoder's vectors take the same penalty.
    centre = pieces.mean(0)
    spread = (pieces - centre).norm(dim=1).mean().clamp(min=1e-6)
    features = functional.pad((pieces - centre) / spread, (0, 1), value=1.0)
    shares = heads.new_zeros(len(heads), requires_grad=True)
    change = torch.zeros_like(heads[0], requires_grad=True)
    optimizer = torch.optim.LBFGS([shares, change], max_iter=50, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        logits = (shares.softmax(0)[:, None, None] * base_logits).sum(0) + features @ change.T
        size = penalty * change.square().sum() / 2 + shares.square().sum() / 2
        loss = mean_cross_entropy(logits, tags) + size / len(tags)
        loss.backward()
        return loss

    optimizer.step(closure)
    with torch.no_grad():
        start = (shares.softmax(0)[:, None, None] * heads).sum(0)
        weight = change[:, :-1] / spread
        head.weight.copy_(start[:, :-1] + weight)
        head.bias.copy_(start[:, -1] + change[:, -1] - weight @ centre)
