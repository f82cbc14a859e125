"""Seeded N-way K~2K-shot episodes, by the rule of Few-NERD (Ding et al. 2021), or with queries like real text."""

import math
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import overload

from ..formats.reading import as_examples
from ..model.examples import Episode, Example, InputError, InputWarning

# The greedy rule can paint itself into a corner, so a draw starts over with new types, this many times at most.
_ATTEMPTS = 200
# After this many, types are picked from those that share sentences: some types never stand alone.
_UNIFORM_ATTEMPTS = 50


class EpisodeSampler(Sequence[Episode]):
    """`count` episodes, each drawn when it is asked for. Episode `i` follows from `seed` and `i` alone.

    An episode has `n_way` types. Its support holds K to 2K mentions of each, and so does its query, in other
    sentences. Every sentence has an entity, and none has an entity of another type. Episodes share their examples
    with the corpus: copy one before changing it.

    Args:
        corpora: A list of examples, or a mapping from names to such lists. An episode comes from one corpus.
        n_way: The number of types in an episode.
        k_shot: K for the support.
        count: The number of episodes.
        seed: Another seed gives other episodes.
        weights: Each corpus's share of the episodes, by name or in order. Equal by default.
        k_query: K for the query. `k_shot` by default.
        realistic: Let sentences of both sets hold entities of other types, which keep their labels, and take half
            the query at random from the whole corpus, entity-free sentences included.
        query_size: The number of sentences in a realistic query, of which at most half are chosen for their types.
            By default, twice the number that `k_query` takes.

    Raises:
        InputError: A corpus cannot give such episodes. If creation succeeds, every episode can be drawn.
    """

    def __init__(
        self,
        corpora: Sequence[Example] | Mapping[str, Sequence[Example]],
        n_way: int,
        k_shot: int,
        *,
        count: int,
        seed: int = 0,
        weights: Mapping[str, float] | Sequence[float] | None = None,
        k_query: int | None = None,
        realistic: bool = False,
        query_size: int | None = None,
    ) -> None:
        sizes = {"n_way": n_way, "k_shot": k_shot, "count": count, "k_query": k_query, "query_size": query_size}
        for name, size in sizes.items():
            if size is not None and size < 1:
                raise InputError(f"{name} must be at least 1, not {size}")
        if query_size is not None and not realistic:
            raise InputError("query_size applies only to realistic episodes; k_query sets the size of other queries")
        named = corpora if isinstance(corpora, Mapping) else {"the corpus": corpora}
        shares = _shares(list(named), weights)
        shape = _Shape(n_way, k_shot, k_query or k_shot, realistic, query_size)
        self._count, self._seed = count, seed
        self._corpora = [_Corpus(name, as_examples(named[name]), shape) for name in shares]
        self._weights = list(shares.values())

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Episode]:
        return (self[index] for index in range(self._count))

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | list[Episode]:
        if isinstance(index, slice):
            return [self[number] for number in range(self._count)[index]]
        # A string seed goes through SHA-512, not hash(), so it is the same in every process.
        rng = random.Random(f"{self._seed}/{range(self._count)[index]}")
        return rng.choices(self._corpora, self._weights)[0].draw(rng)


def _shares(names: list[str], weights: Mapping[str, float] | Sequence[float] | None) -> dict[str, float]:
    """The weight of each corpus that has one above zero."""
    if not names:
        raise InputError("there is no corpus to draw episodes from")
    if weights is None:
        weights = [1.0] * len(names)
    if len(weights) != len(names) or (isinstance(weights, Mapping) and set(weights) != set(names)):
        raise InputError(f"give one weight for each corpus ({', '.join(names)}), not {weights}")
    values = [weights[name] for name in names] if isinstance(weights, Mapping) else list(weights)
    if not all(0 <= value < math.inf for value in values) or not any(values):
        raise InputError(f"weights must be finite, not negative and not all zero, not {weights}")
    return {name: value for name, value in zip(names, values, strict=True) if value}


@dataclass(frozen=True)
class _Shape:
    n_way: int
    k_shot: int
    k_query: int
    realistic: bool
    query_size: int | None


class _Stuck(Exception):
    """No sentence is left that could add a mention of `label`."""

    def __init__(self, label: str, reached: int) -> None:
        self.label, self.reached = label, reached


