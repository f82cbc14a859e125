"""NER Annotator's export: spaCy's pairs under `annotations`, with offsets in the browser's UTF-16 units."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model.examples import InputError, as_list, check_text, quoted
from .files import Placed
from .json_values import field, is_pair
from .offsets import CODE_POINTS, UTF16, as_given, by_word_edges, has_astral, recount, triples
from .options import Options


def recognises(record: Any) -> bool:
    return isinstance(record, Mapping) and "classes" in record and "annotations" in record


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    pairs = [
        pair for place, export in records for pair in as_list(field(export, "annotations", place), "annotations", place)
    ]
    places, parsed = [], []
    for number, pair in enumerate(pairs, 1):
        place = f"{options.name}, record {number}"
        if pair is None:
            options.notices.add("skipped texts left out", place)
            continue
        if not is_pair(pair):
            raise InputError(f'{place}: expected [text, {{"entities": [...]}}], got {quoted(pair)}')
        places.append(place)
        parsed.append((check_text(pair[0], place), triples(field(pair[1], "entities", place), "entities", place)))
    counting = by_word_edges(parsed, (UTF16, CODE_POINTS))
    for place, (text, spans) in zip(places, parsed, strict=True):
        if counting != UTF16 and has_astral(text):
            options.notices.add(f"texts with emoji or the like, whose offsets were read as {counting}", place)
        entities = zip(recount(text, spans, counting), spans, strict=True)
        yield place, {"text": text, "entities": [entity or as_given(span) for entity, span in entities]}
