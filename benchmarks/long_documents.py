"""Time and peak memory for one document of 100 kB and one of 1 MB, each in a process of its own.

python benchmarks/long_documents.py TAGGER DATA/suite/music/dev.conll
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from measuring import peak_megabytes
from recording import write_result

from hf_psdc import load_method, read_examples


def measure(tagger: str, source: Path, size: int) -> dict[str, float]:
    model = load_method(tagger)
    text = " ".join(example["text"] for example in read_examples(source))
    # Each copy has other letters, so that no sentence is met twice.
    copies = (text.replace("e", chr(ord("e") + copy % 22)) for copy in range(size // len(text) + 1))
    document = " ".join(copies)[:size]
    model.predict(document[:2000])
    started = time.perf_counter()
    entities = model.predict(document)
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "peak_mb": peak_megabytes(),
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
