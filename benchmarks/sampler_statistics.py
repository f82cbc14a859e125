"""Compare sampled episodes with Few-NERD's official ones, and time the sampler. Prints JSON.

Usage: python benchmarks/sampler_statistics.py inter/dev.txt episode-data/inter/dev_5_1.jsonl
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Sequence
from statistics import mean

from hf_psdc import EpisodeSampler, read_episodes, read_examples
from hf_psdc.model.examples import Episode


def describe(episodes: Sequence[Episode]) -> dict[str, float]:
    """Means over the supports and the queries together."""
    sets = [examples for episode in episodes for examples in (episode["support"], episode["query"])]
    mentions = [Counter(e["label"] for example in examples for e in example["entities"]) for examples in sets]
    return {
        "types": len({label for episode in episodes for label in episode["types"]}),
        "sentences_per_set": round(mean(map(len, sets)), 2),
        "mentions_per_type": round(mean(count for counts in mentions for count in counts.values()), 3),
        "words_per_sentence": round(mean(len(example["text"].split()) for examples in sets for example in examples), 1),
    }


def milliseconds_per_episode(sampler: EpisodeSampler) -> float:
    start = time.process_time()
    list(sampler)
    return round(1000 * (time.process_time() - start) / len(sampler), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", help="Few-NERD's inter/dev.txt")
    parser.add_argument("episodes", help="the official 5-way 1~2-shot episodes drawn from it")
    arguments = parser.parse_args()
    examples, official = read_examples(arguments.sentences), read_episodes(arguments.episodes)
    samplers = {f"{n}-way {k}-shot": EpisodeSampler(examples, n, k, count=len(official)) for n, k in ((5, 1), (10, 5))}
    result = {
        "official": describe(official),
        "sampled": describe(samplers["5-way 1-shot"]),
        "cpu_ms_per_episode": {name: milliseconds_per_episode(sampler) for name, sampler in samplers.items()},
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
