"""Read labelled examples."""

import os
from typing import Any

from ..model.examples import Example, Notices, check_placed
from . import conll, json_values, jsonl, markup, tokens
from .files import decode, name_of, opened
from .options import Options


def read_examples(
    source: Any, *, format: str | None = None, encoding: str = "utf-8", tag_column: str | None = None
) -> list[Example]:
    is_path = isinstance(source, str | os.PathLike)
    name = name_of(source) if is_path else "examples"
    options = Options(name, Notices(name), encoding, tag_column=tag_column)
    if is_path:
        with opened(source) as file:
            text = decode(file.read(), name, encoding).removeprefix("\ufeff")
        if not json_values.recognises(text):
            return check_placed((conll if conll.recognises(text) else markup).read(text, options), options.notices)
        records = json_values.read(text, name)
    else:
        features = getattr(source, "features", None) or {}
        options.class_names = {
            key: value.feature.names
            for key, value in features.items()
            if hasattr(getattr(value, "feature", 0), "names")
        }
        records = [(f"record {number}", record) for number, record in enumerate(source, 1)]
    reader = tokens if records and tokens.recognises(records[0][1]) else jsonl
    return check_placed(reader.read(records, options), options.notices)
