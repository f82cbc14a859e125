"""The few-example suite: fit on a support file, tag ordinary text, and score it. Run again, it goes on where it was.

python benchmarks/suite.py DATA/suite --base base --split test --out benchmarks/suite_base.json
"""

import argparse
import hashlib
import json
import time
import warnings
from pathlib import Path
from statistics import mean
from typing import Any

from recording import write_result

from hf_psdc import InputWarning, load_method, read_examples, score_entities
from hf_psdc.evaluation.scoring import count_spans


def run_one(model: Any, support: Path, gold: Path, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    examples, held_out = read_examples(support), read_examples(gold)[: options.limit]
    started = time.perf_counter()
    model.fit(examples, seed=seed, progress=False, **options.fit)
    seconds = time.perf_counter() - started
    wanted, found = [e["entities"] for e in held_out], model.predict(e["text"] for e in held_out)
    scores = score_entities(wanted, found)
    return {
        **{name: round(100 * scores[name], 2) for name in ("f1", "precision", "recall")},
        "span_f1": round(100 * count_spans(wanted, found).f1, 2),
        "steps": model.config.fit_state["steps"],
        "fit_seconds": round(seconds, 1),
        "data_sha256": hashlib.sha256(support.read_bytes() + gold.read_bytes()).hexdigest()[:16],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path, help="a folder for each domain, with support-K-SEED, dev and test files")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default="base")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--shots", type=int, nargs="+", default=[1, 5, 20])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--domains", nargs="+", help="all by default")
    parser.add_argument("--limit", type=int, help="score only the first sentences")
    parser.add_argument("--fit", type=json.loads, default={}, help="options of `fit`, as JSON")
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)

    settings = {name: getattr(options, name) for name in ("base", "split", "limit", "fit")}
    result = json.loads(options.out.read_bytes()) if options.out.exists() else {"settings": settings, "runs": {}}
    if result["settings"] != settings:
        parser.error(f"{options.out} holds results for other settings: {result['settings']}")
    model, runs = load_method(options.base), result["runs"]
    domains = options.domains or sorted(path.name for path in options.suite.iterdir() if path.is_dir())
    for shots in options.shots:
        means = {}
        for domain in domains:
            folder = options.suite / domain
            keys = [f"{domain}/{shots}/{seed}" for seed in options.seeds]
            for key, seed in zip(keys, options.seeds, strict=True):
                if key not in runs:
                    files = folder / f"support-{shots}-{seed}.conll", folder / f"{options.split}.conll"
                    runs[key] = run_one(model, *files, seed, options)
                    write_result(options.out, result)
            means[domain] = mean(runs[key]["f1"] for key in keys)
        print(
            f"{shots} mentions: mean F1 {mean(means.values()):.1f}",
            *(f"{d} {f:.1f}" for d, f in means.items()),
            sep=", ",
        )


if __name__ == "__main__":
    main()
