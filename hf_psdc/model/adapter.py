"""Low-rank changes to an encoder, which never touch its own weights."""

import copy
from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor, nn

from .kernels import with_fast_layers


def linear_layers(encoder: nn.Module) -> dict[str, nn.Linear]:
    return {name: module for name, module in encoder.named_modules() if isinstance(module, nn.Linear)}


def frozen_twin(encoder: nn.Module) -> nn.Module:
    """A copy of `encoder` that shares its memory, takes no gradients, and has its own hooks and train/eval mode."""
    shared: dict[int, object] = {id(buffer): buffer for buffer in encoder.buffers()}
    shared.update({id(weight): nn.Parameter(weight.detach(), requires_grad=False) for weight in encoder.parameters()})
    return with_fast_layers(copy.deepcopy(encoder, shared).eval())


class Adapter(nn.Module):
    """For each chosen linear layer, two thin matrices whose product is added to its weight. It starts at zero."""

    def __init__(self, layers: Mapping[str, nn.Linear], rank: int) -> None:
        super().__init__()
        self.names = list(layers) if rank else []
        self.down = nn.ParameterList(
            torch.randn(rank, layers[name].in_features) / layers[name].in_features ** 0.5 for name in self.names
        )
        self.up = nn.ParameterList(torch.zeros(layers[name].out_features, rank) for name in self.names)

    def attached(self, encoder: nn.Module) -> nn.Module:
        """A twin of `encoder` that computes the change on the side, for tuning."""
        twin = frozen_twin(encoder)
        for name, down, up in zip(self.names, self.down, self.up, strict=True):
            twin.get_submodule(name).register_forward_hook(partial(_add_change, down, up))
        return twin

    @torch.no_grad()
    def merged(self, encoder: nn.Module) -> nn.Module:
        """A twin of `encoder` with the change folded into its weights, for tagging at full speed."""
        twin = frozen_twin(encoder)
        layers = linear_layers(twin)
        for name, down, up in zip(self.names, self.down, self.up, strict=True):
            weight = layers[name].weight
            with torch.autocast(weight.device.type, enabled=False):
                changed = torch.addmm(weight.float(), up.float(), down.float())
            layers[name].weight = nn.Parameter(changed.to(weight.dtype), requires_grad=False)
        return twin


def _add_change(down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    thin = inputs[0].flatten(0, -2) @ down.T.to(inputs[0].dtype)
    return torch.addmm(output.flatten(0, -2), thin, up.T.to(thin.dtype)).view(output.shape)
