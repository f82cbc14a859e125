"""ProtoNER, from Fritzler et al. 2019, "Few-shot classification in Named Entity Recognition Task".

A BiLSTM reads frozen embeddings and spellings. B and I have prototypes, and O has one learned logit. The paper trains a
model for each target type (see `TargetTask`), in seven variants, which are the presets. The defaults are WarmProto-CRF,
and take any number of types, which the paper leaves as future work.

Departures: a few layers of a frozen Hugging Face encoder, averaged over a word's pieces, stand in for ELMo and GloVe.
The L2 penalty falls on the mix of those layers alone, and the warm start is the tagger, both as in the authors' code.
All types share the CRF's transitions, so that they carry over to a new one. The distances have no learned scale for
each tag, which that code has: the projection before them can learn one for all.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..model.base import EpisodeOutput
from ..model.caching import RowCache
from ..model.prototypes import as_bags, pool
from ..model.windows import Encode
from .crf import CollapsedCRF, Moves
from .head_tagger import HeadTagger, HeadTaggerConfig
from .metrics import squared_distances, tag_prototypes
from .recurrent import RecurrentEncoder
from .words import Sentence, Support, Words

_TAGGER = {"classifier": "linear", "crf": True, "tuning_steps": 600}


class ProtoNERConfig(HeadTaggerConfig):
    """The settings of `ProtoNER`.

    Args:
        classifier: "prototypes", or "linear" for the paper's baseline, which learns its types by tuning on the support.
        crf: Use a CRF for the loss and for decoding.
        warm_up: The share of training that trains an ordinary tagger on the source data first. For the linear
            classifier that is all of it, unless this is 0.
        target_probability: In training for one target type, the chance that a step is on that type: the paper's p.
        layers: The number of the encoder's layers to mix, evenly spaced from its last down to its embeddings.
        character_lstm_size: The width of each direction of the character LSTM.
        lstm_size: The width of each direction of the BiLSTM.
        lstm_layers: The depth of the BiLSTM.
        prototype_size: The dimensions of the space in which words meet prototypes.
        outside_logit: The first value of O's logit.
        mix_penalty: The weight of the L2 penalty.
        cache_megabytes: The memory in which the frozen encoder's output is kept.
    """

    model_type = "protoner"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "base": {**_TAGGER, "warm_up": 0.0},
        "baseproto": {"crf": False, "warm_up": 0.0, "target_probability": 1.0},
        "protonet": {"crf": False, "warm_up": 0.0},
        "warmbase": _TAGGER,
        "warmproto": {"crf": False},
        "warmproto-crf": {},
        "warmprotozero": {"crf": False, "target_probability": 0.0},
    }

    classifier: str = "prototypes"
    crf: bool = True
    warm_up: float = 0.5
    target_probability: float = 0.5
    layers: int = 3
    dropout: float = 0.5
    character_lstm_size: int = 64
    lstm_size: int = 200
    lstm_layers: int = 2
    prototype_size: int = 64
    outside_logit: float = -4.0
    mix_penalty: float = 0.1
    cache_megabytes: int = 2048
    tuning_learning_rate: float = 3e-3
    tuning_head_learning_rate: float = 3e-3
    tuning_sentences: int = 10

    def check(self) -> None:
        super().check()
        self._check_choice("classifier", "prototypes", "linear")
        self._check_share("warm_up", "target_probability")
        self._check_positive("character_lstm_size", "lstm_size", "lstm_layers", "prototype_size", "cache_megabytes")


class ProtoNER(HeadTagger):
    config_class = ProtoNERConfig
    source_has_crf = True
    recipe: ClassVar[dict[str, Any]] = {
        "learning_rate": 3e-3,
        "weight_decay": 0.0,
        "max_grad_norm": 5.0,
        "per_device_train_batch_size": 1,
        "supervised_sentences": 32,
    }

    @property
    def trains(self) -> bool:
        return not self.uses_head or self.config.warm_up > 0

    @property
    def trains_encoder(self) -> bool:
        return False

    @property
    def supervised_share(self) -> float:
        return 1.0 if self.uses_head else self.config.warm_up

    @property
    def uses_head(self) -> bool:
        return self.config.classifier == "linear"

    @property
    def vector_size(self) -> int:
        return 2 * self.config.lstm_size

    def build(self) -> None:
        config = self.config
        self.recurrent = RecurrentEncoder(config)
        self.crf = CollapsedCRF(config.tagging_scheme, edges=False) if config.crf else None
        if not self.uses_head:
            self.projection = nn.Linear(self.vector_size, config.prototype_size, bias=False)  # A bias would cancel.
            # Trainers spare whatever is called a bias from weight decay.
            self.outside_bias = nn.Parameter(torch.tensor([float(config.outside_logit)]))
        self._frozen = RowCache(config.cache_megabytes)
        super().build()

    def forget_vectors(self) -> None:
        super().forget_vectors()
        self._frozen = RowCache(self.config.cache_megabytes)

    def tuned_weights(self) -> list[Tensor]:
        return [weight for name, weight in self.named_parameters() if not name.startswith("encoder.")]

    def piece_encoder(self) -> Encode:
        def encode(ids: Tensor, mask: Tensor) -> Tensor:
            states = self.encoder.eval()(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
            chosen = np.linspace(len(states) - 1, 0, self.config.layers).round().astype(int)
            return torch.cat([states[layer] for layer in chosen], -1)

        return self._frozen.around(encode)

    def embed(self, sentences: Sequence[Sentence]) -> Tensor:
        hidden, firsts = self.read_pieces(sentences)
        bags = [
            np.arange(first + start, first + stop)
            for first, sentence in zip(firsts, sentences, strict=True)
            for start, stop in zip(sentence.bounds[:-1], sentence.bounds[1:], strict=True)
        ]
        layers = pool(hidden, as_bags(bags), len(bags)).unflatten(1, (self.config.layers, -1))
        words = [word for sentence in sentences for word in sentence.words]
        with torch.autocast(layers.device.type, enabled=False):
            return self.recurrent(layers, words, [len(sentence) for sentence in sentences])

    def scores(self, support: Support, query: Words) -> Tensor:
        if self.uses_head:
            return super().scores(support, query)
        distances = squared_distances(self.projection(query.vectors), self.projection(tag_prototypes(support)[1:]))
        return torch.cat([self.outside_bias.expand(len(distances), 1), -distances], 1)

    def possible_tags(self, support: Support) -> Tensor:
        """O needs no support."""
        return torch.cat([support.has_tag.new_ones(1), super().possible_tags(support)[1:]])

    def moves(self, type_count: int) -> Moves | None:
        return None if self.crf is None else self.crf(type_count)

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        output, penalty = super().episode_loss(episode), self.recurrent.mix.square().sum()
        loss = output["loss"] + self.config.mix_penalty * penalty
        return EpisodeOutput(loss=loss, parts={**output["parts"], "mix": penalty}, logits=output.logits)
