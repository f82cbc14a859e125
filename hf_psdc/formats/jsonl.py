"""The project's own format: a line of JSON for each example."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from ..model.examples import Example, Notices
from .files import Placed
from .json_values import dumps, field
from .options import Options


def recognises(record: Any) -> bool:
    return isinstance(record, Mapping) and "entities" in record


def has_entities(record: Any) -> bool:
    """Whether `record` is unmistakably ours."""
    entities = record.get("entities") if isinstance(record, Mapping) else None
    return isinstance(entities, list) and any(isinstance(item, Mapping) and "start" in item for item in entities[:1])


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    for place, record in records:
        text = field(record, options.column or "text", place)
        entities = field(record, "entities", place)
        yield place, {**record, "text": text, "entities": _as_rows(entities)}


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    for example in examples:
        file.write(dumps(example) + "\n")


def _as_rows(entities: Any) -> Any:
    """`datasets` can hold a list of objects as an object of lists."""
    columns = list(entities.values()) if isinstance(entities, Mapping) else []
    if columns and all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(entities, row, strict=True)) for row in zip(*columns, strict=True)]
    return entities
