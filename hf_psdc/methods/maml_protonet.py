"""MAML-ProtoNet, from Ma et al. 2022, "Decomposed Meta-Learning for Few-Shot Named Entity Recognition".

The system that PSDC builds on: the same detector, and a typer whose prototypes come from the plain sentences, with no
masks and no contrast. Both stages train by first-order MAML, and are tuned on each support set.

Departures: the two encoders train in one run, at one rate, and every piece is tagged. Prototypes carry gradients, and
are built after the last tuning step. The threshold enters the typing loss as a constant logit, and the worst word's
loss has the same weight on the support as on the query.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn

from ..model.configuration import PSDCConfig
from ..model.episodes import pack_episode
from ..model.examples import Episode, Example, InputError, supported_types
from ..model.modeling import PSDCForFewShotNER


class MAMLProtoNetConfig(PSDCConfig):
    """The settings of `PSDCConfig`. The preset "paper" is that of PSDC's paper, so that only the typer differs."""

    model_type = "maml-protonet"

    shared_encoder: bool = False
    tagging_scheme: str = "BIOES"
    dropout: float = 0.1
    similarity: str = "layer_norm"
    rejection_threshold: float | None = 2.5
    max_loss_weight: float = 2.0
    context_view: bool = False
    instance_weight: float = 0.0
    prototype_weight: float = 0.0

    def check(self) -> None:
        super().check()
        if self.context_view or self.instance_weight or self.prototype_weight:
            raise InputError("maml-protonet has no masked views and no contrast: those settings are psdc's")


class MAMLProtoNet(PSDCForFewShotNER):
    config_class = MAMLProtoNetConfig
    can_fit = False
    recipe: ClassVar[dict[str, Any]] = {"inner_steps": 2, "warmup_steps": 0.1}

    def prepare_episode(self, episode: Episode, *, detect_support: bool = True) -> dict[str, Any]:
        types = supported_types(episode)
        support, query = self._passages(episode["support"]), self._passages(episode["query"])
        packed = pack_episode(
            support, query, types, self.splitter, self.config, views=False, detect_support=detect_support
        )
        return {**packed, "class_specific": packed["spans"]}

    def set_support(self, examples: Sequence[Example]) -> None:
        # An entity that is alone in its example has nothing masked around it. Each text is still encoded only once.
        super().set_support([{"text": e["text"], "entities": [entity]} for e in examples for entity in e["entities"]])

    def _only_psdc(*_: Any, **__: Any) -> NoReturn:
        raise InputError("maml-protonet has no starter and no `fit`, which builds masked prototypes. It has `learn`")

    fit = refresh = from_starter = _only_psdc
