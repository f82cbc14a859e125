"""doccano's JSON Lines: `label` triples, or `entities` where the project has relations.

Its editor counts UTF-16 units, or graphemes if the project asks for that, and it keeps imported offsets as they came.
The export says neither which applied nor what the spans cover.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from ..model.examples import Example, Notices, as_list, as_offset, check_text
from .files import Placed
from .json_values import dumps, field
from .offsets import (
    CODE_POINTS,
    GRAPHEMES,
    UTF16,
    Span,
    as_given,
    by_word_edges,
    has_astral,
    recount,
    to_utf16,
    triples,
)
from .options import Options

# doccano keeps unknown fields and exports them again, so a file of ours can say how it counts.
_UNIT_FIELD = "offset_unit"
_OBJECT_FIELDS = ("entities", "annotations")
_TRIPLE_FIELDS = ("label", "labels")


def recognises(record: Any) -> bool:
    if not isinstance(record, Mapping) or not isinstance(record.get("text", record.get("data")), str):
        return False
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    if any(isinstance(item, Mapping) and "start_offset" in item for k in _OBJECT_FIELDS for item in lists.get(k, [])):
        return True
    return any(isinstance(item, list | tuple) for key in _TRIPLE_FIELDS for item in lists.get(key, []))


def has_empty_labels(record: Any) -> bool:
    return isinstance(record, Mapping) and any(record.get(key) == [] for key in _TRIPLE_FIELDS)


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    parsed = [_text_and_spans(record, place, options) for place, record in records]
    stated = [record.get(_UNIT_FIELD) == "utf-16" for _, record in records]
    unstated = [pair for pair, known in zip(parsed, stated, strict=True) if not known]
    guess = by_word_edges(unstated, (UTF16, CODE_POINTS, GRAPHEMES))
    for (place, _), (text, spans), known in zip(records, parsed, stated, strict=True):
        entities = recount(text, spans, UTF16 if known else guess)
        if not known and (entities != recount(text, spans, UTF16) or entities != recount(text, spans, CODE_POINTS)):
            options.notices.add(f"texts with emoji or the like, whose offsets were read as {guess}", place)
        yield place, {"text": text, "entities": [e or as_given(s) for e, s in zip(entities, spans, strict=True)]}


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    for number, example in enumerate(examples, 1):
        record: dict[str, Any] = {key: value for key, value in example.items() if key not in ("entities", "label")}
        notices.add(
            "fields named 'label' left out, since doccano uses that name", f"example {number}", "label" in example
        )
        units: Any = range(len(example["text"]) + 1)
        if has_astral(example["text"]):
            units, record[_UNIT_FIELD] = to_utf16(example["text"]), "utf-16"
        record["label"] = [[units[e["start"]], units[e["end"]], e["label"]] for e in example["entities"]]
        file.write(dumps(record) + "\n")


def _text_and_spans(record: Any, place: str, options: Options) -> tuple[str, list[Span]]:
    old = isinstance(record, Mapping) and "text" not in record and "data" in record
    text = check_text(field(record, options.column or ("data" if old else "text"), place), place)
    key = next((k for k in (*_OBJECT_FIELDS, *_TRIPLE_FIELDS) if isinstance(record.get(k), list) and record[k]), None)
    key = key or next((k for k in (*_OBJECT_FIELDS, *_TRIPLE_FIELDS) if k in record), "label")
    if key in _TRIPLE_FIELDS:
        return text, triples(field(record, key, place), key, place)
    spans = []
    for item in as_list(record[key], key, place):
        start, end = (as_offset(field(item, edge, place), place) for edge in ("start_offset", "end_offset"))
        spans.append(Span(start, end, field(item, "label", place)))
    return text, spans
