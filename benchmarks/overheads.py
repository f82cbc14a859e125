"""What tagging costs outside the encoder, and how that grows with the types and with the input.

python benchmarks/overheads.py DATA/suite --tagger TAGGER --out benchmarks/overheads.json
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from measuring import peak_megabytes, save_texts
from recording import write_result

from hf_psdc import InputWarning, load_method, read_examples
from hf_psdc.formats.records import read_records
from hf_psdc.serving.bulk import as_line, tag_records


def with_types(examples: list[Any], count: int) -> list[Any]:
    """The examples with their mentions dealt out among `count` made-up types."""
    names = cycle(f"type {number}" for number in range(count))
    return [{**example, "entities": [{**e, "label": next(names)} for e in example["entities"]]} for example in examples]


def encoder_share(model: Any, source: Path) -> float:
    """The encoder's share of the time from file to file. Both are from one run, so noise cancels."""
    encode, inside = model.tagging_encoder(), []

    def timed(*inputs: Any) -> Any:
        started = time.perf_counter()
        hidden = encode(*inputs)
        inside.append(time.perf_counter() - started)
        return hidden

    model.use_encoder(timed)
    started = time.perf_counter()
    with source.with_suffix(".out").open("w", encoding="utf-8") as file:
        file.writelines(map(as_line, tag_records(model, read_records(source))))
    return sum(inside) / (time.perf_counter() - started)


def run_command(*arguments: Any) -> tuple[float, int]:
    """The seconds and the peak megabytes of `hf-psdc ARGUMENTS`."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "hf_psdc", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"hf-psdc {arguments[0]} failed")
    return time.perf_counter() - started, peak_megabytes(usage)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--tagger", type=Path, required=True, help="a fitted model for the memory figures")
    parser.add_argument("--starters", nargs="+", default=["small", "base"])
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    texts = [e["text"] for path in sorted(options.suite.glob("*/test.conll")) for e in read_examples(path)]
    examples = read_examples(options.suite / "music/support-5-0.conll")

    result: dict[str, Any] = {"help_seconds": round(median(run_command("--help")[0] for _ in range(9)), 2)}
    with tempfile.TemporaryDirectory() as folder:
        # A child starts with its parent's peak, so this comes before any model is loaded here.
        for size in (10_000, 100_000):
            source = save_texts(islice(cycle(texts), size), Path(folder, "many.jsonl"))
            seconds, peak = run_command("predict", options.tagger, source, "--out", Path(folder, f"{size}.jsonl"))
            result[f"{size} sentences"] = {"peak_mb": peak, "seconds": round(seconds)}
        source = save_texts(texts[::10], Path(folder, "some.jsonl"))
        for name in options.starters:
            model = load_method(name)
            few, many = (
                encoder_share(model.fit(with_types(examples, count), steps=0, progress=False), source)
                for count in (2, 50)
            )
            result[name] = {"encoder_share": round(few, 3), "fifty_types_against_two": round(few / many, 3)}
    print(result)
    write_result(options.out, result)


if __name__ == "__main__":
    main()
