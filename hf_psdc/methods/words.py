"""Texts as sentences of words, and entities as spans or tags of those words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..formats.tags import tagged_spans
from ..model.examples import Example
from ..model.pieces import Splitter
from ..model.windows import joined


class Span(NamedTuple):
    """Words `start:stop` of a sentence, as an entity of the type numbered `kind`."""

    start: int
    stop: int
    kind: int
    score: float = 1.0


@dataclass(frozen=True)
class Sentence:
    """As many words as the encoder reads at once. Word `i` is `ids[bounds[i]:bounds[i + 1]]`.

    `starts` and `ends` are the words' offsets in the text that they came from.
    """

    words: list[str]
    ids: np.ndarray
    bounds: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def __len__(self) -> int:
        return len(self.words)


def to_sentences(text: str, splitter: Splitter, width: int, min_gap: int) -> Iterator[Sentence]:
    """Cut a text between words into runs of at most `width` pieces. A word longer than that loses its tail."""
    pieces = splitter(text)
    bounds = np.flatnonzero(pieces.gaps >= min_gap)
    first = 0
    while first < len(bounds) - 1:
        last = max(first + 1, int(np.searchsorted(bounds, bounds[first] + width, side="right")) - 1)
        own = bounds[first : last + 1]
        starts, ends = pieces.starts[own[:-1]], pieces.ends[own[1:] - 1]
        words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        yield Sentence(words, pieces.ids[own[0] : own[-1]][:width], np.minimum(own - own[0], width), starts, ends)
        first = last


@dataclass(frozen=True)
class Labelled:
    """Sentences, and the entities in each. `Span.kind` is a place in `types`."""

    sentences: list[Sentence]
    spans: list[list[Span]]
    types: list[str]

    def tags(self, scheme: str) -> Tensor:
        """The words' tags, end to end. O is 0; type k is 1 + k, or under BIO, 1 + 2k for B and 2 + 2k for I."""
        rows = [np.zeros(len(sentence), np.int64) for sentence in self.sentences]
        for row, spans in zip(rows, self.spans, strict=True):
            for start, stop, kind, _ in spans:
                row[start:stop] = tag_count(kind + 1, scheme) - 1
                row[start] = tag_count(kind, scheme)
        return joined(rows)


def to_labelled(examples: Sequence[Example], types: list[str], splitter: Splitter, width: int, gap: int) -> Labelled:
    """An entity takes the words that it touches, less any that an earlier one took. Other types count as O."""
    kinds = {name: kind for kind, name in enumerate(types)}
    labelled = Labelled([], [], types)
    for example in examples:
        for sentence in to_sentences(example["text"], splitter, width, gap):
            spans: list[Span] = []
            for entity in example["entities"]:
                start = int(np.searchsorted(sentence.ends, entity["start"], side="right"))
                start = max(start, spans[-1].stop if spans else 0)
                stop = int(np.searchsorted(sentence.starts, entity["end"]))
                if start < stop and entity["label"] in kinds:
                    spans.append(Span(start, stop, kinds[entity["label"]]))
            labelled.sentences.append(sentence)
            labelled.spans.append(spans)
    return labelled


def tag_count(type_count: int, scheme: str) -> int:
    return 1 + type_count * (2 if scheme == "BIO" else 1)


def tags_to_spans(tags: Tensor, chances: Tensor, scheme: str) -> list[Span]:
    """The entities that one sentence's tags spell out, each scored by the chance of its least likely tag."""
    size, numbers = 2 if scheme == "BIO" else 1, tags.tolist()
    meanings = {str(tag): (str((tag - 1) // size), size == 2 and tag % 2 == 1, False) for tag in set(numbers)}
    spans = tagged_spans((str(tag or "O") for tag in numbers), meanings)
    return [Span(first, last + 1, int(kind), float(chances[first : last + 1].min())) for first, last, kind in spans]


Embed = Callable[[Sequence[Sentence]], Tensor]


class Words:
    """Sentences without labels, which is all that a method is shown of a query."""

    def __init__(self, sentences: Sequence[Sentence], embed: Embed) -> None:
        self.sentences, self._embed = sentences, embed
        self.lengths = [len(sentence) for sentence in sentences]

    @cached_property
    def vectors(self) -> Tensor:
        """A row for each word, sentence after sentence."""
        return self._embed(self.sentences)


class Support(Words):
    """Sentences with their entities, both as `spans` and as `tags`."""

    def __init__(self, labelled: Labelled, embed: Embed, scheme: str, device: torch.device) -> None:
        super().__init__(labelled.sentences, embed)
        self.spans, self.types = labelled.spans, labelled.types
        self.tags = labelled.tags(scheme).to(device)
        self.tag_count = tag_count(len(self.types), scheme)
        self.has_tag = torch.bincount(self.tags, minlength=self.tag_count) > 0
