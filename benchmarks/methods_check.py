"""Checks on the methods: SimBERT matches its published scores, and every other method gains from training.

    python benchmarks/methods_check.py run --data DATA --work runs/methods --out benchmarks/methods_check.json

Run again, it goes on where it was. It exits with 1 if a check fails.
"""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from jobs import Job, execute, new_parser
from paper_data import cross_ner, few_nerd
from report import cells_of
from schedules import BERT, MINILM, bare, trained

from hf_psdc.methods import METHODS

_SIMBERT = {"Wiki": 6.91, "Social": 5.18}
_TOLERANCE = 0.5


def make_jobs(options: argparse.Namespace) -> list[Job]:
    jobs = []
    for method in options.methods:
        if method == "simbert":
            for domain, published in _SIMBERT.items():
                test = cross_ner(options.data, domain, "test", 200)
                jobs.append(Job(method, domain, bare(method, options.simbert_encoder), test, "episode_f1", published))
        else:
            source = few_nerd(options.data, "inter", "train", 20_000)
            dev = few_nerd(options.data, "inter", "dev", options.episodes)
            model = bare(method, options.encoder, options.seed)
            jobs.append(Job(method, "before", model, dev))
            jobs.append(
                Job(method, "after", trained(model, (source,), options.minutes), dev, versus=(method, "before"))
            )
    return jobs


def verdicts(results: dict[str, Any]) -> Iterator[tuple[bool, str]]:
    cells = {names: cell[0] for names, cell in cells_of(results).items()}
    for (method, setting), job in cells.items():
        score = 100 * job["scores"][job["metric"]]
        if job["published"] is not None:
            yield (
                abs(score - job["published"]) <= _TOLERANCE,
                f"{method} on {setting} is within {_TOLERANCE} of its paper",
            )
        elif setting == "after" and (method, "before") in cells:
            yield score > 100 * cells[method, "before"]["scores"]["f1"], f"{method} gains from training"


def main(arguments: list[str] | None = None) -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), help="names, or package.module:Class")
    parser.add_argument("--minutes", type=float, default=5.0, help="each method's training time")
    parser.add_argument("--episodes", type=int, default=100, help="INTER 5-way 1~2-shot dev episodes to score on")
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--simbert-encoder", default=BERT)
    parser.add_argument("--seed", type=int, default=0)
    results = execute(parser.parse_args(arguments), make_jobs)
    checks = list(verdicts(results)) if results else []
    for passed, claim in checks:
        print("passed:" if passed else "FAILED:", claim)
    return int(not all(passed for passed, _ in checks))


if __name__ == "__main__":
    sys.exit(main())
