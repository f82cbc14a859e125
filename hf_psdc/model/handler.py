"""The entry point that Hugging Face Inference Endpoints looks for in a model's folder."""

from typing import Any

import torch
import transformers


class EndpointHandler:
    def __init__(self, path: str = ".") -> None:
        dtype = torch.float16 if torch.cuda.is_available() else torch.float32
        self.pipeline = transformers.pipeline("few-shot-ner", model=path, dtype=dtype, trust_remote_code=True)

    def __call__(self, request: dict[str, Any]) -> list[Any]:
        """Tag `{"inputs": a text or a list of them, "parameters": {"threshold": ...}}`."""
        return self.pipeline(request["inputs"], **request.get("parameters") or {})
