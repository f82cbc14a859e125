"""The shapes of labelled text, and the checks that every way in shares. Needs only the standard library."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict


class InputError(ValueError):
    """A mistake in what the user gave. The message names the place and the cause."""


class InputWarning(UserWarning):
    """Input was usable, but something about it deserves a look."""


class Entity(TypedDict):
    """A labelled span. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    label: str


class PredictedEntity(Entity):
    """A span that a model found, with its text and a score in 0..1."""

    text: str
    score: float


class _LabelledText(TypedDict):
    text: str
    entities: list[Entity]


class Example(_LabelledText, total=False):
    """A text and its entities, in order and without overlaps.

    `types`, where present, lists the only types that were looked for in this text.
    """

    types: list[str]


class Episode(TypedDict):
    """A few-shot task: learn `types` from `support`, then tag `query`.

    Query entities may have other types. Those are not to be found, and are left out when scoring.
    """

    support: list[Example]
    query: list[Example]
    types: list[str]


def check_examples(examples: Iterable[Mapping[str, Any]]) -> list[Example]:
    """Return clean copies of `examples`, or raise an `InputError` that names the first bad one."""
    checked: list[Example] = []
    for number, example in enumerate(examples, 1):
        text = example["text"]
        entities = [Entity(start=e["start"], end=e["end"], label=e["label"]) for e in example["entities"]]
        if any(not 0 <= e["start"] < e["end"] <= len(text) for e in entities):
            raise InputError(f"example {number}: a span lies outside its text")
        checked.append({"text": text, "entities": sorted(entities, key=lambda e: e["start"])})
    return checked


def types_of(examples: Iterable[Example]) -> list[str]:
    """The entity types that occur in `examples`, sorted."""
    return sorted({entity["label"] for example in examples for entity in example["entities"]})
