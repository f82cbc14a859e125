"""Labelled windows, and the two masked views of them that prototypes come from (section 2.2 of the paper)."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .decoding import span_tags
from .examples import Example
from .pieces import Splitter
from .windows import sentence_windows

IGNORED = -100


class Mention(NamedTuple):
    """An entity's pieces within a passage. Of the passages that show it, only one counts it as `owned`."""

    start: int
    stop: int
    label: str
    owned: bool = True


class Passage(NamedTuple):
    """One window of an example: its ids, the detector's targets, the entities in sight, and the types looked for."""

    ids: np.ndarray
    tags: np.ndarray
    mentions: list[Mention]
    types: list[str] | None = None


def to_passages(examples: Iterable[Example], splitter: Splitter, width: int, scheme: str) -> list[Passage]:
    """Cut examples into the windows that tagging would use. Each piece is a target in exactly one."""
    passages = []
    for example in examples:
        pieces = splitter(example["text"])
        spans = [pieces.covering(entity["start"], entity["end"]) for entity in example["entities"]]
        tags = span_tags(len(pieces.ids), spans, scheme)
        starts, stops = np.array(spans, np.int64).reshape(-1, 2).T
        # What looks like the end of a sentence within a mention, as in "Yahoo! Japan", is none.
        inside = [place for start, stop in spans for place in range(start + 1, stop)]
        pieces = pieces._replace(breaks=np.setdiff1d(pieces.breaks, inside))
        for left, right, own_start, own_stop in sentence_windows(pieces, width):
            targets = np.full(right - left, IGNORED)
            targets[own_start - left : own_stop - left] = tags[own_start:own_stop]
            mentions = [
                Mention(
                    max(spans[index][0], left) - left,
                    min(spans[index][1], right) - left,
                    example["entities"][index]["label"],
                    own_start <= spans[index][0] < own_stop,
                )
                for index in np.flatnonzero((starts < right) & (stops > left) & (starts < stops))
            ]
            passages.append(Passage(pieces.ids[left:right], targets, mentions, example.get("types")))
    return passages


def masked(passage: Passage, mask_id: int, keep: str | None = None) -> np.ndarray:
    """The passage's ids with one mask for each piece of every entity, except those of type `keep`."""
    ids = passage.ids.copy()
    for mention in passage.mentions:
        if mention.label != keep:
            ids[mention.start : mention.stop] = mask_id
    return ids


def sometimes_masked(passage: Passage, mask_id: int, chance: float) -> Passage:
    """By `chance`, the passage as one of its views. The choice follows from its ids, so a resumed run repeats it."""
    rng = random.Random(passage.ids.tobytes())
    if rng.random() >= chance:
        return passage
    keep = rng.choice([None, *sorted({mention.label for mention in passage.mentions})])
    return passage._replace(ids=masked(passage, mask_id, keep))


def view_of(
    passage: Passage, mention: Mention, view: str, mask_id: int, context_pooling: str
) -> tuple[np.ndarray, np.ndarray]:
    """The ids that the encoder reads for one view of a mention, and the positions whose mean stands for it."""
    own = np.arange(mention.start, mention.stop)
    if view == "class_specific":
        return masked(passage, mask_id, keep=mention.label), own
    ids = masked(passage, mask_id)
    context = np.flatnonzero(ids != mask_id)
    return ids, context if context_pooling == "sentence" and len(context) else own


def owned_mentions(passages: Sequence[Passage]) -> list[tuple[int, Mention]]:
    """Each entity once, with the index of its passage."""
    return [(index, m) for index, passage in enumerate(passages) for m in passage.mentions if m.owned]
