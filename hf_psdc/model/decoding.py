"""Constrained Viterbi decoding of span tags, for many texts at once.

Between two pieces a path is either outside an entity or inside one, and each BIOES tag is a move between those two
states. A piece is therefore a 2x2 matrix of scores, and the best path comes from their running (max, +) product,
which takes log2(n) array operations in place of a loop over n pieces.
"""

from typing import NamedTuple

import numpy as np

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
TAG_COUNTS = {"BIO": 3, "BIOES": 5}
# The BIO tag that each BIOES tag stands for. Paths in the two schemes correspond one to one.
AS_BIO = [OUTSIDE, BEGIN, INSIDE, INSIDE, BEGIN]


class Spans(NamedTuple):
    """Ranges of pieces, and for each the probability of its least certain tag."""

    starts: np.ndarray
    stops: np.ndarray
    confidence: np.ndarray


def span_tags(length: int, spans: list[tuple[int, int]], scheme: str) -> np.ndarray:
    """The tags of `length` pieces that hold `spans`. A span loses any piece that an earlier one took."""
    tags = np.full(length, OUTSIDE, np.int64)
    taken = 0
    for start, stop in spans:
        start = max(start, taken)
        if start < stop:
            tags[start:stop] = INSIDE
            tags[start], tags[stop - 1] = (BEGIN, END) if stop - start > 1 else (SINGLE, SINGLE)
            taken = stop
    return np.array(AS_BIO)[tags] if scheme == "BIO" else tags


def decode(logits: np.ndarray, may_start: np.ndarray, may_end: np.ndarray, is_first: np.ndarray) -> Spans:
    """The spans on the best legal path through the pieces of several texts laid end to end.

    Args:
        logits: A row of BIO or BIOES scores for each piece.
        may_start: Whether an entity may start at each piece.
        may_end: Whether an entity may end at each piece.
        is_first: Whether each piece is the first of its text.
    """
    logits = logits.astype(np.float64)
    columns = np.array(AS_BIO if logits.shape[1] == 3 else range(5))
    # Whole numbers add up exactly, so no rounding carries over from one text to the next.
    scores = np.round((logits[:, columns] - logits[:, :1]) * 2**20)
    scores[~may_start, BEGIN] = scores[~(may_start & may_end), SINGLE] = -np.inf
    scores[is_first, INSIDE] = scores[is_first | ~may_end, END] = -np.inf

    tags = _best_path(scores)
    starts = np.flatnonzero((tags == BEGIN) | (tags == SINGLE))
    stops = np.flatnonzero((tags == END) | (tags == SINGLE)) + 1

    weights = np.exp(logits - logits.max(1, keepdims=True))
    chosen = weights[np.arange(len(tags)), columns[tags]] / weights.sum(1)
    return Spans(starts, stops, np.minimum.reduceat(np.where(tags == OUTSIDE, 1, chosen), starts))


def _best_path(scores: np.ndarray) -> np.ndarray:
    outside, begin, inside, end, single = scores.T
    moves = np.array([[np.maximum(outside, single), begin], [end, inside]])  # From state, to state, piece.
    shifts = [1 << power for power in range(len(scores).bit_length())]

    best = moves.copy()
    for shift in shifts:
        left, right = best[..., :-shift], best[..., shift:]
        best[..., shift:] = np.maximum(left[:, :1] + right[:1], left[:, 1:] + right[1:])
    reached = np.concatenate([[[0], [-np.inf]], best[0, :, :-1]], axis=1)

    # came_from[s, t] is the state before piece t, given state s after it. Composing these maps from the right
    # gives the state before each piece, given that the path ends outside.
    came_from = reached[1] + moves[1] > reached[0] + moves[0]
    for shift in shifts:
        came_from[:, :-shift] = np.where(came_from[:, shift:], came_from[1, :-shift], came_from[0, :-shift])
    before = came_from[0]
    after = np.append(before[1:], False)
    return np.select([before & after, before, after, single > outside], [INSIDE, END, BEGIN, SINGLE], OUTSIDE)
