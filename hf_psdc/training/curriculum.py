"""The order of a run that has a supervised warm-up: batches of plain sentences first, and then episodes."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..model.examples import Episode, Example, InputError

# Batches are cut from this many batches' worth of sentences sorted by length, so that they need little padding.
_POOL = 32


class Curriculum:
    """`total` training items, of which the first `supervised` are batches of sentences. It follows from `seed`."""

    def __init__(
        self,
        corpora: Mapping[str, Sequence[Example]],
        weights: Mapping[str, float] | None,
        episodes: Sequence[Episode],
        *,
        supervised: int,
        total: int,
        batch_size: int,
        seed: int,
    ) -> None:
        if empty := [name for name, examples in corpora.items() if not examples]:
            raise InputError(f"the supervised stage has no sentences in {', '.join(empty)}")
        rng = random.Random(seed)
        streams = [_batches(examples, batch_size, rng) for examples in corpora.values()]
        shares = [weights[name] if weights else len(examples) for name, examples in corpora.items()]
        picks = rng.choices(range(len(streams)), shares, k=supervised)
        self._supervised = [{"sentences": next(streams[corpus]), "corpus": corpus} for corpus in picks]
        self._episodes, self._order = episodes, rng.sample(range(len(episodes)), min(len(episodes), total - supervised))
        self._total = total

    def __len__(self) -> int:
        return self._total

    def __getitem__(self, index: int) -> Mapping[str, Any]:
        index = range(self._total)[index]
        if index < len(self._supervised):
            return self._supervised[index]
        return self._episodes[self._order[(index - len(self._supervised)) % len(self._order)]]


def _batches(examples: Sequence[Example], size: int, rng: random.Random) -> Iterator[list[Example]]:
    while True:
        shuffled = rng.sample(examples, len(examples))
        for first in range(0, len(shuffled), size * _POOL):
            pool = sorted(shuffled[first : first + size * _POOL], key=lambda example: len(example["text"]))
            batches = [pool[start : start + size] for start in range(0, len(pool), size)]
            yield from rng.sample(batches, len(batches))


def sentences_of(episodes: Sequence[Episode], count: int) -> list[Example]:
    """The sentences of the first episodes, about `count` of them. Unlike a corpus, they show each type equally."""
    sentences: list[Example] = []
    for index in range(len(episodes)):
        episode = episodes[index]
        sentences += episode["support"] + episode["query"]
        if len(sentences) >= count:
            break
    return sentences
