"""Faster linear layers for AMD processors, where torch's usual library, MKL, leaves AVX-512 unused."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


@cache
def prefers_onednn() -> bool:
    found: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.backends.mkldnn.is_available() and "AMD" in found.get("cpu_name", "") and bool(found.get("avx512_f"))


class OneDNNLinear(nn.Linear):
    """The same product in the same precision, through oneDNN wherever that can take it."""

    def forward(self, input: Tensor) -> Tensor:
        is_plain = not (torch.compiler.is_compiling() or torch.jit.is_tracing() or torch.is_autocast_enabled("cpu"))
        if not (is_plain and input.is_cpu and input.dtype == torch.float32 and torch.backends.mkldnn.enabled):
            return super().forward(input)
        rows = input.reshape(-1, self.in_features)
        # oneDNN keeps a kernel for every shape that it meets, so memory would grow with the input if there were many.
        spare = -len(rows) % (8 if len(rows) <= 128 else 32)
        padded = functional.pad(rows, (0, 0, 0, spare)) if spare else rows
        output = functional.linear(padded.to_mkldnn(), self.weight, self.bias).to_dense()
        return output[: len(rows)].view(*input.shape[:-1], self.out_features)


def with_fast_layers(encoder: nn.Module) -> nn.Module:
    """Change `encoder` in place, if this processor gains by it."""
    for module in encoder.modules() if prefers_onednn() else ():
        if type(module) is nn.Linear:
            module.__class__ = OneDNNLinear
    return encoder
