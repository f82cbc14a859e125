"""Few-shot methods by name."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..model.examples import InputError

if TYPE_CHECKING:
    from ..model.base import FewShotTagger

# Each name is also the `model_type` of the method's config.
METHODS = {"psdc": "hf_psdc.model.modeling:PSDCForFewShotNER"}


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

    is_starter = source in starter_names()
    stored = {"model_type": "psdc"} if is_starter else stored_config(source)
    if not is_starter and "encoder_config" not in stored:
        return method_class(method or "psdc").from_encoder(source, **settings)
    settings.pop("seed", None)
    if settings.pop("preset", None):
        raise InputError(f"{source} is trained, and has its settings; a preset applies to a bare encoder")
    kind: Any = method_class(method or stored["model_type"])
    if is_starter and not hasattr(kind, "from_starter"):
        raise InputError(f"the starter {source!r} is a PSDC model; give {method} a checkpoint or a bare encoder")
    check_names(kind.config_class, settings.keys() - {"backend", *HUB_OPTIONS})
    if fixed := settings.keys() & {"shared_encoder", "tagging_scheme", "detector_heads"}:
        raise InputError(f"{source} is trained, so its {min(fixed)} cannot change")
    return (kind.from_starter if is_starter else kind.from_pretrained)(source, **settings)
