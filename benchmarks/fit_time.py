"""The time and peak memory of a five-mention fit in each domain, after loading. Run it on an idle machine.

python benchmarks/fit_time.py DATA/suite --out benchmarks/fit_time.json
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from measuring import peak_megabytes
from recording import write_result

from hf_psdc import InputWarning, load_method, read_examples


def measure(starter: str, suite: Path) -> dict[str, Any]:
    warnings.simplefilter("ignore", InputWarning)
    model, seconds = load_method(starter), dict[str, dict[str, float]]()
    for name, steps in (("default", None), ("steps 0", 0)):
        for path in sorted(suite.glob("*/support-5-0.conll")):
            examples, started = read_examples(path), time.perf_counter()
            model.fit(examples, steps=steps, progress=False)
            seconds.setdefault(name, {})[path.parent.name] = round(time.perf_counter() - started, 1)
    return {"seconds": seconds, "peak_mb": peak_megabytes()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--starters", nargs="+", default=["base", "small"])
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    results = {}
    for starter in options.starters:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[starter] = pool.submit(measure, starter, options.suite).result()
    print(results)
    write_result(options.out, results)
