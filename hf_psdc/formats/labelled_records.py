"""Tells which tool wrote a list of records, and hands it to that tool's reader."""

from collections.abc import Iterator, Mapping

from ..model.examples import InputError, quoted
from . import doccano, gliner, jsonl, label_studio, ner_annotator, prodigy, spacy_json, tokens
from .files import Placed
from .options import Options

# The more particular come first: several tools have a field named "entities".
READERS = {
    "ner-annotator": ner_annotator,
    "gliner": gliner,
    "doccano": doccano,
    "spacy": spacy_json,
    "label-studio": label_studio,
    "jsonl": jsonl,
    "tokens": tokens,
    "prodigy": prodigy,
}


def format_of(records: list[Placed], options: Options) -> str | None:
    if options.tag_column and any(
        isinstance(r, Mapping) and isinstance(r.get(options.tag_column), list) for _, r in records
    ):
        return "tokens"
    # Beside our own entities, other fields are the user's and say nothing about the format.
    if any(jsonl.has_entities(record) for _, record in records):
        return "jsonl"
    for name, reader in READERS.items():
        if any(reader.recognises(record) for _, record in records):
            return name
    return "doccano" if any(doccano.has_empty_labels(record) for _, record in records) else None


def read(records: list[Placed], options: Options, format: str | None) -> Iterator[Placed]:
    if not records:
        return iter(())
    format = format or format_of(records, options)
    if format is None:
        place, record = records[0]
        shown = f"the fields {quoted(list(record))}" if isinstance(record, Mapping) else quoted(record)
        raise InputError(
            f"{place}: found no entities in {shown}. Expected 'text' with 'entities', 'tokens' with 'ner_tags' "
            "(--tag-column names another field), or a labelling tool's export"
        )
    return READERS[format].read(records, options)
