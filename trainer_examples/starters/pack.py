"""Pack a trained model as a starter: only what it changed in its encoder, in half precision.

python trainer_examples/starters/pack.py runs/base hf_psdc/starters/base --rank 16
"""

import argparse
import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from hf_psdc import PSDCForFewShotNER
from hf_psdc.model.starter import CHANGE, DOWN, SETTINGS, UP, WEIGHTS, fingerprint

# How a starter fits and tags, as chosen on the suite's dev files. None of it plays a part in training.
FOR_USE = {
    "names_as_examples": True,
    "rejection_threshold": 7.0,
    "rejection_margin": 0.35,
    "guidance": 0.45,
    "ridge": 0.3,
    "least_fit_steps": 4,
}


def changes(trained: PSDCForFewShotNER, bare: PSDCForFewShotNER, rank: int, scale: float) -> dict[str, Tensor]:
    """The heads whole, and each changed matrix of the encoder as two factors of `rank`, or whole if that is 0."""
    before, stored = bare.state_dict(), {}
    for name, weight in trained.state_dict().items():
        if not name.startswith("encoder."):
            stored[name] = weight
        elif (change := scale * (weight - before[name])).any():
            if rank and change.dim() == 2:
                left, sizes, right = torch.svd_lowrank(change, q=2 * rank, niter=4)
                roots = sizes[:rank].sqrt()
                stored[name + UP], stored[name + DOWN] = left[:, :rank] * roots, (right[:, :rank] * roots).T
            else:
                stored[name + CHANGE] = change
    return {name: weight.half().contiguous() for name, weight in stored.items()}


def pack(
    source: Path, folder: Path, rank: int, scale: float = 1.0, encoder: str | None = None, no_ridge: bool = False
) -> None:
    trained = PSDCForFewShotNER.from_pretrained(source)
    trained.set_source_types([])
    config = trained.config
    encoder = encoder or config.provenance["base_model"]
    bare = PSDCForFewShotNER.from_encoder(encoder)
    torch.manual_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(changes(trained, bare, rank, scale), folder / WEIGHTS)
    (folder / WEIGHTS).chmod(0o644)
    settings = {
        **config.settings(),
        **FOR_USE,
        **({"ridge": None} if no_ridge else {}),
        "provenance": config.provenance,
    }
    starter = {"encoder": encoder, "fingerprint": fingerprint(bare.encoder.parameters()), "settings": settings}
    (folder / SETTINGS).write_text(json.dumps(starter, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="the trained model")
    parser.add_argument("folder", type=Path, help="the starter's folder")
    parser.add_argument("--rank", type=int, default=0, help="the LoRA rank that it was trained with")
    parser.add_argument("--scale", type=float, default=1.0, help="under 1 stays closer to the encoder as it was")
    parser.add_argument("--no-ridge", action="store_true", help="type by the nearest prototype")
    pack(**vars(parser.parse_args()))
