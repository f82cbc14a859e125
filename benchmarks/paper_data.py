"""The data of the two papers: the official files where a data folder has them, and stand-ins where it does not.

few-nerd/episodes/{inter,intra}/{train,dev,test}_N_K.jsonl     official episodes
few-nerd/{inter,intra}/{train,dev,test}.txt                    official sentences; inter/train_part.txt stands in
few-nerd/full.txt                                              sentences with all 66 types labelled
hou2020/xval_ner/ner_{train,test}_ID.json                      Cross-NER, 1-shot
wikigold/wikigold.txt                                          stands in for Cross-NER's News
ontonotes/{train,dev,test}.conll                               for those who hold a licence
"""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from hf_psdc import EpisodeSampler, InputError, read_episodes, read_examples
from hf_psdc.evaluation.episodes import only_types
from hf_psdc.model.examples import Episode, Example, types_of
from hf_psdc.training.corpora import without_unlabelled_names
from hf_psdc.training.target_task import TargetTask

CROSS_NER = {"News": 1, "Wiki": 2, "Social": 3, "Mixed": 4}
_INTRA = {
    "train": (("person", "other", "art", "product"), (0.0, 0.6)),
    "test": (("organization", "location"), (0.6, 1.0)),
}


@dataclass(frozen=True)
class File:
    """A file in the data folder. Its repr and its JSON leave out where that folder is."""

    name: str
    sha256: str
    path: Path = field(repr=False)


@cache
def data_file(data: Path, *names: str) -> File:
    """The first of `names` that is there."""
    for name in names:
        if (data / name).is_file():
            return File(name, hashlib.sha256((data / name).read_bytes()).hexdigest(), data / name)
    raise InputError(f"{data} has no {' or '.join(names)}")


@dataclass(frozen=True)
class Corpus:
    """Labelled sentences.

    Args:
        part: A range within 0..1. A sentence's text decides where it falls, so disjoint ranges share no sentence.
        prefixes: Keep only the types that start with one of these. The others become O.
        without: Leave out the sentences of these files.
        lower_case: As in the official episodes of both benchmarks.
        skip_unlabelled_names: Leave out the sentences that seem to show a name as O.
    """

    file: File
    part: tuple[float, float] = (0.0, 1.0)
    prefixes: tuple[str, ...] = ("",)
    without: tuple[File, ...] = ()
    lower_case: bool = True
    skip_unlabelled_names: bool = False

    def load(self) -> list[Example]:
        return _load_corpus(self)


@cache
def _load_corpus(corpus: Corpus) -> list[Example]:
    unwanted = {example["text"].lower() for file in corpus.without for example in read_examples(file.path)}
    kept = [
        example
        for example in read_examples(corpus.file.path)
        if (text := example["text"].lower()) not in unwanted
        and corpus.part[0] <= zlib.crc32(text.encode()) / 2**32 < corpus.part[1]
    ]
    kept = only_types(kept, {name for name in types_of(kept) if name.startswith(corpus.prefixes)})
    if corpus.skip_unlabelled_names:
        kept = without_unlabelled_names(kept)
    return [{**example, "text": _lowered(example["text"])} for example in kept] if corpus.lower_case else kept


def _lowered(text: str) -> str:
    """A few letters grow when they are lower-cased, which would move the offsets."""
    return text.lower() if len(text.lower()) == len(text) else "".join(letter.lower()[0] for letter in text)


@dataclass(frozen=True)
class Episodes:
    """The first `count` episodes of a file, or as many sampled from a corpus. `departure` says what stands in."""

    source: File | Corpus
    count: int
    n_way: int | None = None
    k_shot: int | None = None
    departure: str | None = None

    def load(self, seed: int = 0) -> Sequence[Episode]:
        if isinstance(self.source, File):
            return read_episodes(self.source.path, self.count)
        return EpisodeSampler(self.source.load(), self.n_way or 5, self.k_shot or 1, count=self.count, seed=seed)

    def sentences(self) -> list[Example]:
        if isinstance(self.source, Corpus):
            return self.source.load()
        return list({e["text"]: e for episode in self.load() for e in episode["support"] + episode["query"]}.values())


