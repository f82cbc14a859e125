"""Scoring a method on episodes: it takes in each support set, tags the query, and forgets both."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..model.examples import Entity, Episode, Example
from .scoring import Counts, count_entities, count_spans

if TYPE_CHECKING:
    from ..model.base import FewShotTagger


@dataclass(frozen=True)
class EpisodeResult:
    """What was found in one episode's query. `typed` counts gold spans that got their type, in two-stage methods."""

    gold: list[list[Entity]]
    predicted: list[list[Any]]
    typed: Counts | None

    @property
    def counts(self) -> Counts:
        return count_entities(self.gold, self.predicted)


def only_types(examples: Iterable[Example], types: Collection[str]) -> list[Example]:
    """The examples as someone who labels only `types` would have them."""
    return [
        {"text": example["text"], "entities": [e for e in example["entities"] if e["label"] in types]}
        for example in examples
    ]


def labels_whole_words(episodes: Iterable[Episode]) -> bool:
    """Whether every support entity starts and ends at a space, as in corpora that come as lists of words."""
    return all(
        f" {example['text']} "[place] == " "
        for episode in episodes
        for example in episode["support"]
        for entity in example["entities"]
        for place in (entity["start"], entity["end"] + 1)
    )


def run_episode(
    model: "FewShotTagger", episode: Episode, *, steps: int | None = None, seed: int = 0, whole_words: bool = True
) -> EpisodeResult:
    """Adapt `model` to the support and tag the query, which it sees only as text. The model ends as it began."""
    support, query = only_types(episode["support"], episode["types"]), only_types(episode["query"], episode["types"])
    texts = [example["text"].split(" ") if whole_words else example["text"] for example in query]
    with model.adapted(support, steps=steps, seed=seed), model.remembering():
        predicted = model.predict(texts, is_split_into_words=whole_words)
        guesses = model.type_spans(query)
    gold = [example["entities"] for example in query]
    typed = None
    if guesses is not None:
        right = [e["label"] == g for pair in zip(gold, guesses, strict=True) for e, g in zip(*pair, strict=True)]
        typed = Counts(sum(right), len(right), len(right))
    return EpisodeResult(gold, predicted, typed)


def run_episodes(
    model: "FewShotTagger",
    episodes: Sequence[Episode],
    *,
    steps: int | None = None,
    seed: int = 0,
    indices: Iterable[int] | None = None,
) -> Iterator[EpisodeResult]:
    """`run_episode` on each episode, or on those at `indices`. Episode `i` has the seed `seed + i`.

    A method that leaves its encoder alone reads a sentence once, however many episodes hold it.
    """
    whole_words = labels_whole_words(episodes)
    tunes = model.config.tuning_steps if steps is None else steps
    with nullcontext() if tunes or model.support_changes_encoder else model.remembering():
        for index in range(len(episodes)) if indices is None else indices:
            yield run_episode(model, episodes[index], steps=steps, seed=seed + index, whole_words=whole_words)


def summarise(results: Sequence[EpisodeResult]) -> dict[str, float]:
    """Scores in 0..1. `f1` pools the counts of all episodes, as Few-NERD does; `episode_f1` is their plain mean."""
    counts = [result.counts for result in results]
    pooled = sum(counts, Counts())
    scores = {
        "f1": pooled.f1,
        "precision": pooled.precision,
        "recall": pooled.recall,
        "episode_f1": sum(count.f1 for count in counts) / len(counts),
        "span_f1": sum((count_spans(result.gold, result.predicted) for result in results), Counts()).f1,
    }
    if typed := [result.typed for result in results if result.typed is not None]:
        scores["typing_accuracy"] = sum(typed, Counts()).recall
    return scores