class _Corpus:
    """One corpus, indexed so that a draw looks only at sentences that it may take."""

    def __init__(self, name: str, examples: Sequence[Example], shape: _Shape) -> None:
        self.name, self.examples, self.shape = name, list(examples), shape
        self.mentions = [Counter(entity["label"] for entity in example["entities"]) for example in self.examples]
        self.holders: dict[str, list[int]] = defaultdict(list)
        # For each type, its sentences by the set of types that they hold.
        self.groups: dict[str, dict[frozenset[str], list[int]]] = defaultdict(dict)
        most = 2 * max(shape.k_shot, shape.k_query)
        for index, mentions in enumerate(self.mentions):
            if not shape.realistic and (len(mentions) > shape.n_way or any(n > most for n in mentions.values())):
                continue
            present = frozenset(mentions)
            for label, number in mentions.items():
                if number <= most:
                    self.holders[label].append(index)
                    self.groups[label].setdefault(present, []).append(index)
        self.types = self._usable_types()
        # Proof that the request can be met, and the last resort of a draw that runs out of attempts.
        self.witness = self._find_witness()

    def draw(self, rng: random.Random) -> Episode:
        try:
            types, support, query = self._search(rng)
        except _Stuck:
            types, support, query = self.witness
        if self.shape.realistic:
            query = self._mix_in_real_text(support, query, rng)
        return {
            "support": [self.examples[index] for index in support],
            "query": [self.examples[index] for index in query],
            "types": list(types),
        }

    def _usable_types(self) -> list[str]:
        shape, totals = self.shape, Counter(label for mentions in self.mentions for label in mentions.elements())
        needed, usable, scarce = shape.k_shot + shape.k_query, [], []
        for label in sorted(totals):
            holders = self.holders[label]
            count = sum(self.mentions[index][label] for index in holders)
            if count < needed:
                unusable = f" ({totals[label] - count} more in sentences too crowded)" if count < totals[label] else ""
                scarce.append(f"{label!r} has {count} of the {needed} mentions needed{unusable}")
            elif len(holders) < 2:
                scarce.append(f"{label!r} is in 1 sentence of the 2 needed")
            else:
                usable.append(label)
        reasons = "; ".join(scarce[:10]) + (f"; and {len(scarce) - 10} more types" if len(scarce) > 10 else "")
        if len(usable) < shape.n_way:
            raise InputError(
                f"{self._refusal()}: it has {len(usable)} usable types of the {shape.n_way} needed"
                + (f". For support and query together, {reasons}" if scarce else f" {usable}")
            )
        if scarce:
            warnings.warn(f"{self.name}: rare types are left out of episodes: {reasons}", InputWarning, stacklevel=2)
        return usable

    def _find_witness(self) -> tuple[list[str], list[int], list[int]]:
        try:
            return self._search(random.Random(0))
        except _Stuck as stuck:
            rule = "keep every type within 2K mentions"
            if not self.shape.realistic:
                rule += " and hold no other types (realistic episodes allow other types)"
            raise InputError(
                f"{self._refusal()}: {_ATTEMPTS} attempts failed. In the last, {stuck.label!r} got {stuck.reached} of "
                f"the {self.shape.k_shot + self.shape.k_query} mentions needed for support and query together. "
                f"Too few of its sentences {rule}"
            ) from None

    def _refusal(self) -> str:
        return f"{self.name} cannot give {self.shape.n_way}-way {self.shape.k_shot}-shot episodes"

    def _search(self, rng: random.Random) -> tuple[list[str], list[int], list[int]]:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._attempt(rng, related=attempt >= _UNIFORM_ATTEMPTS)
            except _Stuck:
                continue
        return self._attempt(rng, related=True)

    def _attempt(self, rng: random.Random, related: bool) -> tuple[list[str], list[int], list[int]]:
        types = self._related_types(rng) if related else rng.sample(self.types, self.shape.n_way)
        allowed, pools = set(types), {}
        for label in types:
            pools[label] = self.holders[label] if self.shape.realistic else self._holding_only(label, allowed)
            if not pools[label]:
                raise _Stuck(label, 0)
        support = self._fill(pools, self.shape.k_shot, [], rng)
        return types, support, self._fill(pools, self.shape.k_query, support, rng)

    def _holding_only(self, label: str, allowed: set[str]) -> list[int]:
        pool: list[int] = []
        for present, indices in self.groups[label].items():
            if present <= allowed:
                pool += indices
        return pool

    def _related_types(self, rng: random.Random) -> list[str]:
        """Types gathered from random sentences, so that a type comes with the company that it keeps."""
        types: list[str] = []
        for label in rng.sample(self.types, len(self.types)):
            company = self.mentions[rng.choice(self.holders[label])]
            types += [other for other in company if other in self.types and other not in types]
            if len(types) >= self.shape.n_way:
                break
        return types[: self.shape.n_way]

    def _fill(self, pools: dict[str, list[int]], k: int, support: list[int], rng: random.Random) -> list[int]:
        """Add sentences until each type has `k` mentions, uniformly among those that help and keep all within 2k."""
        wanting = {label: list(pool) for label, pool in pools.items()}
        counts, used, chosen = dict.fromkeys(pools, 0), set(support), []
        while wanting:
            for label, pool in wanting.items():
                if not pool:
                    raise _Stuck(label, counts[label] + sum(self.mentions[index][label] for index in support))
            pool = rng.choices(list(wanting.values()), [len(pool) for pool in wanting.values()])[0]
            place = rng.randrange(len(pool))
            index = pool[place]
            mentions = {label: number for label, number in self.mentions[index].items() if label in counts}
            if index in used or any(counts[label] + number > 2 * k for label, number in mentions.items()):
                pool[place] = pool[-1]  # Counts only grow, so this sentence will never fit again.
                pool.pop()
            # A sentence that lies in several pools comes up that much more often; this evens it out.
            elif rng.randrange(sum(label in wanting for label in mentions)) == 0:
                chosen.append(index)
                used.add(index)
                for label, number in mentions.items():
                    counts[label] += number
                    if counts[label] >= k:
                        wanting.pop(label, None)
        return chosen

    def _mix_in_real_text(self, support: list[int], query: list[int], rng: random.Random) -> list[int]:
        size = self.shape.query_size or 2 * len(query)
        query = rng.sample(query, min(len(query), (size + 1) // 2))
        used = {*support, *query}
        anything = rng.sample(range(len(self.examples)), min(len(self.examples), size + len(support)))
        query += [index for index in anything if index not in used][: size - len(query)]
        rng.shuffle(query)
        return query
