"""ProtoBERT, from Ding et al. 2021, "Few-NERD: A Few-shot Named Entity Recognition Dataset".

Each IO tag, O too, has the mean of its support words as its prototype. A logit is minus the squared distance to it.

Departures: none in the model. The row of this name in Hou et al. 2020 has BIO prototypes: set `tagging_scheme`.
"""

from typing import Any, ClassVar

from torch import Tensor

from .metrics import squared_distances, tag_prototypes
from .word_tagger import WordTagger, WordTaggerConfig
from .words import Support, Words

FEW_NERD_RECIPE = {"learning_rate": 1e-4, "per_device_train_batch_size": 8, "warmup_steps": 0.1}


class ProtoBERTConfig(WordTaggerConfig):
    model_type = "protobert"

    tagging_scheme: str = "IO"
    layers: int = 4
    dropout: float = 0.5


class ProtoBERT(WordTagger):
    config_class = ProtoBERTConfig
    recipe: ClassVar[dict[str, Any]] = FEW_NERD_RECIPE

    def scores(self, support: Support, query: Words) -> Tensor:
        return -squared_distances(query.vectors, tag_prototypes(support))
