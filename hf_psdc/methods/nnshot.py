"""NNShot, from Yang and Katiyar 2020, "Simple and Effective Few-Shot Named Entity Recognition with Structured Nearest
Neighbor Learning".

An IO tag's logit is minus the squared distance to the nearest support word that has it.

Departures: this is Few-NERD's version, which PSDC's tables quote. It has ProtoBERT's vectors, and trains on episodes.
The original trains an ordinary tagger, and compares its last layer's vectors at unit length.
"""

from typing import Any, ClassVar

from torch import Tensor
from torch.nn.functional import normalize

from .metrics import best_of_each_tag, squared_distances
from .protobert import FEW_NERD_RECIPE, ProtoBERTConfig
from .word_tagger import WordTagger
from .words import Support, Words


class NNShotConfig(ProtoBERTConfig):
    """`normalise` compares vectors at unit length."""

    model_type = "nnshot"

    normalise: bool = False


class NNShot(WordTagger):
    config_class: ClassVar[type[NNShotConfig]] = NNShotConfig
    recipe: ClassVar[dict[str, Any]] = FEW_NERD_RECIPE

    def scores(self, support: Support, query: Words) -> Tensor:
        sides = [normalize(side.vectors) if self.config.normalise else side.vectors for side in (query, support)]
        return best_of_each_tag(-squared_distances(*sides), support)
