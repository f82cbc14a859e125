"""SimBERT, a baseline in Hou et al. 2020, "Few-shot Slot Tagging with Collapsed Dependency Transfer and
Label-enhanced Task-adaptive Projection Network".

Nothing is trained. A query word takes the BIO tag of the support word that is closest to it by cosine.

Departures: the layer and the pooling are not published. We take the last layer, and each word's first piece.
"""

from torch import Tensor
from torch.nn.functional import normalize

from .metrics import best_of_each_tag, inner_products
from .word_tagger import WordTagger, WordTaggerConfig
from .words import Support, Words


class SimBERTConfig(WordTaggerConfig):
    model_type = "simbert"


class SimBERT(WordTagger):
    config_class = SimBERTConfig

    @property
    def trains(self) -> bool:
        return False

    def scores(self, support: Support, query: Words) -> Tensor:
        return best_of_each_tag(inner_products(normalize(query.vectors), normalize(support.vectors)), support)
