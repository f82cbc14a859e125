"""Few-shot methods by name."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..model.examples import InputError

if TYPE_CHECKING:
    from ..model.base import FewShotTagger

# Each name is also the `model_type` of the method's config.
METHODS = {
    "psdc": "hf_psdc.model.modeling:PSDCForFewShotNER",
    "maml-protonet": "hf_psdc.methods.maml_protonet:MAMLProtoNet",
    "protobert": "hf_psdc.methods.protobert:ProtoBERT",
    "nnshot": "hf_psdc.methods.nnshot:NNShot",
    "structshot": "hf_psdc.methods.structshot:StructShot",
    "container": "hf_psdc.methods.container:CONTaiNER",
    "esd": "hf_psdc.methods.esd:ESD",
    "l-tapnet-cdt": "hf_psdc.methods.l_tapnet_cdt:LTapNetCDT",
    "matching-network": "hf_psdc.methods.matching_network:MatchingNetwork",
    "transferbert": "hf_psdc.methods.transferbert:TransferBERT",
    "simbert": "hf_psdc.methods.simbert:SimBERT",
    "protoner": "hf_psdc.methods.protoner:ProtoNER",
}
# Settings that decide which weights a model has, or what they mean.
_FIXED_BY_TRAINING = {"shared_encoder", "tagging_scheme", "detector_heads", "classifier", "crf"}


def method_class(name: str) -> "type[FewShotTagger]":
    """The class behind one of `METHODS`, or behind `package.module:Class`."""
    from ..model.base import FewShotTagger

    module, colon, attribute = METHODS.get(name.lower(), name).partition(":")
    if not colon:
        raise InputError(f"there is no method {name!r}: choose from {', '.join(METHODS)}, or give module:Class")
    # Console scripts, unlike `python -m`, do not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(f"the method {name} cannot be imported: {error}") from error
    if not (isinstance(found, type) and issubclass(found, FewShotTagger)):
        raise InputError(f"{name} is not a subclass of FewShotTagger")
    return found


def stored_config(source: str | os.PathLike[str]) -> dict[str, Any]:
    """The contents of `config.json` in a folder or Hub repository."""
    from transformers import PreTrainedConfig

    from ..model.loading import explained

    with explained(source):
        return PreTrainedConfig.get_config_dict(source)[0]


def parse_settings(text: str) -> dict[str, Any]:
    """Fields of a config, as they are given on a command line."""
    try:
        settings = json.loads(text)
    except ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise InputError(f'the settings must be a JSON object, such as {{"max_length": 64}}, not {text}')
    return settings


def find_method(source: str | os.PathLike[str], method: str | None = None) -> "type[FewShotTagger]":
    """The class that `load_method` would build."""
    from ..model.base import FewShotTagger
    from ..model.starter import starter_names

    if method is not None:
        return method_class(method)
    stored = {} if source in starter_names() else stored_config(source)
    name = stored.get("model_type") if "encoder_config" in stored else "psdc"
    # A subclass may share its parent's config, so the class's name counts too.
    saved_by = (stored.get("architectures") or []) if "encoder_config" in stored else []
    # A checkpoint never causes an import from outside, which would let it run code: its class must be here already.
    kinds = [method_class(name) if name in METHODS else FewShotTagger]
    for kind in kinds:
        if kind.config_class.model_type == name and saved_by in ([], [kind.__name__]):
            return kind
        kinds += kind.__subclasses__()
    raise InputError(
        f"{source} is a {', '.join(map(str, saved_by)) or name} model, which is no part of hf-psdc. Import its class "
        "first, or give the method as package.module:Class"
    )


def load_method(source: str | os.PathLike[str], method: str | None = None, **settings: Any) -> Any:
    """A model from a starter, a checkpoint or a bare encoder.

    Args:
        source: A starter's name, a folder or a Hub id.
        method: A name in `METHODS`, or `package.module:Class`. By default the checkpoint's own, or PSDC on an encoder.
        **settings: Fields of the method's config; for a bare encoder, also `preset` and `seed`.
    """
    from ..model.configuration import check_names
    from ..model.loading import HUB_OPTIONS
    from ..model.starter import starter_names

    kind: Any = find_method(source, method)
    is_starter = source in starter_names()
    if not is_starter and "encoder_config" not in stored_config(source):
        return kind.from_encoder(source, **settings)
    settings.pop("seed", None)
    if settings.pop("preset", None):
        raise InputError(f"{source} is trained, and has its settings; a preset applies to a bare encoder")
    if is_starter and not hasattr(kind, "from_starter"):
        raise InputError(f"the starter {source!r} is a PSDC model; give {method} a checkpoint or a bare encoder")
    check_names(kind.config_class, settings.keys() - {"backend", *HUB_OPTIONS})
    if fixed := settings.keys() & _FIXED_BY_TRAINING:
        raise InputError(f"{source} is trained, so its {min(fixed)} cannot change")
    return (kind.from_starter if is_starter else kind.from_pretrained)(source, **settings)
