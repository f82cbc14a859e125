"""Do suggested sentences teach more than random ones? Gold labels answer. Run again, it goes on where it was.

python benchmarks/suggesting.py DATA --base small --split test --out benchmarks/suggesting.json

Both sides draw from one sample of a corpus's training and dev files, and end with the same full fit. As on the page,
sentences come in order until one has an entity, and after that the model is refreshed before each choice.
"""

import argparse
import hashlib
import json
import random
import time
import warnings
from pathlib import Path
from statistics import mean
from typing import Any

from recording import resume_result, write_result

from hf_psdc import InputWarning, load_method, read_examples, score_entities
from hf_psdc.model.adapter import frozen_twin
from hf_psdc.model.examples import Example, types_of
from hf_psdc.suggesting import POOL_SIZE, Suggester

SIDES = ("random", "suggested")


def read_domain(data: Path, domain: str, split: str) -> tuple[list[Example], list[Example]]:
    """The sentences to draw from, and those to score on. Of the dev file, half is scored and half may be drawn."""
    held_out = read_examples(data / "suite" / domain / f"{split}.conll")[:: 2 if split == "dev" else 1]
    corpus = data / domain if (data / domain).is_dir() else data / "crossner" / domain
    unlabelled = {e["text"]: e for name in ("train", "dev") for e in read_examples(corpus / f"{name}.txt")}
    for example in held_out:
        unlabelled.pop(example["text"], None)
    return list(unlabelled.values()), held_out


def suggested(model: Any, pool: list[Example], count: int) -> list[Example]:
    waiting = {example["text"]: example for example in pool}
    chosen: list[Example] = []
    suggester = Suggester(model)
    while len(chosen) < count:
        text = next(iter(waiting))
        if types_of(chosen):
            model.refresh(chosen)
            suggester.read(example["text"] for example in pool)
            (text,) = suggester.choose(list(waiting), [example["text"] for example in chosen], 1)
        chosen.append(waiting.pop(text))
    return chosen


def run_one(base: Any, side: str, pool: list[Example], held_out: list[Example], count: int, seed: int) -> Any:
    started = time.process_time()
    examples = suggested(frozen_twin(base), pool, count) if side == "suggested" else pool[:count]
    model: Any = frozen_twin(base)
    model.fit(examples, seed=seed, progress=False)
    scores = score_entities([e["entities"] for e in held_out], model.predict(e["text"] for e in held_out))
    return {
        "f1": round(100 * scores["f1"], 2),
        "words": sum(len(example["text"].split()) for example in examples),
        "mentions": sum(len(example["entities"]) for example in examples),
        "types": len(types_of(examples)),
        "cpu_seconds": round(time.process_time() - started, 1),
        "data_sha256": hashlib.sha256(json.dumps([pool, held_out]).encode()).hexdigest()[:16],
    }


def means(runs: list[dict[str, Any]]) -> dict[str, float]:
    return {name: round(mean(run[name] for run in runs), 2) for name in ("f1", "words", "mentions", "types")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds suite/, and each corpus's train.txt and dev.txt")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default="small")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--count", type=int, default=40, help="sentences to label")
    parser.add_argument("--pool", type=int, default=POOL_SIZE, help="sentences to choose them from")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--domains", nargs="+", help="all by default")
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)

    settings = {name: getattr(options, name) for name in ("base", "split", "count", "pool")}
    result = resume_result(options.out, settings, parser)
    base, runs = load_method(options.base), result["runs"]
    domains = options.domains or sorted(path.name for path in (options.data / "suite").iterdir() if path.is_dir())
    for domain in domains:
        unlabelled, held_out = read_domain(options.data, domain, options.split)
        for seed in options.seeds:
            pool = random.Random(seed).sample(unlabelled, min(options.pool, len(unlabelled)))
            for side in SIDES:
                if (key := f"{domain}/{seed}/{side}") not in runs:
                    runs[key] = run_one(base, side, pool, held_out, options.count, seed)
                    write_result(options.out, result)
        print(domain, {side: means([runs[f"{domain}/{seed}/{side}"] for seed in options.seeds]) for side in SIDES})
    names = [f"{domain}/{seed}" for domain in domains for seed in options.seeds]
    overall = {side: means([runs[f"{name}/{side}"] for name in names]) for side in SIDES}
    gain = round(overall["suggested"]["f1"] - overall["random"]["f1"], 2)
    result["mean"] = {"domains": domains, "seeds": options.seeds, **overall, "f1_gain": gain}
    write_result(options.out, result)
    print(f"mean {overall}; suggested sentences gain {gain} F1")


if __name__ == "__main__":
    main()
