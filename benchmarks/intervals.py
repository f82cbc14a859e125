"""F1 from per-episode counts, its bootstrap interval, and paired differences."""

from typing import Any, NamedTuple

import numpy as np

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A figure in 0..100, and its 95% interval."""

    value: float
    low: float
    high: float


def f1(counts: Any, metric: str) -> Any:
    """The F1 of counts that end in episodes by (correct, predicted, gold): "f1" pools them, "episode_f1" averages."""
    counts = np.asarray(counts)
    counts = counts.sum(-2, keepdims=True) if metric == "f1" else counts
    return (200 * counts[..., 0] / np.maximum(1, counts[..., 1] + counts[..., 2])).mean(-1)


def estimate(counts: Any, metric: str, minus: Any = None) -> Estimate:
    """The mean over seeds of F1, from seeds by episodes by counts, with an interval from resampling the episodes.

    With `minus`, another system's counts on the same episodes, it is the difference. Both get the same resamples.
    """
    sides = [np.asarray(side) for side in (counts, minus) if side is not None]
    size = sides[0].shape[1]
    if sides[-1].shape[1] != size:
        raise ValueError(f"a paired difference needs the same episodes, not {size} and {sides[-1].shape[1]}")

    def figure(picked: Any) -> float:
        first, *second = (f1(side[:, picked], metric).mean() for side in sides)
        return float(first - sum(second))

    rng = np.random.default_rng(0)
    low, high = np.percentile([figure(rng.integers(size, size=size)) for _ in range(_RESAMPLES)], [2.5, 97.5])
    return Estimate(figure(np.arange(size)), float(low), float(high))
