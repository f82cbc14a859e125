"""LoRA through peft, on a model's encoders in place, so that the model keeps its class and its methods."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..model.adapter import linear_layers
from ..model.examples import InputError


def encoders_of(model: nn.Module) -> list[PreTrainedModel]:
    return [child for child in model.children() if isinstance(child, PreTrainedModel)]


def add_lora(model: nn.Module, rank: int, alpha: float | None) -> None:
    """Freeze the encoders, and give each of their linear layers an adapter."""
    try:
        from peft import LoraConfig, inject_adapter_in_model
    except ImportError as error:
        raise InputError("LoRA needs peft: install hf-psdc with its extra `lora`") from error
    for encoder in encoders_of(model):
        config = LoraConfig(r=rank, lora_alpha=alpha or 2 * rank, target_modules=list(linear_layers(encoder)))
        inject_adapter_in_model(config, encoder)
        del encoder.peft_config


def _adapted_layers(model: nn.Module) -> dict[str, Any]:
    return {name: module for name, module in model.named_modules() if hasattr(module, "lora_A")}


@torch.no_grad()
def merged_state(model: nn.Module) -> dict[str, Tensor]:
    """The weights that the model would have without adapters, were they merged. The model is unchanged."""
    state = {name.replace(".base_layer.", "."): w for name, w in model.state_dict().items() if ".lora_" not in name}
    for name, layer in _adapted_layers(model).items():
        state[f"{name}.weight"] = layer.base_layer.weight + layer.get_delta_weight("default")
    return state


def merge_lora(model: nn.Module) -> None:
    """Fold the adapters into the weights, and remove them."""
    for name, layer in _adapted_layers(model).items():
        layer.merge()
        model.set_submodule(name, layer.base_layer)
