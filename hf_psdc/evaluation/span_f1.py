"""The project's scorer as a metric module: `evaluate.load(hf_psdc.METRIC_PATH)`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import datasets
import evaluate

# Absolute imports, because `evaluate.load` runs a copy of this file outside the package.
from hf_psdc.evaluation.scoring import score_entities
from hf_psdc.formats.tags import example_from_words
from hf_psdc.model.examples import Entity, InputError

METRIC_PATH = __file__

_INPUTS = """
Args:
    predictions: For each text, a list of entities (`start`, `end`, `label`; other keys are ignored), or a list of
        tags such as "B-city", one for each word.
    references: The true entities or tags, in the same form and order.

Returns:
    `precision`, `recall` and `f1` in 0..1, the counts `correct`, `predicted` and `gold`, and the same for each type
    under `by_type`.
"""


class SpanF1(evaluate.Metric):
    """Micro precision, recall and F1 over entities whose span and type both match exactly."""

    def _info(self) -> evaluate.MetricInfo:
        offset = datasets.Value("int64")
        entities = datasets.List({"start": offset, "end": offset, "label": datasets.Value("string")})
        return evaluate.MetricInfo(
            description=SpanF1.__doc__,
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": entities, "references": entities}),
        )

    def add_batch(self, *, predictions: Sequence[Any], references: Sequence[Any]) -> None:
        """Add the predictions and references of several texts."""
        if len(predictions) != len(references):
            raise InputError(f"there are references for {len(references)} texts, but {len(predictions)} predictions")
        for number, (predicted, gold) in enumerate(zip(predictions, references, strict=True), 1):
            if _are_tags(predicted) != _are_tags(gold) or (_are_tags(gold) and len(predicted) != len(gold)):
                raise InputError(f"text {number}: give entities on both sides, or as many tags on one as on the other")
        super().add_batch(predictions=_all_entities(predictions), references=_all_entities(references))

    def add(self, *, prediction: Sequence[Any], reference: Sequence[Any]) -> None:
        """Add the prediction and the reference of one text."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(self, predictions: list[list[Entity]], references: list[list[Entity]]) -> dict[str, Any]:
        return score_entities(references, predictions)


def _are_tags(items: Sequence[Any]) -> bool:
    return not isinstance(items, str) and len(items) > 0 and all(isinstance(item, str) for item in items)


def _all_entities(texts: Iterable[Sequence[Any]]) -> list[list[Entity]]:
    entities = []
    for number, items in enumerate(texts, 1):
        if _are_tags(items):
            # Any words will do, as long as both sides get the same ones.
            items = example_from_words(["_"] * len(items), list(items))["entities"]
        if not all(isinstance(item, Mapping) and {"start", "end", "label"} <= item.keys() for item in items):
            raise InputError(f"text {number}: expected a list of tag names, or of entities with start, end and label")
        entities.append([Entity(start=item["start"], end=item["end"], label=item["label"]) for item in items])
    return entities
