"""L-TapNet+CDT, from Hou et al. 2020, "Few-shot Slot Tagging with Collapsed Dependency Transfer and Label-enhanced
Task-adaptive Projection Network".

Each BIO tag has a prototype, and a reference made of its name and a learned vector. Words are scored in the subspace
where the two line up. A CRF with collapsed transitions gives the loss and the decoding.

Departures: the projection is onto the whole null space, and is found by a linear solve. The two sentences of a pair
have the same segment id, as not every encoder has two. All layers of the encoder share one learning rate.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model.examples import InputError
from ..model.fitting import name_as_example
from ..model.pieces import AT_SPACE
from ..model.prototypes import group_means
from ..model.windows import Rows, joined
from .crf import CollapsedCRF, Moves
from .metrics import inner_products, tag_prototypes
from .word_tagger import WordTagger, WordTaggerConfig
from .words import Sentence, Support, Words, to_sentences

HOU_RECIPE = {
    "learning_rate": 1e-5,
    "head_learning_rate": 1e-3,
    "per_device_train_batch_size": 4,
    "warmup_steps": 0.33,
    "max_grad_norm": 5.0,
}


class LTapNetCDTConfig(WordTaggerConfig):
    """The settings of `LTapNetCDT`.

    Args:
        pairwise: Encode each query sentence together with each support sentence. Apart is several times faster.
        name_share: The share of a tag's name in its reference. The rest is a learned vector.
        reference_share: The share of the reference in what words are compared with. The rest is the prototype.
        references: The number of learned vectors, and so the most tags that a support set may have.
    """

    model_type = "l-tapnet-cdt"

    pairwise: bool = True
    name_share: float = 0.5
    reference_share: float = 0.7
    references: int = 81

    def check(self) -> None:
        super().check()
        self._check_positive("references")
        self._check_share("name_share", "reference_share")


def projected_targets(prototypes: Tensor, references: Tensor, reference_share: float) -> Tensor:
    """Each tag's blend of the two, less its part along the errors between references and prototypes."""
    with torch.autocast(prototypes.device.type, enabled=False):
        others = (references.sum(0) - references) / max(1, len(references) - 1)
        errors = functional.normalize(references - others) - functional.normalize(prototypes)
        targets = torch.lerp(prototypes, references, reference_share)
        gram = errors @ errors.T + 1e-5 * torch.eye(len(errors), device=errors.device)
        return targets - torch.linalg.solve(gram, errors @ targets.T).T @ errors


class LTapNetCDT(WordTagger):
    config_class = LTapNetCDTConfig
    recipe: ClassVar[dict[str, Any]] = HOU_RECIPE

    def build(self) -> None:
        size = (self.config.references, self.config.encoder_config.hidden_size)
        self.references = nn.Parameter(nn.init.xavier_normal_(torch.empty(size)))
        self.scale = nn.Parameter(torch.tensor([0.01]))
        self.crf = CollapsedCRF(self.config.tagging_scheme, edges=True)

    @property
    def window_width(self) -> int:
        """A pair of sentences has to fit in the encoder."""
        positions = getattr(self.config.encoder_config, "max_position_embeddings", None)
        if not (self.config.pairwise and positions):
            return super().window_width
        specials = len(self.splitter.prefix) + 2 * len(self.splitter.suffix)
        return min(super().window_width, (positions - 2 - specials) // 2)

    def moves(self, type_count: int) -> Moves:
        return self.crf(type_count)

    def scores(self, support: Support, query: Words) -> Tensor:
        references, present, rows = self._references(support), support.has_tag, []
        sides = self._pairs(support, query) if self.config.pairwise else [(query.vectors, tag_prototypes(support))]
        for words, prototypes in sides:
            targets = torch.zeros_like(references)
            targets[present] = projected_targets(prototypes[present], references[present], self.config.reference_share)
            rows.append(inner_products(words, targets))
        return 2 * self.scale * torch.cat(rows)

    def _references(self, support: Support) -> Tensor:
        count, pool = support.tag_count, len(self.references)
        if count > pool:
            raise InputError(f"the support has {count} tags, and the model has {pool} references. Give it fewer types")
        roles = ["begin ", "inner "] if self.config.tagging_scheme == "BIO" else [""]
        texts = ["ordinary", *(role + name_as_example(name)["text"] for name in support.types for role in roles)]
        names = [self._first_sentence(text) for text in texts]
        vectors = torch.stack([words.mean(0) for words in self.embed(names).split([len(name) for name in names])])
        drawn = torch.randperm(pool) if self.training else torch.arange(pool)
        return torch.lerp(self.references[drawn[:count]], vectors, self.config.name_share)

    def _first_sentence(self, name: str) -> Sentence:
        return next(to_sentences(name.strip() or "entity", self.splitter, self.window_width, AT_SPACE))

    def _pairs(self, support: Support, query: Words) -> Iterator[tuple[Tensor, Tensor]]:
        """For each query sentence, its words as a mean over its pairs, and the prototypes from those pairs."""
        separator = self.splitter.suffix
        for sentence in query.sentences:
            rows, own, theirs = Rows(self.splitter), [], []
            for other in support.sentences:
                first = rows.add(np.concatenate([sentence.ids, separator, other.ids]))
                own.append(first + sentence.bounds[:-1])
                theirs.append(first + len(sentence.ids) + len(separator) + other.bounds[:-1])
            hidden = self.encode(self.piece_encoder(), *rows.pack())
            hidden = functional.dropout(hidden, self.config.dropout, self.training)
            words, shown = (hidden.index_select(0, joined(places).to(hidden.device)) for places in (own, theirs))
            yield words.unflatten(0, (len(own), -1)).mean(0), group_means(shown, support.tags, support.tag_count)
