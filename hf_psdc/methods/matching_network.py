"""The Matching Network of Vinyals et al. 2016, "Matching Networks for One Shot Learning", as Hou et al. 2020 use it.

A BIO tag's logit is the sum of the query word's inner products with the support words that have the tag, over their
number.

Departures: Hou et al. publish no settings for it, so it has L-TapNet's schedule, and a learned scale. Dividing by the
number is an option in their code, and the default here. Sentences are encoded apart.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from .l_tapnet_cdt import HOU_RECIPE
from .metrics import inner_products, tag_prototypes
from .word_tagger import WordTagger, WordTaggerConfig
from .words import Support, Words


class MatchingNetworkConfig(WordTaggerConfig):
    """The settings of `MatchingNetwork`.

    Args:
        divide_by_count: Take the mean in place of the sum, so that frequent tags gain nothing.
        initial_scale: The first value of the learned factor on the logits.
    """

    model_type = "matching-network"

    divide_by_count: bool = True
    initial_scale: float = 0.2


class MatchingNetwork(WordTagger):
    config_class = MatchingNetworkConfig
    recipe: ClassVar[dict[str, Any]] = HOU_RECIPE

    def build(self) -> None:
        self.scale = nn.Parameter(torch.tensor([float(self.config.initial_scale)]))

    def scores(self, support: Support, query: Words) -> Tensor:
        counts = 1 if self.config.divide_by_count else torch.bincount(support.tags, minlength=support.tag_count)
        return self.scale * counts * inner_products(query.vectors, tag_prototypes(support))
