"""Tagging a stream of records in order, in constant memory, on one process or several."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ..formats.json_values import dumps
from ..formats.records import Record

Tagged = tuple[Record, list[Any]]
# A chunk is large enough to batch well by length, and small enough that a killed job loses little.
_CHUNK_RECORDS, _CHUNK_CHARACTERS = 1024, 60_000


def process_count() -> int:
    """How many processes `accelerate launch` or `torchrun` started."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_main_process() -> bool:
    return process_count() == 1 or os.environ.get("RANK", "0") == "0"


def chunks(records: Iterable[Record], skip: int = 0) -> Iterator[tuple[list[Record], int]]:
    """Chunks, each with how many of its records are among the first `skip`. Wholly skipped chunks are left out.

    The cuts follow from the input alone, so resumed and sharded jobs batch as a plain one does, to the last digit.
    """
    chunk: list[Record] = []
    size = 0
    for record in records:
        chunk.append(record)
        size += len(record.text)
        if len(chunk) == _CHUNK_RECORDS or size >= _CHUNK_CHARACTERS:
            if skip < len(chunk):
                yield chunk, skip
            chunk, size, skip = [], 0, max(0, skip - len(chunk))
    if skip < len(chunk):
        yield chunk, skip


def tag_records(model: Any, records: Iterable[Record], *, threshold: float = 0.0, skip: int = 0) -> Iterator[Tagged]:
    """Each record after the first `skip`, with its entities.

    Under a launcher, every process reads the input and tags a share of the chunks, and all get every result.
    """
    count, rank = process_count(), int(os.environ.get("RANK", "0")) if process_count() > 1 else 0
    if count > 1:
        from accelerate.utils import broadcast_object_list, gather_object

        (skip,) = broadcast_object_list([skip])
    waiting = chunks(records, skip)
    while turn := list(islice(waiting, count)):
        mine = turn[rank : rank + 1]
        results = [model.predict([record.text for record in chunk], threshold=threshold) for chunk, _ in mine]
        for (chunk, done), entities in zip(turn, gather_object(results) if count > 1 else results, strict=True):
            yield from zip(chunk[done:], entities[done:], strict=True)


def as_line(tagged: Tagged) -> str:
    """A record with its entities, as a line of JSON Lines."""
    record, entities = tagged
    return dumps({**record.fields, "entities": entities}) + "\n"
