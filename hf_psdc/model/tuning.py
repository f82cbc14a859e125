"""Brief tuning that is undone afterwards: MAML's inner loop, and the papers' tuning on a test episode's support."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Random numbers that follow from `seed` alone, leaving the caller's as they were."""
    on_accelerator = device.type != "cpu"
    with torch.random.fork_rng([device] if on_accelerator else [], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if on_accelerator:
            torch.get_device_module(device.type).manual_seed(seed)
        yield


def trainable(model: nn.Module) -> list[Tensor]:
    return [weight for weight in model.parameters() if weight.requires_grad]


@contextmanager
def restored(model: Any, *, weights: bool = True) -> Iterator[None]:
    """On leaving, put back the model's support, mode and trainable weights. Gradients are left as they are."""
    saved = [(weight, weight.detach().clone()) for weight in trainable(model)] if weights else []
    holders = [vars(model.config), vars(model), model._modules, model._buffers]
    contents = [dict(holder) for holder in holders]
    was_training = model.training
    try:
        yield
    finally:
        for holder, content in zip(holders, contents, strict=True):
            holder.clear()
            holder.update(content)
        with torch.no_grad():
            for weight, value in saved:
                weight.copy_(value)
        model.train(was_training)


def tune(model: Any, episode: dict[str, Any], steps: int, learning_rate: float) -> None:
    """Take `steps` of a fresh AdamW on one prepared episode. Gradients gathered so far are kept."""
    weights = trainable(model)
    gathered = [weight.grad for weight in weights]
    optimizer = torch.optim.AdamW(weights, lr=learning_rate, weight_decay=0.0, fused=True)
    # Adam's step does not depend on the scale of the loss, and a large scale keeps float16 gradients from vanishing.
    scale = 256.0 if model.device.type != "cpu" else 1.0
    model.train()
    try:
        for _ in range(steps):
            with torch.enable_grad():
                loss = model(episodes=[episode]).loss * scale
            # Unlike `backward`, this leaves the hooks of distributed training alone.
            gradients = torch.autograd.grad(loss, weights, allow_unused=True)
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = None if gradient is None else gradient.nan_to_num_(0, 0, 0).contiguous()
            optimizer.step()
    finally:
        for weight, gradient in zip(weights, gathered, strict=True):
            weight.grad = gradient
