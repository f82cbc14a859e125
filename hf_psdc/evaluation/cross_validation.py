"""An estimate of a tagger's scores from its own examples, for users who have no test set."""

import random
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..model.examples import Example, InputError, InputWarning, types_of
from ..model.tuning import restored
from .scoring import score_examples


def split_folds(examples: Sequence[Example], count: int, seed: int) -> list[list[Example]]:
    """Deal the examples out so that each type is spread over the folds. Copies of one text stay together."""
    groups: dict[str, list[Example]] = {}
    for example in sorted(examples, key=lambda example: example["text"]):
        groups.setdefault(example["text"], []).append(example)
    totals = Counter(label for group in groups.values() for label in types_of(group))
    order = random.Random(seed).sample(list(groups.values()), len(groups))
    order.sort(key=lambda group: min((totals[label] for label in types_of(group)), default=len(examples)))
    folds: list[list[Example]] = [[] for _ in range(min(count, len(groups)))]
    held: list[Counter[str]] = [Counter() for _ in folds]
    for group in order:
        labels = types_of(group)
        crowding = [
            (sum(seen[label] / totals[label] for label in labels), len(fold))
            for seen, fold in zip(held, folds, strict=True)
        ]
        best = crowding.index(min(crowding))
        folds[best] += group
        held[best].update(labels)
    return folds


def cross_validate(model: Any, examples: Sequence[Example], *, folds: int = 3, **options: Any) -> dict[str, Any]:
    """Fit on all folds but one and tag that one, in turn. Returns what `score_entities` gives; the model is unchanged.

    Each fit sees only part of the examples, so the estimate tends to be low. `options` go to `fit`.
    """
    if len({example["text"] for example in examples if example["entities"]}) < 2 or folds < 2:
        raise InputError("cross-validation needs at least two folds, and two different texts that have entities")
    parts = split_folds(examples, folds, options.get("seed", 0))
    predicted = []
    for held_out in parts:
        rest = [example for part in parts if part is not held_out for example in part]
        # A type may have no mention outside this fold, and is then simply missed.
        known = set(types_of(rest))
        rest = [{**e, "types": sorted(known & {*e["types"]})} if "types" in e else e for e in rest]
        with restored(model), warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)
            model.fit(rest, **{"summary": False, **options})
            predicted += model.predict(example["text"] for example in held_out)
    return score_examples([example for part in parts for example in part], predicted)
