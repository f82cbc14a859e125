"""The corpora that starters learn from, cleaned, balanced by type, and varied to look like text as people write it."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from generated import generate

from hf_psdc import read_examples
from hf_psdc.model.examples import Entity, Example

CREDIT = [
    "Few-NERD: Ding et al. 2021, CC BY-SA 4.0",
    "SNIPS: Coucke et al. 2018, CC0",
    "CRAFT: Bada et al. 2012, CC BY 3.0",
    "Sentences generated from templates by hf-psdc",
]
# Each corpus's share of the sentences. The order is that of the detector's heads.
SHARES = {"few-nerd": 0.62, "few-nerd-partial": 0.13, "snips": 0.12, "craft": 0.08, "generated": 0.05}
_NAMES = {"person": "person-other", "company": "organization-company", "place": "location-GPE"}
_TOKENISER_SPACES = re.compile(r" (?=[,.;:!?%)\]]|'s\b|n't\b)|(?<=[(\[$]) |(?<=\w) (?=[-/] \w)|(?<=\w [-/]) (?=\w)")
_LONGEST = 300


def load_sources(data: Path, sentences: int, seed: int) -> dict[str, list[Example]]:
    """About `sentences` examples in all, by corpus. None of them is in a suite under `data`."""
    rng = random.Random(seed)
    suites = [*data.glob("suite/*/*.conll"), *data.glob("suite-extra/*/*.jsonl")]
    seen = {_key(example) for path in suites for example in read_examples(path)}

    def read(*names: str) -> list[Example]:
        fresh = []
        for example in (example for name in names for example in read_examples(data / name)):
            if len(example["text"]) <= _LONGEST and _key(example) not in seen:
                seen.add(_key(example))
                fresh.append(_without_articles(example))
        return fresh

    corpora = {
        "few-nerd": read("few-nerd/full.txt"),
        "few-nerd-partial": read("few-nerd/partial/train_36types.txt", "few-nerd/partial/test_24types.txt"),
        "snips": read("sources/snips.conll"),
        "craft": read("sources/craft.conll"),
    }
    counts: Counter[str] = Counter()
    for name, examples in corpora.items():
        corpora[name] = _balanced(examples, round(sentences * SHARES[name]), counts, rng)
    mentions = [(e["label"], x["text"][e["start"] : e["end"]]) for x in corpora["few-nerd"] for e in x["entities"]]
    names = {kind: [text for label, text in mentions if label == wanted] for kind, wanted in _NAMES.items()}
    corpora["generated"] = [
        {**example, "entities": [{**e, "label": _NAMES.get(e["label"], e["label"])} for e in example["entities"]]}
        for example in generate(round(sentences * SHARES["generated"]), names, rng)
    ]
    return {name: _varied(examples, rng) for name, examples in corpora.items()}


def _key(example: Example) -> str:
    return re.sub(r"\W+", "", example["text"].lower())


def _without_articles(example: Example) -> Example:
    """Few-NERD has a leading "the" inside some spans and outside others. One rule is easier to learn."""
    for entity in example["entities"]:
        if example["text"].startswith("the ", entity["start"], entity["end"]):
            entity["start"] += 4
    return example


def _balanced(examples: list[Example], size: int, counts: Counter[str], rng: random.Random) -> list[Example]:
    """Pick `size` examples, each the one of a few candidates whose types have been picked least so far."""

    def worth(example: Example) -> float:
        return sum((1 + counts[label]) ** -1 for label in sorted({e["label"] for e in example["entities"]}))

    pool = rng.sample(examples, len(examples))
    candidates = min(12, 2 * len(pool) // size)
    chosen = []
    for _ in range(min(size, len(pool))):
        # One pick in five is blind, so that entity-free sentences are among them.
        places = [rng.randrange(len(pool)) for _ in range(max(1, candidates) if rng.random() < 0.8 else 1)]
        chosen.append(pool.pop(max(places, key=lambda place: worth(pool[place]))))
        counts.update(entity["label"] for entity in chosen[-1]["entities"])
    return chosen


def _varied(examples: list[Example], rng: random.Random) -> list[Example]:
    varied: list[Example] = []
    for example in examples:
        if rng.random() < 0.4:
            example = _detokenised(example)
        if rng.random() < 0.12 and len(example["text"].lower()) == len(example["text"]):
            example = {**example, "text": example["text"].lower()}
        varied.append(example)
    # A tenth become short documents, as windows over a long text hold several sentences.
    joined = len(varied) // 30 * 3
    return [_joined(varied[first : first + 3]) for first in range(0, joined, 3)] + varied[joined:]


def _detokenised(example: Example) -> Example:
    text = example["text"]
    dropped = {space.start() for space in _TOKENISER_SPACES.finditer(text)}
    moved = [0, *accumulate(index not in dropped for index in range(len(text)))]
    entities = [Entity(start=moved[e["start"]], end=moved[e["end"]], label=e["label"]) for e in example["entities"]]
    return {"text": _TOKENISER_SPACES.sub("", text), "entities": entities}


def _joined(examples: Iterable[Example]) -> Example:
    text, entities = "", []
    for example in examples:
        shift = len(text)
        entities += [
            Entity(start=e["start"] + shift, end=e["end"] + shift, label=e["label"]) for e in example["entities"]
        ]
        text += example["text"] + " "
    return {"text": text[:-1], "entities": entities}
