"""Overlapping windows over a text of any length, and batches of them that carry little padding."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .pieces import Pieces, Splitter

# Takes padded ids and their attention mask; gives a vector for each position.
Encode = Callable[[Tensor, Tensor], Tensor]
# In pieces. Anything shorter is read together with what follows.
_SHORTEST_SENTENCE = 8


class Window(NamedTuple):
    """The encoder reads pieces `start:stop`, and its output counts for `own_start:own_stop`; the rest is context."""

    start: int
    stop: int
    own_start: int
    own_stop: int


def windows(length: int, width: int, start: int = 0, stop: int | None = None) -> Iterator[Window]:
    """Windows of at most `width` pieces over a text of `length`, which own each piece of `start:stop` once."""
    stop = length if stop is None else stop
    margin = width // 8
    while start < stop:
        left = max(0, start - margin)
        right = min(length, left + width)
        own_stop = min(stop, right if right == length else right - margin)
        yield Window(left, right, start, own_stop)
        start = own_stop


def sentence_windows(pieces: Pieces, width: int, start: int = 0, stop: int | None = None) -> Iterator[Window]:
    """As `windows`, but a text that needs several is cut between its sentences, as the encoder was trained on those."""
    length = len(pieces.ids)
    stop, edges = length if stop is None else stop, [0]
    for place in pieces.breaks.tolist() if length > width else ():
        if min(place - edges[-1], length - place) >= _SHORTEST_SENTENCE:
            edges.append(place)
    edges.append(length)
    for left, right in pairwise(edges[bisect_right(edges, start) - 1 : bisect_right(edges, stop) + 1]):
        for window in windows(right - left, width, max(0, start - left), min(right, stop) - left):
            yield Window(*(left + place for place in window))


class Rows:
    """The distinct sequences that an encoder has to read. Its outputs for them lie end to end in one matrix."""

    def __init__(self, splitter: Splitter) -> None:
        self._prefix, self._suffix = splitter.prefix, splitter.suffix
        self._rows: list[np.ndarray] = []
        self._places: dict[bytes, int] = {}
        self._size = 0

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, ids: np.ndarray) -> int:
        """Add a sequence unless it is there already. Returns the place of its first piece in the output."""
        key = ids.tobytes()
        if key not in self._places:
            self._places[key] = self._size + len(self._prefix)
            self._rows.append(np.concatenate([self._prefix, ids, self._suffix]))
            self._size += len(self._rows[-1])
        return self._places[key]

    def pack(self) -> tuple[Tensor, list[int]]:
        """All ids end to end, and the length of each row."""
        return joined(self._rows), [len(row) for row in self._rows]


def joined(arrays: Sequence[np.ndarray]) -> Tensor:
    """Integer arrays end to end, as a tensor."""
    return torch.from_numpy(np.concatenate([np.empty(0, np.int64), *arrays]))


def plan_batches(lengths: Sequence[int], budget: int, max_rows: int | None = None) -> list[list[int]]:
    """Group rows by length, longest first. A batch holds at most `budget` positions, a sixteenth of that padding."""
    batches: list[list[int]] = []
    width = padding = 0
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        padding += width - lengths[row]
        rows = len(batches[-1]) if batches else 0
        if not rows or rows == max_rows or (rows + 1) * width > budget or padding > budget // 16:
            batches.append([])
            width, padding = lengths[row], 0
        batches[-1].append(row)
    return batches


def encode_rows(
    encode: Encode, ids: Tensor, lengths: Sequence[int], pad_id: int, max_rows: int | None = None
) -> Tensor:
    """Encode packed rows in batches by length. Returns a float32 vector for each of `ids`, in their order."""
    budget = 1024 if ids.device.type == "cpu" else 16384
    sizes = np.array(lengths)
    firsts = np.cumsum(sizes) - sizes
    outputs, places = [], []
    for batch in plan_batches(lengths, budget, max_rows):
        steps = np.arange(sizes[batch[0]])
        real = steps < sizes[batch, None]
        index = np.where(real, firsts[batch, None] + steps, 0)
        mask = torch.from_numpy(real).to(ids.device)
        padded = ids[torch.from_numpy(index).to(ids.device)].masked_fill(~mask, pad_id)
        outputs.append(encode(padded, mask.long())[mask].float())
        places.append(index[real])
    return torch.cat(outputs).index_select(0, joined(places).argsort().to(ids.device))
