"""Starters: small trained changes to public encoders, which ship inside the package."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from importlib import resources
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor

from .examples import InputError
from .loading import from_package

SETTINGS, WEIGHTS = "starter.json", "weights.safetensors"
# A weight is stored whole, as a change to add, or as two thin factors of that change.
CHANGE, DOWN, UP = ":change", ":down", ":up"


def _shelf() -> Any:
    return resources.files(from_package("starters"))


def starter_names() -> list[str]:
    return sorted(folder.name for folder in _shelf().iterdir() if folder.joinpath(SETTINGS).is_file())


def fingerprint(weights: Iterable[Tensor]) -> str:
    """A digest of weights. It ignores their names and order, which libraries change."""
    sums = sorted(zlib.crc32(weight.detach().cpu().float().contiguous().numpy().data) for weight in weights)
    return hashlib.sha256(repr(sums).encode()).hexdigest()


def load_starter(model_class: Any, name: str, encoder: Any, **settings: Any) -> Any:
    """The starter `name`, merged into its encoder or into the copy of it at `encoder`."""
    if name not in starter_names():
        raise InputError(f"there is no starter {name!r}: choose from {', '.join(starter_names())}")
    folder = _shelf().joinpath(name)
    starter = json.loads(folder.joinpath(SETTINGS).read_bytes())
    source = encoder or starter["encoder"]
    model = model_class.from_encoder(source, **{**starter["settings"], **settings})
    if fingerprint(model.encoder.parameters()) != starter["fingerprint"]:
        raise InputError(
            f"the weights of {source} are not those of the {starter['encoder']} that the starter {name!r} was "
            "trained on, so the two would not work together"
        )
    stored = {key: value.float() for key, value in load(folder.joinpath(WEIGHTS).read_bytes()).items()}
    with torch.no_grad():
        for key, weight in model.named_parameters():
            if key in stored:
                weight.copy_(stored.pop(key))
            elif key + CHANGE in stored:
                weight += stored.pop(key + CHANGE)
            elif key + UP in stored:
                weight.addmm_(stored.pop(key + UP), stored.pop(key + DOWN))
    if stored:
        raise InputError(f"this version of transformers has no place for the starter's weight {min(stored)}")
    return model
