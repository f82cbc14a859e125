"""Ordinary taggers: a linear head over the source types for training, and a new one for each support set."""

import random
from collections.abc import Sequence
from dataclasses import field
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..model.base import EpisodeOutput
from ..model.examples import Example, InputError, types_of
from ..model.tuning import tune
from .crf import CollapsedCRF
from .word_tagger import WordTagger, WordTaggerConfig, tagging_loss
from .words import Labelled, Support, Words, tag_count


class HeadTaggerConfig(WordTaggerConfig):
    """The settings of a `HeadTagger`, beyond those of `WordTaggerConfig`.

    Args:
        tuning_head_learning_rate: The learning rate of the new head, while it is tuned on a support set.
        tuning_sentences: The most support sentences in one step of that tuning.
        source_types: The classes of the source head, while a trainer runs.
    """

    tuning_head_learning_rate: float = 1e-2
    tuning_sentences: int = 32
    source_types: list[str] = field(default_factory=list)

    def check(self) -> None:
        super().check()
        self._check_positive("tuning_sentences")


class HeadTagger(WordTagger):
    """Trains on plain sentences. Of that training it keeps only what lies under the head."""

    config_class: ClassVar[type[HeadTaggerConfig]] = HeadTaggerConfig
    source_has_crf: ClassVar[bool] = False

    @property
    def supervised_share(self) -> float:
        return 1.0

    @property
    def vector_size(self) -> int:
        return self.config.encoder_config.hidden_size

    @property
    def uses_head(self) -> bool:
        """False for a subclass that warms up as a tagger, but then scores in its own way."""
        return True

    def build(self) -> None:
        self.head = self._new_head(self.config.types if self.uses_head else [])
        self.set_source_types(self.config.source_types)

    def _new_head(self, types: list[str]) -> nn.Linear | None:
        size = tag_count(len(types), self.config.tagging_scheme)
        return nn.Linear(self.vector_size, size).to(self.device) if types else None

    def set_source_types(self, types: list[str]) -> None:
        self.config.source_types, self.source_head = types, self._new_head(types)
        crf = CollapsedCRF(self.config.tagging_scheme, edges=False).to(self.device)
        self.source_crf = crf if types and self.source_has_crf else None

    def prepare_supervised(self, examples: Sequence[Example], corpus: int = 0) -> dict[str, Any]:
        return {"source": self.labelled(examples, self.config.source_types)}

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        if "source" not in episode:
            return super().episode_loss(episode)
        assert self.source_head is not None
        batch = self.as_support(episode["source"])
        moves = None if self.source_crf is None else self.source_crf(len(batch.types))
        return tagging_loss(self.source_head(batch.vectors), batch.tags, batch.lengths, moves)

    def scores(self, support: Support, query: Words) -> Tensor:
        if self.head is None or support.types != self.config.types:
            raise InputError(f"{self.config.model_type} has no head for these types: call `learn` on the support first")
        return self.head(query.vectors)

    def possible_tags(self, support: Support) -> Tensor:
        return support.has_tag.new_ones(support.tag_count) if self.uses_head else support.has_tag

    def set_support(self, examples: Sequence[Example]) -> None:
        """A head that has just been tuned on these examples stays."""
        if self.uses_head and list(examples) != self.config.support:
            self.head = self._new_head(types_of(examples))
        super().set_support(examples)

    def tune_on(self, support: Sequence[Example], steps: int) -> None:
        if not self.uses_head:
            return super().tune_on(support, steps)
        config, body = self.config, self.tuned_weights()
        self.set_support(support)
        assert self.head is not None
        whole, rng = self.labelled(support, config.types), random.Random(torch.initial_seed())
        count = len(whole.sentences)
        picks = (rng.sample(range(count), min(count, config.tuning_sentences)) for _ in range(steps))
        batches = (
            Labelled([whole.sentences[i] for i in own], [whole.spans[i] for i in own], whole.types) for own in picks
        )
        head: list[Tensor] = list(self.head.parameters())
        groups = [(body, config.tuning_learning_rate), (head, config.tuning_head_learning_rate)]
        return tune(self, groups, ({"support": batch, "query": None} for batch in batches))
