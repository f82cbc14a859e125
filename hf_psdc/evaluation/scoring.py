"""The one scorer: an entity is right when its span and its type both match exactly."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.examples import Entity, Example, InputError


@dataclass(frozen=True)
class Counts:
    """How many entities were right, were predicted, and were there to find. Counts add up."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold)

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.predicted + self.gold) if self.correct else 0.0

    def as_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


Tagged = Sequence[Iterable[Entity]]


def count_by_type(gold: Tagged, predicted: Tagged) -> dict[str, Counts]:
    """Counts for each type. Both arguments hold one list of entities for each text."""
    if len(gold) != len(predicted):
        raise InputError(f"there are gold entities for {len(gold)} texts, but predictions for {len(predicted)}")
    wanted, found = (
        {(e["label"], index, e["start"], e["end"]) for index, entities in enumerate(side) for e in entities}
        for side in (gold, predicted)
    )
    tallies = [Counter(span[0] for span in spans) for spans in (wanted & found, found, wanted)]
    return {label: Counts(*(tally[label] for tally in tallies)) for label in sorted({*tallies[1], *tallies[2]})}


def count_entities(gold: Tagged, predicted: Tagged) -> Counts:
    """Counts over all types."""
    return sum(count_by_type(gold, predicted).values(), Counts())


def count_spans(gold: Tagged, predicted: Tagged) -> Counts:
    """Counts that ignore types, which measure the detector alone."""

    def untyped(side: Tagged) -> Tagged:
        return [[Entity(start=e["start"], end=e["end"], label="") for e in entities] for entities in side]

    return count_entities(untyped(gold), untyped(predicted))


def score_entities(gold: Tagged, predicted: Tagged) -> dict[str, Any]:
    """Micro precision, recall and F1 in 0..1, with the counts behind them, and the same under `by_type`.

    Args:
        gold: The true entities of each text.
        predicted: The predicted entities of each text, in the same order.
    """
    by_type = count_by_type(gold, predicted)
    overall = sum(by_type.values(), Counts())
    return {**overall.as_dict(), "by_type": {label: counts.as_dict() for label, counts in by_type.items()}}


def score_examples(examples: Sequence[Example], predicted: Tagged) -> dict[str, Any]:
    """`score_entities` against examples. One that lists its `types` says nothing about predictions of other types."""
    judged = [
        [entity for entity in entities if "types" not in example or entity["label"] in example["types"]]
        for example, entities in zip(examples, predicted, strict=True)
    ]
    return score_entities([example["entities"] for example in examples], judged)
