"""The few-example suite: fit on a support file, tag ordinary text, and score it. Run again, it goes on where it was.

python benchmarks/suite.py DATA/suite --base base --split test --out benchmarks/suite/base.json
"""

import argparse
import hashlib
import json
import tempfile
import time
import warnings
from pathlib import Path
from statistics import mean
from typing import Any

from fine_tuning import FineTuning
from recording import add_matmul_option, environment, resume_result, write_result

from hf_psdc import InputWarning, export_onnx, load_method, read_examples, score_entities
from hf_psdc.evaluation.scoring import count_entities, count_spans


def files_of(folder: Path, shots: int, seed: int, split: str) -> tuple[Path, Path]:
    """The support and the text to score. The extra suite has one support, as JSON Lines."""
    if (folder / f"{split}.jsonl").exists():
        return folder / f"support-{shots}.jsonl", folder / f"{split}.jsonl"
    return folder / f"support-{shots}-{seed}.conll", folder / f"{split}.conll"


def through_onnx(model: Any, held_out: list[Any]) -> dict[str, float]:
    """F1 in int8, and how well float32 agrees with torch on the first texts."""
    texts = [example["text"] for example in held_out]
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        agreement = export_onnx(folder, texts[:20])["onnx-fp32"]["f1"]
        found = load_method(folder, backend="onnx").predict(texts)
    f1 = score_entities([example["entities"] for example in held_out], found)["f1"]
    return {"int8_f1": round(100 * f1, 2), "fp32_agreement": round(100 * agreement, 2)}


def run_one(model: Any, support: Path, gold: Path, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    examples, held_out = read_examples(support), read_examples(gold)[:: options.every]
    started = time.perf_counter()
    model.fit(examples, seed=seed, progress=False, **options.fit)
    seconds = time.perf_counter() - started
    wanted, found = [e["entities"] for e in held_out], model.predict(e["text"] for e in held_out)
    scores = score_entities(wanted, found)
    sure = count_entities(wanted, [[e for e in entities if e.get("score", 0) > 0.9] for entities in found])
    return {
        **{name: round(100 * scores[name], 2) for name in ("f1", "precision", "recall")},
        "span_f1": round(100 * count_spans(wanted, found).f1, 2),
        "above_0.9": {"right": sure.correct, "all": sure.predicted, "of": sum(map(len, found))},
        **(through_onnx(model, held_out) if options.onnx else {}),
        "sentences": len(examples),
        "fit_seconds": round(seconds, 1),
        "data_sha256": hashlib.sha256(support.read_bytes() + gold.read_bytes()).hexdigest()[:16],
        "environment": environment(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path, help="a folder for each domain, with support, dev and test files")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default="base", help="a starter, a checkpoint or an encoder")
    parser.add_argument("--peer", action="store_true", help="fine-tune the encoder in the ordinary way instead")
    parser.add_argument("--onnx", action="store_true", help="also export each model, and score it in int8")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--shots", type=int, nargs="+", default=[1, 5, 20])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--domains", nargs="+", help="all by default")
    parser.add_argument("--every", type=int, default=1, help="score only every nth sentence")
    parser.add_argument("--fit", type=json.loads, default={}, help="options of `fit`, as JSON")
    add_matmul_option(parser)
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)

    settings = {name: getattr(options, name) for name in ("base", "peer", "split", "every", "fit")}
    result = resume_result(options.out, settings, parser)
    model, runs = (FineTuning if options.peer else load_method)(options.base), result["runs"]
    domains = options.domains or sorted(path.name for path in options.suite.iterdir() if path.is_dir())
    for shots in options.shots:
        for seed in options.seeds:
            for domain in domains:
                if (key := f"{domain}/{shots}/{seed}") not in runs:
                    files = files_of(options.suite / domain, shots, seed, options.split)
                    runs[key] = run_one(model, *files, seed, options)
                    write_result(options.out, result)
        means = {domain: mean(runs[f"{domain}/{shots}/{seed}"]["f1"] for seed in options.seeds) for domain in domains}
        each = (f"{domain} {f1:.1f}" for domain, f1 in means.items())
        print(f"{shots} mentions: mean F1 {mean(means.values()):.1f}", *each, sep=", ")


if __name__ == "__main__":
    main()
