"""ESD, from Wang et al. 2022, "An Enhanced Span-based Decomposition Method for Few-Shot Sequence Labeling".

Every span of a few words is classified. Spans attend to those of their sentence, then query and support spans to each
other. Each query span gets prototypes of its own, by attention over a class's support spans; O is three such classes.

Departures: overlaps are settled greedily, which is what the authors' soft suppression comes to with their settings. The
encoder is given an attention mask. A support entity longer than `max_span_words` is still a span; a query's never is.
"""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model.base import EpisodeOutput
from ..model.losses import mean_cross_entropy
from ..model.windows import joined
from .metrics import BARRED
from .word_tagger import WordTagger, WordTaggerConfig
from .words import Labelled, Sentence, Span, Support, Words

# The classes of spans that are no entity. Type k is class OUTSIDE_CLASSES + k.
APART, WITHIN, CROSSING = range(3)
OUTSIDE_CLASSES = 3


class ESDConfig(WordTaggerConfig):
    """The settings of `ESD`.

    Args:
        max_span_words: The longest span that can be found.
        span_size: The dimensions of a span's vector.
        outside_spans: The most spans that are no entity to take from a sentence in training.
        min_score: The least probability of a span that is kept.
    """

    model_type = "esd"

    dropout: float = 0.5
    max_span_words: int = 8
    span_size: int = 100
    outside_spans: int = 1000
    min_score: float = 0.1

    def check(self) -> None:
        super().check()
        self._check_positive("max_span_words", "span_size", "outside_spans")
        self._check_share("min_score")


def all_spans(length: int, most: int) -> Tensor:
    """A row of start and stop for each span of at most `most` words."""
    spans = torch.triu_indices(length + 1, length + 1, 1).T
    return spans[spans[:, 1] - spans[:, 0] <= most]


def span_classes(spans: Tensor, entities: Sequence[Span]) -> Tensor:
    """Each span's type, or how it lies to the entities of its sentence."""
    (starts, stops), classes = spans.T, torch.full((len(spans),), APART)
    for start, stop, kind, _ in entities:
        classes[(starts < stop) & (stops > start)] = CROSSING
        classes[(starts >= start) & (stops <= stop)] = WITHIN
        classes[(starts == start) & (stops == stop)] = OUTSIDE_CLASSES + kind
    return classes


