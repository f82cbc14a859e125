"""Sorting what a tagger got wrong into kinds, and counting which types it confuses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.examples import Entity, Example

KINDS = ("missed", "false", "boundary", "type")


class Outcome(NamedTuple):
    """Gold and predicted entities that overlap one another, or one that overlaps nothing."""

    text: str
    gold: list[Entity]
    predicted: list[Entity]

    @property
    def kind(self) -> str:
        """One of `KINDS`, or "correct"."""
        if not (self.gold and self.predicted):
            return "missed" if self.gold else "false"
        if [(e["start"], e["end"]) for e in self.gold] != [(e["start"], e["end"]) for e in self.predicted]:
            return "boundary"
        return "correct" if self.gold[0]["label"] == self.predicted[0]["label"] else "type"


def outcomes(examples: Sequence[Example], predicted: Sequence[Sequence[Entity]]) -> Iterator[Outcome]:
    """Each entity that `score_examples` judges is in exactly one outcome."""
    for example, entities in zip(examples, predicted, strict=True):
        judged = [e for e in entities if e["label"] in example.get("types", [e["label"]])]
        sides = [*((e, True) for e in example["entities"]), *((e, False) for e in judged)]
        groups: list[Outcome] = []
        reached = 0
        for entity, is_gold in sorted(sides, key=lambda side: side[0]["start"]):
            if entity["start"] >= reached:
                groups.append(Outcome(example["text"], [], []))
            (groups[-1].gold if is_gold else groups[-1].predicted).append(entity)
            reached = max(reached, entity["end"])
        yield from groups


def confusions(found: Sequence[Outcome]) -> Counter[tuple[str | None, str | None]]:
    """Counts by gold and predicted type. None stands for no entity with that very span."""
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for outcome in found:
        if outcome.kind in ("correct", "type"):
            counts[outcome.gold[0]["label"], outcome.predicted[0]["label"]] += 1
        else:
            counts.update((entity["label"], None) for entity in outcome.gold)
            counts.update((None, entity["label"]) for entity in outcome.predicted)
    return counts
