"""`fit`: tune a detector head and a low-rank change to the encoder on a few examples, then build the prototypes."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm.auto import tqdm

from .adapter import Adapter, linear_layers
from .base import reader
from .decoding import TAG_COUNTS, span_tags
from .episodes import pack_episode
from .losses import mean_cross_entropy
from .masking import IGNORED, Mention, Passage, owned_mentions, view_of
from .prototypes import as_bags, build_prototypes, pool, type_logits
from .windows import Encode, Rows

# Prototypes barely move beyond this many mentions of a type, and each costs up to two more passes of the encoder.
_MENTIONS_PER_PROTOTYPE = 48


@dataclass(frozen=True)
class FitSettings:
    """How `fit` tunes. The defaults were chosen on development data, and serve every domain."""

    rank: int = 8
    learning_rate: float = 1e-3
    head_learning_rate: float = 1e-3
    batch_pieces: int = 128
    typing_weight: float = 0.3
    swap_rate: float = 0.0
    probe_penalty: float = 1.0


class Fitted(nn.Module):
    """All that `fit` learns, apart from the base weights."""

    def __init__(self, config: Any, encoders: Sequence[nn.Module], type_count: int, rank: int) -> None:
        super().__init__()
        width = config.encoder_config.hidden_size
        self.detector = nn.Linear(width, TAG_COUNTS[config.tagging_scheme])
        self.adapters = nn.ModuleList(Adapter(linear_layers(encoder), rank) for encoder in encoders)
        self.prototypes: Tensor
        self.register_buffer("prototypes", torch.zeros(len(config.views), type_count, width))


def side_by_side(encoders: Sequence[nn.Module]) -> Encode:
    """One function over the detector's encoder and the typer's, whose vectors it joins. They may be one encoder."""
    readers = [reader(encoder) for encoder in encoders]
    return readers[0] if len(readers) == 1 else lambda ids, mask: torch.cat([read(ids, mask) for read in readers], -1)


def default_steps(passages: Sequence[Passage], settings: FitSettings) -> int:
    """More examples get more steps, but fewer passes over them."""
    batches = sum(len(passage.ids) for passage in passages) / settings.batch_pieces
    return round(min(2000, max(30, 18 * batches**0.5, 2 * batches)))


def sample_mentions(passages: Sequence[Passage]) -> list[tuple[int, Mention]]:
    """The mentions that prototypes are built from: the first of each type, up to a limit."""
    seen: Counter[str] = Counter()
    chosen = []
    for index, mention in owned_mentions(passages):
        seen[mention.label] += 1
        if seen[mention.label] <= _MENTIONS_PER_PROTOTYPE:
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


def masked_prototypes(model: Any, encoder: Encode, passages: Sequence[Passage], types: list[str]) -> Tensor:
    """Views by types by width."""
    mentions = sample_mentions(passages)
    labels = torch.tensor([types.index(mention.label) for _, mention in mentions], device=model.device)
    vectors = view_vectors(model, encoder, passages, mentions)
    return torch.stack([build_prototypes(view, labels, len(types), model.config) for view in vectors])


def tune_on_examples(
    model: Any,
    fitted: Fitted,
    passages: Sequence[Passage],
    types: list[str],
    steps: int,
    settings: FitSettings,
    rng: random.Random,
    progress: bool,
) -> None:
    """Tune `fitted` on the plain sentences. Learned class vectors stand in for prototypes, which need masked views."""
    config, width = model.config, model.config.encoder_config.hidden_size
    twins = [adapter.attached(encoder) for adapter, encoder in zip(fitted.adapters, model.encoders, strict=True)]
    encoder = side_by_side(twins)

    def read(batch: Sequence[Passage]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        episode = model._on_device(pack_episode(batch, [], types, model.splitter, config, views=False))
        hidden = model.encode(encoder, episode["input_ids"], episode["lengths"])
        spans = pool(hidden[:, -width:], episode["spans"], len(episode["span_types"]))
        return hidden[episode["tag_places"][0], :width], episode["tags"], spans, episode["span_types"]

    with torch.no_grad():
        chosen = sorted({index for index, _ in sample_mentions(passages)} | set(range(min(32, len(passages)))))
        pieces, tags, spans, labels = read([passages[index] for index in chosen])
    _start_detector(fitted.detector, model.detector, pieces, tags, settings.probe_penalty)
    if not steps:
        return

    anchors = nn.Parameter(build_prototypes(spans, labels, len(types), config))
    groups = [
        {"params": list(fitted.adapters.parameters()), "lr": settings.learning_rate},
        {"params": [*fitted.detector.parameters(), anchors], "lr": settings.head_learning_rate},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
    warm = max(1, steps // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda s: min((s + 1) / warm, (steps - s) / steps + 0.1))
    scaler = torch.amp.GradScaler(model.device.type, init_scale=256.0, enabled=model.dtype == torch.float16)
    for twin in twins:
        twin.train()
    batches = _batches(passages, settings, config.tagging_scheme, model.window_width, rng)
    for _ in tqdm(range(steps), desc="Fitting", unit="step", disable=not progress, leave=False):
        pieces, tags, spans, labels = read(next(batches))
        logits = type_logits(spans, functional.normalize(anchors, dim=-1), config)
        loss = mean_cross_entropy(fitted.detector(pieces), tags)
        loss = loss + settings.typing_weight * mean_cross_entropy(logits, labels)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_([*fitted.parameters(), anchors], 1.0)
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        optimizer.zero_grad()


def _start_detector(head: nn.Linear, base: nn.Linear, pieces: Tensor, tags: Tensor, penalty: float) -> None:
    """Set `head` to the blend of the base heads that suits the examples, plus a small correction fitted to them."""
    heads = torch.cat([base.weight, base.bias[:, None]], 1).detach().float().unflatten(0, (-1, head.out_features))
    centre = pieces.mean(0)
    spread = (pieces - centre).norm(dim=1).mean().clamp(min=1e-6)
    features = functional.pad((pieces - centre) / spread, (0, 1), value=1.0)
    base_logits = functional.pad(pieces, (0, 1), value=1.0) @ heads.mT
    shares = heads.new_zeros(len(heads), requires_grad=True)
    change = torch.zeros_like(heads[0], requires_grad=True)
    optimizer = torch.optim.LBFGS([shares, change], max_iter=50, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        logits = (shares.softmax(0)[:, None, None] * base_logits).sum(0) + features @ change.T
        size = penalty * change.square().sum() / 2 + shares.square().sum() / 2
        loss = mean_cross_entropy(logits, tags) + size / len(tags)
        loss.backward()
        return loss

    optimizer.step(closure)
    with torch.no_grad():
        start = (shares.softmax(0)[:, None, None] * heads).sum(0)
        weight = change[:, :-1] / spread
        head.weight.copy_(start[:, :-1] + weight)
        head.bias.copy_(start[:, -1] + change[:, -1] - weight @ centre)


def _batches(
    passages: Sequence[Passage], settings: FitSettings, scheme: str, width: int, rng: random.Random
) -> Iterator[list[Passage]]:
    stock: dict[str, list[np.ndarray]] = {}
    for index, mention in owned_mentions(passages):
        stock.setdefault(mention.label, []).append(passages[index].ids[mention.start : mention.stop])
    batch: list[Passage] = []
    while True:
        for passage in rng.sample(passages, len(passages)):
            batch.append(_swapped(passage, stock, settings.swap_rate, scheme, width, rng))
            if sum(len(member.ids) for member in batch) >= settings.batch_pieces or len(batch) == len(passages):
                yield batch
                batch = []


def _swapped(
    passage: Passage, stock: dict[str, list[np.ndarray]], rate: float, scheme: str, width: int, rng: random.Random
) -> Passage:
    """The passage with some mentions replaced by others of their type."""
    if not rate or (passage.tags == IGNORED).any():
        return passage
    parts, mentions, done, size = [], [], 0, 0
    for mention in passage.mentions:
        ids = rng.choice(stock[mention.label]) if rng.random() < rate else passage.ids[mention.start : mention.stop]
        parts += [passage.ids[done : mention.start], ids]
        size += len(parts[-2]) + len(ids)
        mentions.append(Mention(size - len(ids), size, mention.label))
        done = mention.stop
    ids = np.concatenate([*parts, passage.ids[done:]])
    if len(ids) > width:
        return passage
    return Passage(ids, span_tags(len(ids), [(m.start, m.stop) for m in mentions], scheme), mentions)
