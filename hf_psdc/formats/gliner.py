"""GLiNER's training data: `tokenized_text`, and `ner` triples of first word, last word and label."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model.examples import InputError
from .files import Placed
from .json_values import field
from .offsets import triples
from .options import Options
from .tags import example_from_spans
from .tokens import words_of


def recognises(record: Any) -> bool:
    return isinstance(record, Mapping) and "tokenized_text" in record


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    for place, record in records:
        words = words_of(record, "tokenized_text", place)
        spans = [span[:3] for span in triples(field(record, "ner", place), "ner", place)]
        for first, last, _ in spans:
            if not 0 <= first <= last < len(words):
                raise InputError(
                    f"{place}: the span {first}-{last} lies outside its {len(words)} words "
                    "(GLiNER counts words from 0, and includes the last)"
                )
        yield place, example_from_spans(words, spans)
