"""Settings that a checkpoint stores in `config.json`."""

import copy
from collections.abc import Iterable
from dataclasses import field, fields
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from .examples import InputError

FORMAT_VERSION = 1
_NOT_SETTINGS = ("encoder_config", "format_version", "types", "provenance", "source_types", "fit_state")


def check_names(kind: Any, settings: Iterable[str]) -> None:
    """Refuse settings that are not fields of the dataclass `kind`."""
    if unknown := set(settings) - {own.name for own in fields(kind)}:
        raise InputError(f"{kind.__name__} has no setting {', '.join(sorted(unknown))}")


class FewShotConfig(PreTrainedConfig):
    """What every few-shot method stores.

    Args:
        encoder_config: The configuration of the encoder.
        max_length: Word pieces in one window, special tokens included. Longer texts take several windows.
        tuning_steps: Steps on an episode's support set before its queries are tagged.
        tuning_learning_rate: The learning rate of those steps.
        types: The entity types that the model has been given, sorted.
        provenance: What the model card reports: base model, licence, datasets, training settings and results.
    """

    model_type = "few-shot-tagger"
    sub_configs: ClassVar[dict[str, Any]] = {"encoder_config": AutoConfig}
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    format_version: int = FORMAT_VERSION
    encoder_config: Any = None
    max_length: int = 128
    tuning_steps: int = 0
    tuning_learning_rate: float = 3e-5
    types: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"the model is in format version {self.format_version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade hf-psdc."
            )
        if isinstance(self.encoder_config, dict):
            self.encoder_config = AutoConfig.for_model(**self.encoder_config)
        else:
            # Sharing a live encoder's config would reset its attention backend, and it would then attend to padding.
            self.encoder_config = copy.deepcopy(self.encoder_config)
        super().__post_init__(**kwargs)
        self.check()

    def check(self) -> None:
        """Raise an `InputError` for a setting that cannot be meant."""
        kinds: dict[str, Any] = {own.name: own.type for own in fields(self)}
        for name, value in self.settings().items():
            kind = kinds[name]
            is_simple = kind in (bool, int, float, str, float | None)
            if is_simple and not isinstance(value, kind | int if isinstance(0.0, kind) else kind):
                raise InputError(f"{name} must be of type {getattr(kind, '__name__', kind)}, not {value!r}")
        if self.max_length < 8:
            raise InputError(f"max_length must be at least 8, not {self.max_length}")

    def settings(self) -> dict[str, Any]:
        """The fields that say how the method works, without what it has learned and what transformers adds."""
        others = {*_NOT_SETTINGS, *(stock.name for stock in fields(PreTrainedConfig))}
        return {own.name: getattr(self, own.name) for own in fields(self) if own.name not in others}

    def _check_choice(self, name: str, *choices: str) -> None:
        if getattr(self, name) not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")


class PSDCConfig(FewShotConfig):
    """The settings of a `PSDCForFewShotNER`, beyond those of `FewShotConfig`. Equation numbers are the paper's.

    Args:
        shared_encoder: One encoder for both stages, or one each as in the paper's setting.
        tagging_scheme: The detector's tags, "BIOES" or "BIO".
        detector_heads: Detector heads over one encoder, for source corpora that disagree on what an entity is.
            `fit` starts from the blend of them that suits the examples.
        dropout: Dropout on the encoder's output during training.
        class_specific_view: Use prototypes from sentences in which other types' entities are masked (Eq. 1).
        context_view: Use prototypes from sentences in which every entity is masked (Eq. 2).
        context_pooling: "sentence" averages the unmasked pieces, as in Eq. 2; "mask" averages the entity's own masks.
        similarity: "cosine"; "layer_norm", the inner product of layer-normed vectors over their width; or "dot".
        logit_scale: What similarities are multiplied by to give logits.
        beta: The share of the class-specific view when the views are blended (Eq. 9).
        names_as_examples: Count each type's name as one more mention of it in the prototypes. The paper does not.
        rejection_threshold: A span whose best blended logit is under this has none of the types. None keeps all.
        rejection_margin: When tagging, replace that threshold by one for each type: the cosine that the type's
            examples have with each other, less this margin.
        guidance: When tagging, add this share of a piece's logit over the threshold to the detector's entity tags.
        ridge: When tagging, choose among the types by ridge regression on the mentions, with this penalty, and not
            by the nearest prototype.
        least_fit_steps: The fewest steps that `fit` takes by default. A bare encoder needs more than a trained one.
        detector_weight: The weight of the detector's loss.
        max_loss_weight: The weight, within the detector's loss, of each sentence's worst piece.
        classification_weight: The weight of each view's cross-entropy (Eq. 4).
        instance_weight: The weight of instance contrast (Eq. 6). 0 switches it off.
        prototype_weight: The weight of prototype contrast (Eq. 7). 0 switches it off.
        temperature: Tau in Eq. 6 and 7.
        warmup_masking: The share of sentences that the supervised warm-up sees as one of their masked views.
        source_types: The classes of the supervised warm-up stage, while a trainer runs it.
        fit_state: What `fit` recorded: mentions of each type, steps, seed, and the shape of what it learned.
    """

    model_type = "psdc"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "shared_encoder": False,
            "tagging_scheme": "BIO",
            "dropout": 0.3,
            "context_pooling": "sentence",
            "similarity": "layer_norm",
            "logit_scale": 10.0,
            "beta": 0.5,
            "rejection_threshold": None,
            "max_loss_weight": 2.0,
        }
    }

    tuning_steps: int = 3
    shared_encoder: bool = True
    tagging_scheme: str = "BIOES"
    detector_heads: int = 1
    dropout: float = 0.1
    class_specific_view: bool = True
    context_view: bool = True
    context_pooling: str = "sentence"
    similarity: str = "cosine"
    logit_scale: float = 10.0
    beta: float = 0.9
    names_as_examples: bool = False
    rejection_threshold: float | None = 2.5
    rejection_margin: float | None = None
    guidance: float = 0.0
    ridge: float | None = None
    least_fit_steps: int = 30
    detector_weight: float = 1.0
    max_loss_weight: float = 0.0
    classification_weight: float = 1.0
    instance_weight: float = 0.1
    prototype_weight: float = 0.1
    temperature: float = 0.1
    warmup_masking: float = 0.0
    source_types: list[str] = field(default_factory=list)
    fit_state: dict[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        super().check()
        self._check_choice("tagging_scheme", "BIOES", "BIO")
        self._check_choice("context_pooling", "sentence", "mask")
        self._check_choice("similarity", "cosine", "layer_norm", "dot")
        if not (self.class_specific_view or self.context_view):
            raise InputError("class_specific_view and context_view are both off: prototypes need one of them")
        if not 0 <= self.beta <= 1:
            raise InputError(f"beta must lie in 0..1, not {self.beta}")
        for name in ("temperature", "ridge"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise InputError(f"{name} must be above 0, not {value}")
        if self.similarity != "cosine" and (self.rejection_margin, self.ridge) != (None, None):
            raise InputError("rejection_margin and ridge work on cosines, so they need similarity='cosine'")
        if self.guidance and self.rejection_margin is None and self.rejection_threshold is None:
            raise InputError("guidance needs a rejection_threshold or a rejection_margin")

    @property
    def views(self) -> dict[str, float]:
        """The views in use, each with its share of the blend."""
        if self.class_specific_view and self.context_view:
            return {"class_specific": self.beta, "context": 1 - self.beta}
        return {"class_specific" if self.class_specific_view else "context": 1.0}
