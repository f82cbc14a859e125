"""Exporting a fitted model's encoder to ONNX, in float32 and int8, and checking both against torch."""

import logging
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..evaluation.scoring import count_entities
from ..model.examples import InputError
from ..model.fitting import side_by_side
from ..model.modeling import PSDCForFewShotNER
from ..model.saving import add_files
from .onnx_runtime import FIT_KEY, GRAPHS, OnnxEncoder, require

_CHECK_TEXTS = [
    "Ada Lovelace left Turin on 4 May 1843.",
    "The patient was given 20 mg of aspirin for a migraine at St Mary's Hospital in London, and went home on Friday.",
    "Oslo",
    "Nina Simone recorded Pastel Blues for Philips Records in New York. " * 20,
]


class _Graph(nn.Module):
    def __init__(self, encoders: Sequence[nn.Module]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return side_by_side(list(self.encoders))(input_ids, attention_mask)


def export_onnx(folder: str | os.PathLike[str], texts: Sequence[str] = ()) -> dict[str, dict[str, float]]:
    """Add the ONNX graphs to a fitted model's folder.

    Args:
        folder: The saved model.
        texts: Texts to check the graphs on; by default a few built-in ones.

    Returns:
        For each backend, the mean and the least cosine of its vectors with torch's, the number of entities that
        torch finds, and the F1 of the backend's entities against those.
    """
    require("onnx", "onnxruntime", "onnxscript")
    model = PSDCForFewShotNER.from_pretrained(Path(folder), dtype=torch.float32)
    if not model.config.types:
        raise InputError(f"{folder} knows no entity types yet, and a later fit would outdate its export: fit it first")
    with tempfile.TemporaryDirectory(prefix=".psdc-export-", dir=folder) as scratch:
        paths = {backend: Path(scratch, name) for backend, name in GRAPHS.items()}
        with _quiet():
            _write_graphs(model, paths["onnx-fp32"], paths["onnx"])
        report = _compare(model, paths, [text for text in texts if text.strip()] or _CHECK_TEXTS)
        if not report["onnx-fp32"]["least_cosine"] > 0.999:
            raise InputError(f"the exported {model.config.encoder_config.model_type} encoder disagrees with torch")
        add_files(Path(folder), list(paths.values()))
    return report


def _write_graphs(model: PSDCForFewShotNER, exact: Path, quantised: Path) -> None:
    import onnx
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_by_fusion

    from .quantising import write_int8

    ids = torch.full((2, 7), model.splitter.mask_id)
    mask = (torch.arange(7) < torch.tensor([[7], [4]])).long()
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program: Any = torch.onnx.export(
        _Graph(model.merged_encoders()).eval(),
        (ids, mask),
        input_names=["input_ids", "attention_mask"],
        output_names=["hidden"],
        dynamic_shapes=(axes, axes),
        opset_version=23,  # The first in which attention is one operator.
        verbose=False,
    )
    options = FusionOptions("bert")
    # On a CPU, the fused layer norms are slower than their parts.
    options.enable_embed_layer_norm = options.enable_skip_layer_norm = options.enable_shape_inference = False
    fused = optimize_by_fusion(program.model_proto, "bert", optimization_options=options)
    fused.topological_sort()
    graph = fused.model
    graph.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    del graph.graph.value_info[:]
    onnx.helper.set_model_props(graph, {FIT_KEY: model.fit_digest()})
    onnx.save(graph, exact)
    pieces = model.splitter(" ".join(_CHECK_TEXTS)).ids[: model.window_width]
    row = np.concatenate([model.splitter.prefix, pieces, model.splitter.suffix])[None]
    write_int8(graph, {"input_ids": row, "attention_mask": np.ones_like(row)}, quantised)


def _compare(model: PSDCForFewShotNER, paths: dict[str, Path], texts: Sequence[str]) -> dict[str, dict[str, float]]:
    pieces = [model.splitter(text) for text in texts]
    vectors, entities = model.tagger().read(pieces).hidden, model.predict(texts)
    report = {}
    for backend, path in paths.items():
        model.use_encoder(OnnxEncoder(path))
        cosines = torch.cosine_similarity(vectors, model.tagger().read(pieces).hidden)
        counts = count_entities(entities, model.predict(texts))
        report[backend] = {
            "mean_cosine": cosines.mean().item(),
            "least_cosine": cosines.min().item(),
            "entities": counts.gold,
            "f1": counts.f1 if counts.gold or counts.predicted else 1.0,
        }
    return report


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser narrate their work. What matters is the check that follows."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)
