"""From texts of any length to entities: the windows are encoded, stitched together, and decoded as one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .examples import PredictedEntity
from .pieces import Pieces, Splitter
from .windows import Encode, Rows, encode_rows, joined, sentence_windows

# Pieces whose vectors are in memory at once. A longer text is read in stretches of this size.
_BLOCK = 16384
# A stretch ends in mid-text, so what it finds in its last pieces is left to the next one.
_UNSETTLED = 64


class Block(NamedTuple):
    """The pieces of several texts, end to end: their vectors, and where entities may lie."""

    hidden: Tensor
    ids: np.ndarray
    may_start: np.ndarray
    may_end: np.ndarray
    is_first: np.ndarray


class Found(NamedTuple):
    """An entity as a range of pieces."""

    start: int
    stop: int
    label: str
    score: float


class _Stretch(NamedTuple):
    pieces: Pieces
    start: int
    stop: int


@dataclass(frozen=True)
class Tagger:
    """Runs a method's `find` over texts.

    Args:
        width: Pieces of text in a window.
        find: Gives the entities in a block, in order.
        min_gap: The least rank in `Pieces.gaps` at which an entity may start or end.
        batch_size: The most windows to encode at once. Without it, batches are filled to a token budget.
    """

    splitter: Splitter
    width: int
    device: torch.device
    encode: Encode
    find: Callable[[Block], list[Found]]
    min_gap: int
    batch_size: int | None = None

    def tag(self, texts: Iterable[str]) -> Iterator[list[PredictedEntity]]:
        """The entities of each text, in order. Texts are drawn a block at a time."""
        waiting: list[tuple[str, Pieces]] = []
        size = 0
        for text in texts:
            pieces = self.splitter(text)
            if size + len(pieces.ids) > _BLOCK:
                yield from self._tag_together(waiting)
                waiting, size = [], 0
            if len(pieces.ids) > _BLOCK:
                yield _entities(text, pieces, self._find_in_long(pieces))
            else:
                waiting.append((text, pieces))
                size += len(pieces.ids) + 1
        yield from self._tag_together(waiting)

    def read(self, texts: Sequence[Pieces]) -> Block:
        """The vectors of whole texts, at least one of which has pieces."""
        return self._read([_Stretch(pieces, 0, len(pieces.ids)) for pieces in texts])

    def _tag_together(self, texts: list[tuple[str, Pieces]]) -> Iterator[list[PredictedEntity]]:
        found = self._find([_Stretch(pieces, 0, len(pieces.ids)) for _, pieces in texts])
        return (_entities(text, pieces, spans) for (text, pieces), spans in zip(texts, found, strict=True))

    def _find_in_long(self, pieces: Pieces) -> list[Found]:
        found: list[Found] = []
        start, size = 0, _BLOCK
        while start + size < len(pieces.ids):
            spans = self._find([_Stretch(pieces, start, start + size)])[0]
            cut = start + size - _UNSETTLED
            cut = min([cut, *(span.start for span in spans if span.stop > cut)])
            found += [span for span in spans if span.stop <= cut]
            # An entity that fills the whole stretch needs a longer one.
            start, size = cut, _BLOCK if cut > start else 2 * size
        return found + self._find([_Stretch(pieces, start, len(pieces.ids))])[0]

    @torch.no_grad()
    def _find(self, stretches: list[_Stretch]) -> list[list[Found]]:
        found: list[list[Found]] = [[] for _ in stretches]
        bounds = np.cumsum([0, *(stretch.stop - stretch.start for stretch in stretches)])
        if bounds[-1]:
            spans = self.find(self._read(stretches))
            owners = np.searchsorted(bounds, [span.start for span in spans], side="right") - 1
            for owner, span in zip(owners.tolist(), spans, strict=True):
                shift = stretches[owner].start - int(bounds[owner])
                found[owner].append(Found(span.start + shift, span.stop + shift, span.label, span.score))
        return found

    def _read(self, stretches: list[_Stretch]) -> Block:
        rows = Rows(self.splitter)
        places, ids, may_start, may_end, is_first = [], [], [], [], []
        for pieces, start, stop in stretches:
            for left, right, own_start, own_stop in sentence_windows(pieces, self.width, start, stop):
                places.append(rows.add(pieces.ids[left:right]) + np.arange(own_start - left, own_stop - left))
            allowed = pieces.gaps[start : stop + 1] >= self.min_gap
            allowed[-1] = True
            ids.append(pieces.ids[start:stop])
            may_start.append(allowed[:-1])
            may_end.append(allowed[1:])
            is_first.append(np.arange(stop - start) == 0)
        packed, lengths = rows.pack()
        hidden = encode_rows(self.encode, packed.to(self.device), lengths, self.splitter.pad_id, self.batch_size)
        hidden = hidden.index_select(0, joined(places).to(hidden.device))
        return Block(hidden, *(np.concatenate(arrays) for arrays in (ids, may_start, may_end, is_first)))


def _entities(text: str, pieces: Pieces, found: list[Found]) -> list[PredictedEntity]:
    entities = []
    for first, stop, label, score in found:
        start, end = int(pieces.starts[first]), int(pieces.ends[stop - 1])
        entities.append(PredictedEntity(start=start, end=end, label=label, text=text[start:end], score=round(score, 6)))
    return entities
