"""Tagging speed beside the stock pipeline and SpanMarker, from file to file. Run it on an idle machine.

python benchmarks/speed.py DATA/suite TAGGER... --span-marker OTHER_ENV/bin/python --out benchmarks/speed.json

Each tagger is a fitted, exported folder. All systems stay loaded and take turns on slices of the sentences, so that
a slow spell of the machine falls on them alike.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measuring import save_texts
from recording import write_result

from hf_psdc import read_examples

_SLICES, _BATCH_SIZES, _STOCK = 16, (1, 2, 4, 8, 16, 32), "stock pipeline"


class Worker:
    def __init__(self, python: str, *arguments: str) -> None:
        started = time.perf_counter()
        command = [python, str(Path(__file__).with_name("speed_worker.py")), *arguments]
        self._process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._reply()
        self.start_up, self.batch_size, self.peak_mb = time.perf_counter() - started, 4, 0.0
        self.sentences, self.seconds = 0, 0.0

    def ask(self, job: str, source: Path, batch_size: int | None = None) -> float:
        print(json.dumps([job, str(source), batch_size or self.batch_size]), file=self._process.stdin, flush=True)
        reply = self._reply()
        self.peak_mb = reply["peak_mb"]
        return reply["seconds"]

    def _reply(self) -> dict[str, float]:
        return json.loads(self._process.stdout.readline() or sys.exit(f"{self._process.args} stopped"))


def measure(workers: dict[str, Worker], texts: list[str], scratch: Path) -> dict[str, dict[str, Any]]:
    sample = save_texts(texts[:: max(1, len(texts) // 64)], scratch / "sample.jsonl")
    stock = workers[_STOCK]
    trials = {size: stock.ask("file", sample, size) for size in _BATCH_SIZES}
    stock.batch_size = min(trials, key=trials.__getitem__)
    for number in range(_SLICES):
        for name, worker in workers.items():
            # SpanMarker is too slow to get them all, and the rows that are only for orientation need fewer.
            every = 100 if name == "SpanMarker" else 4 if name.endswith(("fp32", "encoder")) else 1
            part = texts[::every][number::_SLICES]
            worker.seconds += worker.ask("file", save_texts(part, scratch / "slice.jsonl"))
            worker.sentences += len(part)
        print(number + 1, {name: round(w.sentences / w.seconds, 1) for name, w in workers.items()}, file=sys.stderr)
    singles = save_texts(texts[:: max(1, len(texts) // 14)], scratch / "singles.jsonl")
    long_texts = [" ".join(texts[first :: max(2, len(texts) // 40)]) for first in range(2)]
    documents = save_texts(long_texts, scratch / "documents.jsonl")
    return {
        name: {
            "sentences": worker.sentences,
            "sentences_per_second": round(worker.sentences / worker.seconds, 1),
            "ratio": round(worker.sentences / worker.seconds / (stock.sentences / stock.seconds), 2),
            "batch_size": worker.batch_size if name in (_STOCK, "SpanMarker") else None,
            "peak_mb": round(worker.peak_mb),
            "start_up_seconds": round(worker.start_up, 1),
            "latency_ms": round(1000 * worker.ask("latency", singles), 1),
            # SpanMarker cuts a long text short, so it has no figure here.
            "document_characters_per_second": None
            if name == "SpanMarker"
            else round(sum(map(len, long_texts)) / worker.ask("file", documents)),
        }
        for name, worker in workers.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("taggers", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--span-marker", metavar="PYTHON", help="the interpreter of an environment with span-marker")
    parser.add_argument("--every", type=int, default=1, help="use only every nth sentence")
    options = parser.parse_args()
    files = sorted(options.suite.glob("*/test.conll"))
    texts = [example["text"] for path in files for example in read_examples(path)][:: options.every]

    workers = {_STOCK: Worker(sys.executable, "stock_pipeline", "dslim/bert-base-NER")}
    if options.span_marker:
        workers["SpanMarker"] = Worker(options.span_marker, "span_marker", "google-bert/bert-base-cased")
    for folder in options.taggers:
        workers[f"{folder.name}, bare encoder"] = Worker(sys.executable, "bare_encoder", str(folder))
        for backend in ("torch", "onnx-fp32", "onnx"):
            workers[f"{folder.name}, {backend}"] = Worker(sys.executable, "ours", str(folder), backend)
    with tempfile.TemporaryDirectory() as scratch:
        systems = measure(workers, texts, Path(scratch))
    write_result(options.out, {"sentences": len(texts), "systems": systems})
    for name, row in systems.items():
        print(name, row)


if __name__ == "__main__":
    main()
