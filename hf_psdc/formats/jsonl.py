"""The project's own format: a line of JSON for each example."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from ..model.examples import Example, Notices
from .files import Placed
from .json_values import dumps, field
from .options import Options


def recognises(record: Any) -> bool:
    return isinstance(record, Mapping) and "entities" in record


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    for place, record in records:
        text = field(record, options.column or "text", place)
        entities = field(record, "entities", place)
        # `datasets` can hold a list of objects as an object of lists.
        if isinstance(entities, Mapping) and all(isinstance(values, list) for values in entities.values()):
            if len(set(map(len, entities.values()))) == 1:
                entities = [dict(zip(entities, row, strict=True)) for row in zip(*entities.values(), strict=True)]
        yield place, {**record, "text": text, "entities": entities}


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    for example in examples:
        file.write(dumps(example) + "\n")
