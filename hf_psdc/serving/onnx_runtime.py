"""Running an exported encoder with ONNX Runtime. Windows, decoding and typing stay the model's own."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers.utils import cached_file

from ..model.examples import InputError

GRAPHS = {"onnx": "encoder.int8.onnx", "onnx-fp32": "encoder.onnx"}
FIT_KEY = "hf_psdc_fit"


def require(*modules: str) -> Any:
    try:
        return [import_module(module) for module in modules][0]  # noqa: RUF015 - All of them must import.
    except ImportError as error:
        raise InputError(f"ONNX needs {error.name}: install hf-psdc with its extra `onnx`") from error


class OnnxEncoder:
    """An exported graph as a function from ids and mask to vectors."""

    def __init__(self, path: Path) -> None:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Idle threads would spin against torch's, which work between the batches.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # The runtime's errors share no narrower base.
            raise InputError(f"{path.name} is damaged: run `hf-psdc export` again ({error})") from error
        self.path = path
        self.fit_digest = self._session.get_modelmeta().custom_metadata_map.get(FIT_KEY)

    def __call__(self, ids: Tensor, mask: Tensor) -> Tensor:
        inputs = {"input_ids": ids.cpu().numpy(), "attention_mask": mask.cpu().numpy()}
        return torch.from_numpy(self._session.run(None, inputs)[0]).to(ids.device)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxEncoder, (self.path,)


def attach(model: Any, source: str | os.PathLike[str], backend: str, **hub_options: Any) -> None:
    """Have `model` tag with a graph from its own folder, until it is fitted again."""
    if backend not in GRAPHS:
        raise InputError(f"there is no backend {backend!r}: choose from torch, {', '.join(GRAPHS)}")
    try:
        encoder = OnnxEncoder(Path(cached_file(source, GRAPHS[backend], **hub_options)))
    except OSError:
        raise InputError("it has no ONNX export since it was last saved: run `hf-psdc export` on it") from None
    if encoder.fit_digest != model.fit_digest():
        raise InputError("its ONNX export is from an earlier fit: run `hf-psdc export` again")
    model.use_encoder(encoder)
