"""`fit`: tune a detector head and a low-rank change to the encoder on a few examples, then build the prototypes."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR
from tqdm.auto import tqdm

from .adapter import Adapter, linear_layers
from .base import reader
from .decoding import OUTSIDE, TAG_COUNTS
from .episodes import pack_episode
from .examples import Example
from .losses import mean_cross_entropy
from .masking import Mention, Passage, owned_mentions, view_of
from .matching import closeness, find_separators, likeness
from .probing import start_detector
from .prototypes import as_bags, build_prototypes, pool, type_logits, with_rejection
from .windows import Encode, Rows

# Prototypes barely move beyond this many mentions of a type, and each costs up to two more passes of the encoder.
MENTIONS_PER_PROTOTYPE = 48


@dataclass(frozen=True)
class FitSettings:
    """How `fit` tunes. The defaults were chosen on development data, and serve every domain."""

    rank: int = 8
    learning_rate: float = 1e-3
    head_learning_rate: float = 1e-3
    batch_pieces: int = 128
    typing_weight: float = 0.3
    probe_penalty: float = 0.2


class Fitted(nn.Module):
    """All that `fit` learns, apart from the base weights."""

    def __init__(self, config: Any, encoders: Sequence[nn.Module], type_count: int, rank: int) -> None:
        super().__init__()
        width = config.encoder_config.hidden_size
        self.detector = nn.Linear(width, TAG_COUNTS[config.tagging_scheme])
        self.adapters: Any = nn.ModuleList(Adapter(linear_layers(encoder), rank) for encoder in encoders)
        self.prototypes: Tensor = nn.Buffer(torch.zeros(len(config.views), type_count, width))
        self.separators: Tensor = nn.Buffer(torch.zeros_like(self.prototypes))
        self.likeness: Tensor = nn.Buffer(torch.zeros(type_count))


class LastTuning(NamedTuple):
    """What every `refresh` starts from. Tuning draws the labelled mentions together, so their likeness is kept too."""

    encoder: Encode
    detector: nn.Linear
    likeness: dict[str, float]


def side_by_side(encoders: Sequence[nn.Module]) -> Encode:
    """One function over the detector's encoder and the typer's, whose vectors it joins. They may be one encoder."""
    readers = [reader(encoder) for encoder in encoders]
    return readers[0] if len(readers) == 1 else lambda ids, mask: torch.cat([read(ids, mask) for read in readers], -1)


def default_steps(passages: Sequence[Passage], settings: FitSettings, least: int) -> int:
    """Five passes over a few examples, where more would only learn them by heart, and down to two over many."""
    batches = sum(len(passage.ids) for passage in passages) / settings.batch_pieces
    return max(least, round(min(2000, 5 * batches, max(15 * batches**0.5, 2 * batches))))


def name_as_example(name: str) -> Example:
    """A type's name as a text that is one mention of it: "job_title" and "JobTitle" give "job title"."""
    text = re.sub(r"[-_/]|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return {"text": text, "entities": [{"start": 0, "end": len(text), "label": name}]}


def sample_mentions(passages: Sequence[Passage]) -> list[tuple[int, Mention]]:
    """The mentions that prototypes are built from: the first of each type, up to a limit."""
    seen: Counter[str] = Counter()
    chosen = []
    for index, mention in owned_mentions(passages):
        seen[mention.label] += 1
        if seen[mention.label] <= MENTIONS_PER_PROTOTYPE:
            chosen.append((index, mention))
    return chosen


@torch.no_grad()
def view_vectors(
    model: Any, encoder: Encode, passages: Sequence[Passage], mentions: list[tuple[int, Mention]]
) -> Tensor:
    """Views by mentions by width."""
    config, vectors = model.config, []
    for first in range(0, len(mentions), 256):
        rows, bags = Rows(model.splitter), []
        for view in config.views:
            for index, mention in mentions[first : first + 256]:
                ids, positions = view_of(passages[index], mention, view, model.splitter.mask_id, config.context_pooling)
                bags.append(rows.add(ids) + positions)
        pooled = pool(model.encode(encoder, *rows.pack()), as_bags(bags), len(bags))
        vectors.append(pooled.unflatten(0, (len(config.views), -1)))
    return torch.cat(vectors, 1)


def set_prototypes(model: Any, fitted: Fitted, encoder: Encode, passages: list[Passage], types: list[str]) -> Tensor:
    """Give `fitted` its prototypes and separators. Returns each type's likeness in the first view."""
    config = model.config
    names = model._passages(map(name_as_example, types)) if config.names_as_examples else []
    mentions = sample_mentions(names + passages)
    labels = torch.tensor([types.index(mention.label) for _, mention in mentions], device=model.device)
    vectors = view_vectors(model, encoder, names + passages, mentions)[..., -fitted.prototypes.shape[-1] :]
    for number, view in enumerate(vectors):
        fitted.prototypes[number] = build_prototypes(view, labels, len(types), config)
        if config.ridge is not None:
            fitted.separators[number] = find_separators(view.cpu(), labels.cpu(), len(types), config.ridge)
    named = len(owned_mentions(names))
    return likeness(vectors[0, named:], labels[named:], len(types))


def _batches(passages: Sequence[Passage], pieces: int, rng: random.Random) -> Iterator[list[Passage]]:
    """Endless shuffled batches of about `pieces` pieces, none larger than the passages themselves."""
    batch: list[Passage] = []
    while True:
        for passage in rng.sample(passages, len(passages)):
            batch.append(passage)
            if sum(len(member.ids) for member in batch) >= pieces or len(batch) == len(passages):
                yield batch
                batch = []


class _Reading(NamedTuple):
    """A batch as the encoder sees it: a vector and a tag for each piece, a vector and a type for each mention."""

    pieces: Tensor
    tags: Tensor
    spans: Tensor
    labels: Tensor


class Tuner:
    """Tunes `fitted` on plain sentences. Learned class vectors stand in for prototypes, which need masked views."""

    def __init__(self, model: Any, fitted: Fitted, types: list[str], settings: FitSettings) -> None:
        self.model, self.fitted, self.types, self.settings = model, fitted, types, settings
        self.classes = torch.empty(0)

    def start(self, passages: Sequence[Passage], encode: Encode, head: nn.Linear) -> None:
        """Set the class vectors, the types' likeness and the detector's head from one pass of `encode`."""
        chosen = sorted({index for index, _ in sample_mentions(passages)} | set(range(min(32, len(passages)))))
        with torch.no_grad():
            pieces, tags, spans, labels = self._read([passages[index] for index in chosen], encode, head)
        self.classes = build_prototypes(spans, labels, len(self.types), self.model.config).requires_grad_()
        self.fitted.likeness.copy_(likeness(spans, labels, len(self.types)))
        start_detector(self.fitted.detector, head, pieces[:, : head.in_features], tags, self.settings.probe_penalty)

    def tune(self, passages: Sequence[Passage], steps: int, rng: random.Random, progress: bool) -> None:
        model, settings = self.model, self.settings
        groups = [
            {"params": list(self.fitted.adapters.parameters()), "lr": settings.learning_rate},
            {"params": [*self.fitted.detector.parameters(), self.classes], "lr": settings.head_learning_rate},
        ]
        optimizer = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
        warm = max(1, steps // 10)
        schedule = LambdaLR(optimizer, lambda step: min((step + 1) / warm, 1.1 - step / steps))
        scaler = torch.amp.GradScaler(model.device.type, init_scale=256.0, enabled=model.dtype == torch.float16)
        pairs = zip(self.fitted.adapters, model.encoders, strict=True)
        encode = side_by_side([adapter.attached(base).train() for adapter, base in pairs])
        stream = islice(_batches(passages, settings.batch_pieces, rng), steps)
        for batch in tqdm(stream, "Fitting", steps, unit="step", disable=None if progress else True, leave=False):
            scaler.scale(self._loss(batch, encode)).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_([*self.fitted.parameters(), self.classes], 1.0)
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            optimizer.zero_grad()

    def _loss(self, batch: Sequence[Passage], encode: Encode) -> Tensor:
        config = self.model.config
        pieces, tags, spans, labels = self._read(batch, encode, self.fitted.detector)
        classes, width = functional.normalize(self.classes, dim=-1), self.fitted.detector.in_features
        logits = with_rejection(type_logits(spans, classes, config), config.rejection_threshold)
        typing = mean_cross_entropy(logits, labels)
        if config.guidance:
            # Left alone, ordinary words drift toward the types too, and would then guide the detector astray.
            outside = closeness(pieces[tags == OUTSIDE, -width:], classes, self.fitted.likeness, config)
            typing = typing + functional.softplus(outside).sum() / max(1, len(outside))
        return mean_cross_entropy(self.fitted.detector(pieces[:, :width]), tags) + self.settings.typing_weight * typing

    def _read(self, batch: Sequence[Passage], encode: Encode, head: nn.Linear) -> _Reading:
        model, width = self.model, self.fitted.detector.in_features
        episode = model._on_device(pack_episode(batch, [], self.types, model.splitter, model.config, views=False))
        hidden = model.encode(encode, episode["input_ids"], episode["lengths"])
        labels, tags, (places, owners) = episode["span_types"], episode["tags"], episode["tag_places"]
        spans = pool(hidden[:, -width:], episode["spans"], len(labels))
        pieces = hidden.index_select(0, places)
        if any(passage.types is not None for passage in batch):
            started = len(self.classes) > 0
            classes = self.classes if started else build_prototypes(spans, labels, len(self.types), model.config)
            known = (tags != OUTSIDE) | ~self._may_be_unlabelled(batch, pieces, owners, classes, head)
            pieces, tags = pieces[known], tags[known]
        return _Reading(pieces, tags, spans, labels)

    @torch.no_grad()
    def _may_be_unlabelled(
        self, batch: Sequence[Passage], pieces: Tensor, owners: Tensor, classes: Tensor, head: nn.Linear
    ) -> Tensor:
        """The pieces that look like an entity of a type that nobody looked for in their text."""
        width, tag_count = self.fitted.detector.in_features, self.fitted.detector.out_features
        skipped = [[p.types is not None and name not in p.types for name in self.types] for p in batch]
        nearest = (pieces[:, -width:] @ functional.normalize(classes, dim=-1).T).argmax(1)
        chances = head(pieces[:, :width].to(head.weight.dtype)).unflatten(1, (-1, tag_count)).softmax(-1)
        return torch.tensor(skipped, device=pieces.device)[owners, nearest] & (chances[..., OUTSIDE].amin(1) < 0.9)