@dataclass(frozen=True)
class Target:
    """ProtoNER's setting, for the type `name`. It is scored on the first `count` sentences of `test`."""

    source: Corpus
    pool: Corpus
    test: Corpus
    name: str
    shown: int
    count: int | None
    departure: str | None = None

    def task(self, seed: int) -> TargetTask:
        return TargetTask(self.source.load(), self.pool.load(), self.name, sentences=self.shown, seed=seed)

    def test_sentences(self) -> list[Example]:
        """In an order that has nothing to do with that of the file, so that the first are a fair sample."""
        return sorted(self.test.load(), key=lambda e: hashlib.sha256(e["text"].encode()).digest())[: self.count]


def few_nerd(data: Path, mode: str, split: str, count: int, n_way: int = 5, k_shot: int = 1) -> Episodes:
    """Episodes of `mode`, "inter" or "intra"."""
    official = f"few-nerd/episodes/{mode}/{split}_{n_way}_{k_shot}.jsonl"
    if (data / official).is_file():
        return Episodes(data_file(data, official), count)
    names = [f"few-nerd/{mode}/{split}{ending}.txt" for ending in ("", "_part")]
    if mode == "intra" and not (data / names[0]).is_file():
        corpus = Corpus(data_file(data, "few-nerd/full.txt"), _INTRA[split][1], _INTRA[split][0])
        return Episodes(corpus, count, n_way, k_shot, "INTRA is cut from other Few-NERD sentences by coarse type")
    held_out = [f"few-nerd/{mode}/{other}.txt" for other in ("dev", "test") if split == "train"]
    corpus = Corpus(data_file(data, *names), without=tuple(data_file(data, name) for name in held_out))
    origin = "the official sentences" if corpus.file.name == names[0] else "a part of the official sentences"
    return Episodes(corpus, count, n_way, k_shot, f"{split} episodes are sampled from {origin}")


def for_a_short_run(episodes: Episodes) -> Episodes:
    """Training episodes without the sentences that show the other splits' entities as O, as far as capitals tell."""
    if isinstance(episodes.source, File):
        return episodes
    departure = f"{episodes.departure}; training skips sentences that seem to hold an unlabelled name"
    return replace(episodes, source=replace(episodes.source, skip_unlabelled_names=True), departure=departure)


def cross_ner(data: Path, domain: str, split: str, count: int) -> Episodes:
    return Episodes(data_file(data, cross_ner_name(domain, split)), count)


def cross_ner_name(domain: str, split: str) -> str:
    return f"hou2020/xval_ner/ner_{split}_{CROSS_NER[domain]}.json"


def cross_ner_sources(data: Path, domain: str) -> tuple[Episodes, ...]:
    """The episodes to train on, for a test on `domain`."""
    if (data / cross_ner_name(domain, "train")).is_file():
        return (cross_ner(data, domain, "train", 20_000),)
    other = "Social" if domain == "Wiki" else "Wiki"
    news = Episodes(Corpus(data_file(data, "wikigold/wikigold.txt")), 200, 4, 1, "WikiGold stands in for News")
    return cross_ner(data, other, "test", 200), news


def has_ontonotes(data: Path) -> bool:
    return (data / "ontonotes").is_dir()


def target(data: Path, name: str, shown: int, count: int | None) -> Target:
    if has_ontonotes(data):
        source, pool, test = (
            Corpus(data_file(data, f"ontonotes/{split}.conll"), lower_case=False) for split in ("train", "dev", "test")
        )
        return Target(source, pool, test, name, shown, count)
    parts = [(0.0, 0.6), (0.6, 0.8), (0.8, 1.0)]
    source, pool, test = (Corpus(data_file(data, "few-nerd/full.txt"), part, lower_case=False) for part in parts)
    return Target(source, pool, test, name, shown, count, "Few-NERD stands in for OntoNotes")
