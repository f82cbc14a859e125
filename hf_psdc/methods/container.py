"""CONTaiNER, from Das et al. 2022, "CONTaiNER: Few-Shot Named Entity Recognition via Contrastive Learning".

Each word becomes a Gaussian, and training draws those of one IO tag together. The same loss tunes the model on a
support set until it rises. Tagging drops the Gaussians, and is StructShot on the encoder's vectors at unit length.

Departures: `tuning_steps` caps the tuning, which the authors leave open. Transitions are counted as in our StructShot.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model.base import EpisodeOutput
from ..model.examples import Example, types_of
from ..model.tuning import tune
from .metrics import BARRED, inner_products, squared_distances
from .structshot import StructShot, StructShotConfig


class CONTaiNERConfig(StructShotConfig):
    """The settings of `CONTaiNER`.

    Args:
        gaussian_size: The dimensions of each Gaussian.
        tuning_distance: On a support set, "kl" as in training, or "euclidean" between the means at unit length.
    """

    model_type = "container"

    layers: int = 1
    dropout: float = 0.1
    normalise: bool = True
    tau: float = 0.01
    tuning_steps: int = 10
    tuning_learning_rate: float = 5e-5
    gaussian_size: int = 128
    tuning_distance: str = "kl"

    def check(self) -> None:
        super().check()
        self._check_positive("gaussian_size")
        self._check_choice("tuning_distance", "kl", "euclidean")


def divergences(means: Tensor, variances: Tensor) -> Tensor:
    """For each pair of diagonal Gaussians, the mean of their two KL divergences. The log terms cancel."""
    spread = inner_products(variances + means**2, 1 / variances) - 2 * inner_products(means, means / variances)
    one_way = (spread + (means**2 / variances).sum(1) - means.shape[1]) / 2
    return (one_way + one_way.T) / 2


def contrastive_loss(distances: Tensor, tags: Tensor) -> Tensor:
    """In bits, over the words that share their tag with another."""
    itself = torch.eye(len(tags), dtype=torch.bool, device=tags.device)
    positive = (tags[:, None] == tags) & ~itself
    anchors = positive.any(1)
    closeness, positive = (-distances).masked_fill(itself, BARRED)[anchors], positive[anchors]
    alike = closeness.masked_fill(~positive, BARRED).logsumexp(1) - positive.sum(1).log()
    return (closeness.logsumexp(1) - alike).sum() / max(1, len(alike)) / math.log(2)


class CONTaiNER(StructShot):
    config_class = CONTaiNERConfig
    recipe: ClassVar[dict[str, Any]] = {
        "learning_rate": 5e-5,
        "weight_decay": 0.0,
        "per_device_train_batch_size": 1,
        "supervised_sentences": 32,
    }

    @property
    def supervised_share(self) -> float:
        return 1.0

    def build(self) -> None:
        super().build()
        self.gaussians = nn.Linear(self.config.encoder_config.hidden_size, 2 * self.config.gaussian_size)

    def set_source_types(self, types: list[str]) -> None:
        """Contrast needs no layer for the source types."""

    def prepare_supervised(self, examples: Sequence[Example], corpus: int = 0) -> dict[str, Any]:
        return {"support": self.labelled(examples, types_of(examples)), "query": None, "is_source": True}

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        if episode.get("is_source"):
            self.count_transitions(episode["support"])
        sides = [self.as_support(episode[name]) for name in ("support", "query") if episode[name] is not None]
        means, spreads = self.gaussians(torch.cat([side.vectors for side in sides]).relu()).float().chunk(2, 1)
        if episode.get("is_source") or self.config.tuning_distance == "kl":
            distances = divergences(means, functional.elu(spreads) + 1 + 1e-6)
        else:
            distances = squared_distances(functional.normalize(means), functional.normalize(means))
        loss = contrastive_loss(distances, torch.cat([side.tags for side in sides]))
        return EpisodeOutput(loss=loss, parts={"contrast": loss})

    def tune_on(self, support: Sequence[Example], steps: int) -> None:
        episode = {"support": self.labelled(support, types_of(support)), "query": None}
        tune(self, [(self.tuned_weights(), self.config.tuning_learning_rate)], [episode] * steps, stop_on_rise=True)
