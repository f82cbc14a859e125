"""Time and peak memory for one document of 100 kB and one of 1 MB, each in a process of its own.

python benchmarks/long_documents.py TAGGER DATA/suite/music/dev.conll
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from recording import write_result

from hf_psdc import load_method, read_examples


def measure(tagger: str, source: Path, size: int) -> dict[str, float]:
    model = load_method(tagger)
    text = " ".join(example["text"] for example in read_examples(source))
    # The numbers shift each copy against the windows, so that no window is met twice.
    document = " ".join(f"{'1 ' * copy}{text}" for copy in range(size // len(text) + 1))[:size]
    model.predict(document[:2000])
    started = time.perf_counter()
    entities = model.predict(document)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "peak_mb": round(peak / 1e6),
        "entities": len(entities),
        "last_entity_ends_at": entities[-1]["end"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tagger", help="a fitted model")
    parser.add_argument("source", type=Path, help="examples, whose texts are joined into the documents")
    options = parser.parse_args()
    results = {}
    for characters in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[str(characters)] = pool.submit(measure, options.tagger, options.source, characters).result()
    print(results)
    write_result(Path(__file__).with_suffix(".json"), results)
