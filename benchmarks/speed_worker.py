"""One system of the speed benchmark, in a process of its own. It answers each line on standard input with one of JSON.

Only the standard library is imported up front: start-up is timed, and SpanMarker runs in another environment.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from measuring import peak_megabytes


class System(NamedTuple):
    """`tag` takes texts and a batch size. `tag_file` does the same from file to file, and may time itself."""

    tag: Callable[[list[str], int], Any]
    tag_file: Callable[[Path, Path, int], float | None]


def read_texts(path: Path) -> list[str]:
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def peer(tag: Callable[[list[str], int], Any]) -> System:
    def tag_file(source: Path, out: Path, batch_size: int) -> None:
        texts = read_texts(source)
        with out.open("w", encoding="utf-8") as file:
            for text, entities in zip(texts, tag(texts, batch_size), strict=True):
                print(json.dumps({"text": text, "entities": entities}, default=float), file=file)

    return System(tag, tag_file)


def stock_pipeline(name: str) -> System:
    from transformers import pipeline

    tagger = pipeline("token-classification", name, aggregation_strategy="simple", stride=32, device="cpu")
    return peer(lambda texts, batch_size: tagger(texts, batch_size=batch_size))


def span_marker(encoder: str) -> System:
    from span_marker import SpanMarkerModel

    lengths = {"model_max_length": 256, "marker_max_length": 128, "entity_max_length": 8}
    model = SpanMarkerModel.from_pretrained(encoder, labels=["O", "person", "place"], **lengths).eval()
    # Untrained, it would call most spans entities, and spend its time on sorting them out.
    model.classifier.bias.data[0] = 10.0
    return peer(lambda texts, batch_size: model.predict(texts, batch_size=batch_size))


def ours(folder: str, backend: str) -> System:
    from hf_psdc import PSDCForFewShotNER
    from hf_psdc.formats.records import read_records
    from hf_psdc.serving.bulk import as_line, tag_records

    model = PSDCForFewShotNER.from_pretrained(folder, backend=backend)

    def tag_file(source: Path, out: Path, _: int) -> None:
        with out.open("w", encoding="utf-8") as file:
            file.writelines(map(as_line, tag_records(model, read_records(source))))

    return System(lambda texts, _: model.predict(texts), tag_file)


def bare_encoder(folder: str) -> System:
    """The limit: only the encoder is timed, on as many tokens as the texts have, in rows of their mean length."""
    import torch

    from hf_psdc import PSDCForFewShotNER
    from hf_psdc.model.windows import Rows, sentence_windows

    model = PSDCForFewShotNER.from_pretrained(folder)
    (encoder,) = model.merged_encoders()

    @torch.inference_mode()
    def tag(texts: list[str], _: int) -> float:
        rows = Rows(model.splitter)
        for pieces in map(model.splitter, texts):
            for window in sentence_windows(pieces, model.window_width):
                rows.add(pieces.ids[window.start : window.stop])
        ids, width = rows.pack()[0], sum(rows.pack()[1]) // len(rows)
        batches = ids[: len(ids) // width * width].view(-1, width).split(1024 // width)
        started = time.perf_counter()
        for batch in batches:
            encoder(input_ids=batch)
        return time.perf_counter() - started

    return System(tag, lambda source, _, batch_size: tag(read_texts(source), batch_size))


def answer(system: System, job: str, source: Path, batch_size: int) -> dict[str, float]:
    if job == "latency":
        seconds = median(timed(system.tag, [text], 1) for text in read_texts(source))
    else:
        seconds = timed(system.tag_file, source, source.with_suffix(".out"), batch_size)
    return {"seconds": seconds, "peak_mb": peak_megabytes()}


def timed(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    own = work(*arguments)
    return own if isinstance(own, float) else time.perf_counter() - started


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    builders: dict[str, Any] = {build.__name__: build for build in (stock_pipeline, span_marker, ours, bare_encoder)}
    system = builders[sys.argv[1]](*sys.argv[2:])
    system.tag(["Ada left Turin."], 1)
    print("{}", file=replies, flush=True)
    for line in sys.stdin:
        job, source, batch_size = json.loads(line)
        print(json.dumps(answer(system, job, Path(source), batch_size)), file=replies, flush=True)


if __name__ == "__main__":
    main()
