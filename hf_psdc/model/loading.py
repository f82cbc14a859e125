"""Fetching encoders and checkpoints, with failures put in words that a user can act on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from huggingface_hub import ModelCard
from huggingface_hub.errors import OfflineModeIsEnabled
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import cached_file, logging

from .examples import InputError
from .saving import CONFIG, HUB_ID, undo_interrupted_save

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


def from_package(module: str) -> ModuleType:
    """A part of hf-psdc that does not travel inside checkpoints."""
    try:
        return import_module(f"hf_psdc.{module}")
    except ModuleNotFoundError as error:
        raise InputError(
            "starters, ONNX and reading datasets need the hf-psdc package, which is not installed"
        ) from error


@contextmanager
def explained(source: str | os.PathLike[str], subfolder: str = "") -> Iterator[None]:
    """Turn whatever goes wrong while `source` loads into an `InputError` that names it."""
    path = Path(source, subfolder)
    if path.is_file():
        raise InputError(f"{source} is a file. A model is a folder, or the id of a repository on the Hub.")
    if path.is_dir():
        undo_interrupted_save(path)
        if not (path / CONFIG).is_file():
            raise InputError(f"{source} is not a model folder: it has no {CONFIG}")
    elif isinstance(source, os.PathLike) or not HUB_ID.fullmatch(source):
        raise InputError(f"{source}: there is no such folder")
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except (OSError, OfflineModeIsEnabled, SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        if path.is_dir():
            raise InputError(f"{source}: the model folder is damaged or incomplete ({cause})") from error
        raise InputError(
            f"{source} is not a folder here, and could not be fetched from the Hugging Face Hub. Check the name; "
            f"the first use of a model needs a network connection. ({cause})"
        ) from error


@contextmanager
def _without_load_report() -> Iterator[None]:
    # Dropping a language-model head is the point of loading an encoder, not something to report.
    level = logging.get_verbosity()
    logging.set_verbosity(max(level, logging.ERROR))
    try:
        yield
    finally:
        logging.set_verbosity(level)


def load_encoder(source: str | os.PathLike[str], **hub_options: Any) -> tuple[PreTrainedModel, Any, dict[str, Any]]:
    """A pretrained encoder in float32, its tokenizer, and what a model card should say of it."""
    with explained(source, hub_options.get("subfolder", "")), _without_load_report():
        encoder, report = AutoModel.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, **hub_options
        )
        if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
            raise InputError(f"the checkpoint lacks {len(missing)} of the encoder's weights, such as {missing[0]}")
        if encoder.config.is_encoder_decoder or hasattr(encoder.config, "encoder_config"):
            raise InputError(f"this is a {encoder.config.model_type} model, not a text encoder such as BERT")
        tokenizer = AutoTokenizer.from_pretrained(source, **hub_options)
        if len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
            raise InputError("it has no tokenizer files: save the encoder's tokenizer into it too")
    provenance: dict[str, Any] = {} if Path(source).exists() else {"base_model": str(source)}
    with suppress(OSError, ValueError):  # An encoder need not have a card.
        if licence := ModelCard.load(cached_file(source, "README.md", **hub_options)).data.get("license"):
            provenance["license"] = licence
    encoder.config.name_or_path = provenance.get("base_model", "")
    return encoder, tokenizer, provenance


def build_encoder(config: Any) -> PreTrainedModel:
    """An encoder with fresh weights and no pooler, which nothing here reads."""
    encoder = AutoModel.from_config(config)
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder
