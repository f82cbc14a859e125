"""The setting of Fritzler et al. 2019: one rare target type, a few sentences that hold it, and data on other types."""

import random
from collections.abc import Sequence
from typing import overload

from ..evaluation.episodes import only_types
from ..model.examples import Episode, Example, InputError, types_of

# The paper's batch of 100 sentences.
_SUPPORT, _QUERY = 40, 60


def empties_for(holders: int, share: float) -> int:
    """How many sentences without a type keep its frequency, where `share` of all sentences hold it."""
    return round(holders * (1 - share) / share)


def _holds(example: Example, label: str) -> bool:
    return any(entity["label"] == label for entity in example["entities"])


class TargetTask:
    """The data for one target type.

    Args:
        source: The out-of-domain sentences. The target type becomes O in them.
        pool: Other sentences, in which all but the target type becomes O. The in-domain set is drawn from them.
        target: The type.
        sentences: How many in-domain sentences hold the type: the paper's N.
        seed: Decides the in-domain set, and the episodes.

    Attributes:
        in_domain: Those N sentences, then as many without the type as keep its frequency in `pool`.
        held_out: The rest of `pool`.
    """

    def __init__(
        self, source: Sequence[Example], pool: Sequence[Example], target: str, *, sentences: int = 20, seed: int = 0
    ) -> None:
        if sentences < 2:
            raise InputError(f"a support and a query need 2 target sentences at least, not {sentences}")
        self.target, self.sentences, self.seed = target, sentences, seed
        self.source = only_types(source, set(types_of(source)) - {target})
        order = random.Random(f"{seed}/{target}").sample(only_types(pool, [target]), len(pool))
        holders, empties = ([e for e in order if bool(e["entities"]) == wanted] for wanted in (True, False))
        if len(holders) <= sentences:
            raise InputError(
                f"{target!r} is in {len(holders)} of the held-out sentences. It needs {sentences} to learn from, and "
                f"more to be scored on. Their types are: {', '.join(types_of(pool))}"
            )
        count = empties_for(sentences, len(holders) / len(pool))
        self.in_domain = holders[:sentences] + empties[:count]
        taken = set(map(id, self.in_domain))
        self.held_out = [example for example in order if id(example) not in taken]

    def test_episode(self, test: Sequence[Example] | None = None, *, with_empties: bool = False) -> Episode:
        """The N sentences as support, and `test` or the held-out ones as query. A tagger needs the empties too."""
        support = self.in_domain if with_empties else self.in_domain[: self.sentences]
        query = self.held_out if test is None else only_types(test, [self.target])
        return Episode(support=support, query=query, types=[self.target])


class TargetEpisodes(Sequence[Episode]):
    """`count` one-type training episodes. Each is on the target with `probability`, and otherwise on a source type.

    A target episode has half of the N sentences as support. Its query is drawn from the other half and half of the
    empties. A source episode has up to 40 sentences of a type, picked uniformly, as support, and its query is drawn
    from the whole corpus. Either way the query has at most 60 sentences, and holds the type as often as real text does.
    """

    def __init__(self, task: TargetTask, probability: float, count: int) -> None:
        self._task, self._probability, self._count = task, probability, count
        holders: dict[str, list[int]] = {}
        for index, example in enumerate(task.source):
            for label in types_of([example]):
                holders.setdefault(label, []).append(index)
        self._holders = {label: holders[label] for label in sorted(holders) if len(holders[label]) > 1}
        if probability < 1 and not self._holders:
            raise InputError(f"the training data has no type but {task.target!r} in two sentences or more")

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | list[Episode]:
        if isinstance(index, slice):
            return [self[number] for number in range(self._count)[index]]
        rng = random.Random(f"{self._task.seed}/{range(self._count)[index]}")
        return self._on_target(rng) if rng.random() < self._probability else self._on_source(rng)

    def _on_target(self, rng: random.Random) -> Episode:
        task, half = self._task, self._task.sentences // 2
        holders, empties = (
            rng.sample(task.in_domain[: task.sentences], task.sentences),
            task.in_domain[task.sentences :],
        )
        rest = holders[half:] + rng.sample(empties, len(empties) // 2)
        return Episode(support=holders[:half], query=rng.sample(rest, min(len(rest), _QUERY)), types=[task.target])

    def _on_source(self, rng: random.Random) -> Episode:
        source, label = self._task.source, rng.choice(list(self._holders))
        holders = rng.sample(self._holders[label], len(self._holders[label]))
        size, count = min(_SUPPORT, len(holders) // 2), min(_QUERY, len(source))
        # Drawing the number first keeps the frequency that the type had before the support was taken out.
        drawn = [source[index] for index in rng.sample(range(len(source)), count)]
        empties = [example for example in drawn if not _holds(example, label)]
        support, positives = (
            [source[i] for i in part] for part in (holders[:size], holders[size:][: count - len(empties)])
        )
        return Episode(
            support=only_types(support, [label]), query=only_types(positives + empties, [label]), types=[label]
        )
