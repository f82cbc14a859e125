"""Brief tuning that is undone afterwards: MAML's inner loop, and the papers' tuning on a test episode's support."""

from collections.abc import Iterable, Iterator, Sequence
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


def tuned_at_test_time(model: nn.Module) -> list[Tensor]:
    """All but the embeddings. The layers under a LoRA adapter are tuned in its place, as if it were merged."""
    skipped = (".embeddings.", ".lora_", "fitted.")
    return [weight for name, weight in model.named_parameters() if not any(part in name for part in skipped)]


@contextmanager
def restored(model: Any, weights: Sequence[Tensor] = ()) -> Iterator[None]:
    """On leaving, put back the model's support, mode and the given weights. Gradients are left as they are."""
    saved = [(weight, weight.detach().clone()) for weight in weights]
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


def tune(
    model: Any,
    groups: Sequence[tuple[list[Tensor], float]],
    episodes: Iterable[dict[str, Any]],
    *,
    stop_on_rise: bool = False,
) -> None:
    """Take a step of a fresh AdamW on each prepared episode. Gradients gathered so far are kept.

    Args:
        groups: The weights to tune, each list with its learning rate.
        stop_on_rise: Stop the first time that the loss is higher than at the step before.
    """
    weights = [weight for group, _ in groups for weight in group]
    if not weights:
        return
    before = [(weight.grad, weight.requires_grad) for weight in weights]
    rates = [{"params": group, "lr": rate} for group, rate in groups]
    optimizer = torch.optim.AdamW(rates, weight_decay=0.0, fused=True)
    previous: Tensor | None = None
    # Adam's step does not depend on the scale of the loss, and a large scale keeps float16 gradients from vanishing.
    scale = 256.0 if model.device.type != "cpu" else 1.0
    model.train()
    try:
        for weight in weights:
            weight.requires_grad_()
        for episode in episodes:
            with torch.enable_grad():
                loss = model(episodes=[episode]).loss * scale
            if stop_on_rise and previous is not None and loss > previous:
                break
            previous = loss.detach()
            # Unlike `backward`, this leaves the hooks of distributed training alone.
            gradients = torch.autograd.grad(loss, weights, allow_unused=True)
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = None if gradient is None else gradient.nan_to_num_(0, 0, 0).contiguous()
            optimizer.step()
    finally:
        for weight, state in zip(weights, before, strict=True):
            weight.grad, weight.requires_grad = state
