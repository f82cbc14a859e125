"""StructShot, from Yang and Katiyar 2020, "Simple and Effective Few-Shot Named Entity Recognition with Structured
Nearest Neighbor Learning".

NNShot, decoded by Viterbi. The transitions are counted on the source data without regard to type, and shared out evenly
among the target types.

Departures: NNShot's. The counts are gathered from the sentences that training sees, and start at one each, so that an
untrained model decodes too.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor

from ..model.base import EpisodeOutput
from ..model.examples import InputError
from .crf import INSIDE, OTHER_INSIDE, OUTSIDE, Moves, collapsed_places
from .nnshot import NNShot, NNShotConfig
from .words import Labelled

# The row of the collapsed table that BIO would give to B counts the first tags of sentences here.
_START = 1


class StructShotConfig(NNShotConfig):
    """`tau` is the power that transition probabilities are raised to. Few-NERD has 0.318 or 0.434 at 5~10-shot."""

    model_type = "structshot"

    tau: float = 0.32

    def check(self) -> None:
        super().check()
        self._check_positive("tau")
        if self.tagging_scheme == "BIO":
            raise InputError(f"{self.model_type} counts its transitions on IO tags, so it cannot take BIO")


class StructShot(NNShot):
    config_class: ClassVar[type[StructShotConfig]] = StructShotConfig

    def build(self) -> None:
        self.counts: Tensor
        self.register_buffer("counts", torch.zeros(3, 5, dtype=torch.long))

    def count_transitions(self, source: Labelled) -> None:
        roles, columns = collapsed_places(len(source.types), "IO", self.device)
        for tags in source.tags("IO").to(self.device).split([len(sentence) for sentence in source.sentences]):
            self.counts[_START, roles[tags[0]]] += 1
            self.counts.index_put_((roles[tags[:-1]], columns[tags[:-1], tags[1:]]), torch.ones_like(tags[1:]), True)

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        if self.training and episode["query"] is not None:
            self.count_transitions(episode["support"])
            self.count_transitions(episode["query"])
        return super().episode_loss(episode)

    def decoding_moves(self, type_count: int) -> Moves:
        roles, columns = collapsed_places(type_count, "IO", self.device)
        # Rows are normalised after the power is taken, which makes it needless before.
        shares = self.counts + 1.0
        shares[[OUTSIDE, _START], INSIDE] /= type_count
        shares[INSIDE, OTHER_INSIDE] /= max(1, type_count - 1)
        start, between = (
            (self.config.tau * part.log()).log_softmax(-1)
            for part in (shares[_START, roles], shares[roles[:, None], columns])
        )
        return Moves(start, between, torch.zeros_like(start))
