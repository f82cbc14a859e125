"""spaCy's JSON: `[text, {"entities": [[start, end, label]]}]`, `Doc.to_json()`, and version 2's training files."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model.examples import as_list
from . import tokens
from .files import Placed
from .json_values import field, is_pair
from .offsets import as_given, triples
from .options import Options


def recognises(record: Any) -> bool:
    if not isinstance(record, Mapping):
        return is_pair(record)
    entities = record.get("entities")
    has_triples = isinstance(entities, list) and any(isinstance(item, list | tuple) for item in entities)
    return has_triples or "ents" in record or "paragraphs" in record


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    if any(isinstance(record, Mapping) and "paragraphs" in record for _, record in records):
        yield from tokens.read([s for place, record in records for s in _sentences(record, place)], options)
        return
    for place, record in records:
        text, labels = record if is_pair(record) else (field(record, options.column or "text", place), record)
        if "ents" in labels:
            yield place, {"text": text, "entities": labels["ents"]}
        else:
            spans = triples(field(labels, "entities", place), "entities", place)
            yield place, {"text": text, "entities": [as_given(span) for span in spans]}


def _sentences(document: Any, place: str) -> Iterator[Placed]:
    def items(parent: Any, key: str) -> list[Any]:
        return as_list(field(parent, key, place), key, place)

    sentences = (s for paragraph in items(document, "paragraphs") for s in items(paragraph, "sentences"))
    for number, sentence in enumerate(sentences, 1):
        words, tags = ([field(token, key, place) for token in items(sentence, "tokens")] for key in ("orth", "ner"))
        yield f"{place}, sentence {number}", {"tokens": words, "ner_tags": tags}