def attended(queries: Tensor, members: Tensor) -> Tensor:
    """For each query, a mean of `members` that favours those like it. They are shared, or each query has its own."""
    if members.dim() == 3:
        return ((queries[:, None] * members).tanh().sum(2).softmax(1)[..., None] * members).sum(1)
    parts = queries.split(max(1, 2**20 // members.numel()))
    return torch.cat([(part[:, None] * members).tanh().sum(2) for part in parts]).softmax(1) @ members


def without_overlaps(spans: Sequence[Span]) -> list[Span]:
    """The best span, then the best of those that do not overlap it, and so on."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: -span.score):
        if all(span.stop <= other.start or other.stop <= span.start for other in kept):
            kept.append(span)
    return sorted(kept)


class SpanAttention(nn.Module):
    """A transformer block with one head, in which `spans` attend to `others`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, 1)
        self.feed_forward = nn.Sequential(nn.Linear(size, 4 * size), nn.GELU(), nn.Linear(4 * size, size))
        self.norms = nn.ModuleList([nn.LayerNorm(size), nn.LayerNorm(size)])
        self.dropout = nn.Dropout(0.1)

    def forward(self, spans: Tensor, others: Tensor) -> Tensor:
        spans = self.norms[0](spans + self.dropout(self.attention(spans, others, others, need_weights=False)[0]))
        return self.norms[1](spans + self.dropout(self.feed_forward(spans)))


class ESD(WordTagger):
    config_class = ESDConfig
    recipe: ClassVar[dict[str, Any]] = {
        "learning_rate": 2e-5,
        "head_learning_rate": 5e-4,
        "per_device_train_batch_size": 2,
        "warmup_steps": 0.1,
    }

    def build(self) -> None:
        width, size = self.config.encoder_config.hidden_size, self.config.span_size
        # One layer over a span's first and last piece, in two halves, so that it runs once a word and not once a span.
        self.first, self.last = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.narrow = nn.Sequential(nn.GELU(), nn.Linear(width, size))
        self.within, self.across = SpanAttention(size), SpanAttention(size)

    def embed(self, sentences: Sequence[Sentence]) -> Tensor:
        """Words by two by width: what a word adds to the spans that start with it, and to those that end with it."""
        hidden, firsts = self.read_pieces(sentences)
        hidden = functional.dropout(hidden, self.config.dropout, self.training)
        bounds = [first + sentence.bounds for first, sentence in zip(firsts, sentences, strict=True)]
        starts, ends = joined([own[:-1] for own in bounds]), joined([own[1:] - 1 for own in bounds])
        return torch.stack([self.first(hidden[starts]), self.last(hidden[ends])], 1)

    def query_loss(self, support: Support, query: Words, gold: Labelled) -> EpisodeOutput:
        pairs = zip(query.lengths, gold.spans, strict=True)
        spans, classes = zip(*(self._labelled_spans(length, entities, []) for length, entities in pairs), strict=True)
        logits = torch.cat(list(self._logits(support, query, spans)))
        targets = (torch.cat(classes) - OUTSIDE_CLASSES + 1).clamp(min=0).to(logits.device)
        possible = logits[0, targets] > BARRED
        loss = mean_cross_entropy(logits[possible], targets[possible])
        return EpisodeOutput(loss=loss, parts={"spans": loss}, logits=logits)

    def find_spans(self, support: Support, query: Words) -> list[list[Span]]:
        spans, found = [all_spans(length, self.config.max_span_words) for length in query.lengths], []
        for own, logits in zip(spans, self._logits(support, query, spans), strict=True):
            chances, classes = logits.softmax(1).cpu().max(1)
            kept = (classes > 0) & (chances >= self.config.min_score)
            rows = zip(own[kept].tolist(), (classes[kept] - 1).tolist(), chances[kept].tolist(), strict=True)
            found.append(without_overlaps([Span(start, stop, kind, score) for (start, stop), kind, score in rows]))
        return found

    def _labelled_spans(self, length: int, entities: list[Span], always: list[Span]) -> tuple[Tensor, Tensor]:
        """A sentence's spans and their classes. The entities in `always` count whatever their length."""
        most = self.config.max_span_words
        long = torch.tensor([span[:2] for span in always if span.stop - span.start > most], dtype=torch.long)
        spans = torch.cat([all_spans(length, most), long.view(-1, 2)])
        classes = span_classes(spans, entities)
        kept = torch.ones(len(spans), dtype=torch.bool)
        if self.training:
            outside = (classes < OUTSIDE_CLASSES).nonzero()[:, 0]
            kept[outside[torch.randperm(len(outside))[self.config.outside_spans :]]] = False
        return spans[kept], classes[kept]

    def _span_vectors(self, side: Words, spans: Sequence[Tensor]) -> Iterator[Tensor]:
        for words, own in zip(side.vectors.split(side.lengths), spans, strict=True):
            starts, stops = own.to(words.device).T
            vectors = self.narrow(words[:, 0].index_select(0, starts) + words[:, 1].index_select(0, stops - 1))
            yield self.within(vectors, vectors)

    def _logits(self, support: Support, query: Words, spans: Sequence[Tensor]) -> Iterator[Tensor]:
        """For each query sentence, its spans by O and the types."""
        pairs = zip(support.lengths, support.spans, strict=True)
        shown, classes = zip(*(self._labelled_spans(length, own, own) for length, own in pairs), strict=True)
        examples, order = torch.cat(list(self._span_vectors(support, shown))), torch.cat(classes).argsort(stable=True)
        examples = examples[order]
        sizes = torch.bincount(torch.cat(classes), minlength=OUTSIDE_CLASSES + len(support.types)).tolist()
        for vectors in self._span_vectors(query, spans):
            asked, members = self.across(vectors, examples).float(), self.across(examples, vectors).float().split(sizes)
            prototypes = [attended(asked, own) if len(own) else None for own in members]
            outside = [prototype for prototype in prototypes[:OUTSIDE_CLASSES] if prototype is not None]
            fused = attended(asked, torch.stack(outside, 1)) if outside else None
            absent = asked.new_full((len(asked),), BARRED)
            columns = [
                absent if p is None else -(asked - p).square().sum(1) for p in (fused, *prototypes[OUTSIDE_CLASSES:])
            ]
            yield torch.stack(columns, 1)
