"""How long the page takes from an accepted example to the next text, chosen and tagged by the updated model.

python benchmarks/labelling.py DATA/crossner/music/test.txt --examples 0 200 --out benchmarks/labelling.json
"""

import argparse
import json
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from recording import write_result

from hf_psdc import InputWarning, load_method, read_examples, write_examples
from hf_psdc.app.examples_file import ExamplesFile, digest
from hf_psdc.app.learner import Learner
from hf_psdc.app.project import Project
from hf_psdc.model.adapter import frozen_twin
from hf_psdc.model.examples import Example, types_of


def wait_until_idle(learner: Learner) -> None:
    """Stands for the time that a person spends on a text, in which the model encodes candidates."""
    learner.catch_up()
    used = -1.0
    while time.process_time() - used > 0.01:
        used = time.process_time()
        time.sleep(0.3)


def run_one(model: Any, corpus: list[Example], held: int, accepts: int, folder: Path) -> dict[str, float]:
    gold, types = {digest(example["text"]): example for example in corpus}, types_of(corpus)
    write_examples(corpus[:held], folder / "examples.jsonl")
    clock: list[float] = []
    processor: list[float] = []
    with closing(ExamplesFile(folder / "examples.jsonl")) as file:
        project = Project(file, [{"text": example["text"]} for example in corpus])
        for name in types:
            project.add_type(name)
        with closing(Learner(project, lambda: frozen_twin(model), folder / "model")) as learner:
            key = project.take("tab", [])
            while key and len(clock) < accepts:
                wait_until_idle(learner)
                started = time.perf_counter(), time.process_time()
                project.accept(key, gold[key]["entities"], types, None)
                if key := project.take("tab", [digest(text) for text in learner.rank().result()]):
                    learner.tag(gold[key]["text"]).result()
                clock.append(time.perf_counter() - started[0])
                processor.append(time.process_time() - started[1])
    figures = {"seconds": clock, "cpu_seconds": processor}
    return {f"{how.__name__}_{name}": round(how(times), 2) for name, times in figures.items() for how in (median, max)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="labelled sentences, whose gold labels answer")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default="small")
    parser.add_argument("--examples", type=int, nargs="+", default=[0], help="how many are labelled at the start")
    parser.add_argument("--accepts", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)

    runs = json.loads(options.out.read_bytes())["runs"] if options.out.exists() else {}
    model, corpus = load_method(options.base), read_examples(options.corpus)
    for held in options.examples:
        with tempfile.TemporaryDirectory() as folder:
            key = f"{options.base}, {options.corpus.parent.name}, {held} examples"
            runs[key] = run_one(model, corpus, held, options.accepts, Path(folder))
        write_result(options.out, {"runs": runs})
        print(key, runs[key])


if __name__ == "__main__":
    main()
