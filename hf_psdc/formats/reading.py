"""Read labelled examples from a file or an object in any format that we know."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..model.examples import Example, InputError, Notices, check_placed, quoted
from . import brat, conll, json_values, labelled_records, labelled_tables, markup, spacy_docbin, tables
from .files import HEAD_SIZE, Placed, StrPath, check_encoding, choose_format, container_of, decode, name_of, opened
from .offsets import notice_shift
from .options import Options
from .tags import refuse_cut_tag

_TABLES = ("csv", "tsv", "xlsx", "parquet")
READ_FORMATS = tuple(sorted(("conll", "markup", "brat", *_TABLES, *labelled_records.READERS)))
_BY_EXTENSION = {".conll": "conll", ".iob": "conll", ".iob2": "conll", ".bio": "conll", ".csv": "csv", ".tsv": "csv"}


def read_examples(
    source: StrPath | Iterable[Any],
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    column: str | None = None,
    tag_column: str | None = None,
    keep_fields: bool = False,
) -> list[Example]:
    """Read and check labelled examples.

    Args:
        source: A file, a brat folder, "-" for standard input, a `datasets.Dataset`, a pandas frame, or any iterable of
            records.
        format: One of `READ_FORMATS`. By default it is recognised from the content.
        encoding: The encoding of a text file.
        column: The field or column that holds the text or the words, if it has an unusual name.
        tag_column: The field or column that holds the tags. In a file without a header, its number, from 1.
        keep_fields: Keep the other fields of records in our own format, such as ids and scores.

    Raises:
        InputError: With the place and the cause. Repairs, such as overlaps left out, come as an `InputWarning`.

    Example:
        >>> read_examples([{"tokens": ["Ada", "left"], "ner_tags": ["B-person", "O"]}])
        [{'text': 'Ada left', 'entities': [{'start': 0, 'end': 3, 'label': 'person'}]}]
    """
    format = choose_format(format, READ_FORMATS, "--from")
    check_encoding(encoding)
    name = name_of(source) if isinstance(source, str | os.PathLike) else "examples"
    options = Options(name, Notices(name), encoding, column, None if tag_column is None else str(tag_column))
    if isinstance(source, str | os.PathLike):
        examples = check_placed(_from_file(source, options, format), options.notices, keep_fields=keep_fields)
        if not examples:
            raise InputError(f"{name} holds no examples")
    else:
        examples = check_placed(_from_object(source, options, format), options.notices, keep_fields=keep_fields)
    notice_shift(examples, options.notices)
    options.notices.warn()
    return examples


def _from_object(source: Any, options: Options, format: str | None) -> Iterator[Placed]:
    if isinstance(source, Mapping) and source and all(hasattr(split, "features") for split in source.values()):
        raise InputError(
            f"the dataset has the splits {quoted(list(source))}. Pass one, as in dataset[{next(iter(source))!r}]"
        )
    if isinstance(source, Mapping | bytes | io.IOBase) or not isinstance(source, Iterable):
        raise InputError(f"expected a path, a dataset, a data frame or a list of records, got {quoted(source)}")
    if (features := getattr(source, "features", None)) is not None and hasattr(source, "with_format"):
        options.class_names = tables.class_names(features.to_dict())
        source = source.with_format(None)
    elif hasattr(source, "columns") and hasattr(source, "isna"):
        source = [json_values.plain(row, options.name) for row in _frame_rows(source)]
    records = [(f"{options.name}, record {number}", record) for number, record in enumerate(source, 1)]
    return _from_records(records, options, format)


def _frame_rows(frame: Any) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _from_records(records: list[Placed], options: Options, format: str | None) -> Iterator[Placed]:
    format = format if format in labelled_records.READERS else labelled_records.format_of(records, options)
    if format is None and records and all(isinstance(record, Mapping) for _, record in records):
        keys = list(dict.fromkeys(key for _, record in records for key in record))
        header = [str(key) for key in keys]
        if labelled_tables.has_layout(header, options):
            rows = [(place, [record.get(key) for key in keys]) for place, record in records]
            if not any(isinstance(cell, list) for cell in rows[0][1]):
                return labelled_tables.read_rows(header, rows, options)
    return labelled_records.read(records, options, format)


def _from_file(source: StrPath, options: Options, format: str | None) -> Iterator[Placed]:
    path = Path(source)
    if format == "brat" or (format is None and source != "-" and path.exists() and brat.recognises(path)):
        return brat.read(path, options)
    with opened(source) as file:
        data = file.read()
    container = container_of(data[:HEAD_SIZE], options.name)
    if container == "spacy":
        return spacy_docbin.read(data, options)
    if container == "xlsx":
        return labelled_tables.read_sheet(io.BytesIO(data), options)
    if container == "parquet":
        options.class_names, records = tables.parquet_records(io.BytesIO(data), options.name)
        return _from_records(list(records), options, format)
    if format in ("xlsx", "parquet"):
        raise InputError(f"{options.name} is not in the {format} format. Leave out --from to have it recognised")
    text = decode(data, options.name, options.encoding).removeprefix("\ufeff")
    if not text.strip():
        raise InputError(f"{options.name} is empty")
    if format is None or (format == "label-studio" and not json_values.recognises(text)):
        format = _text_format(text, path.suffix.lower(), options)
    if format in ("conll", *_TABLES):
        refuse_cut_tag(text, options.name)
    if format in ("conll", "markup"):
        return (conll if format == "conll" else markup).read(text, options)
    if format in _TABLES:
        return labelled_tables.read_text(text, options)
    return _from_records(json_values.read(text, options.name), options, format)


def _text_format(text: str, extension: str, options: Options) -> str:
    """What the content shows. The extension only decides where the content leaves a doubt."""
    if json_values.recognises(text):
        return "json"
    if labelled_tables.recognises(text, options):
        return "csv"
    if conll.recognises(text):
        return "conll"
    if extension in _BY_EXTENSION and not (_BY_EXTENSION[extension] == "conll" and markup.recognises(text)):
        return _BY_EXTENSION[extension]
    if extension in (".json", ".jsonl", ".ndjson") and not markup.recognises(text):
        return "json"
    if markup.recognises(text):
        return "markup"
    if labelled_tables.recognises_unheaded(text):
        return "csv"
    raise InputError(
        f"{options.name}: found no entities; it looks like plain text. Mark them as in '[Ada](person) left "
        "[Turin](city).', or name the format with --from (--from markup reads lines without entities as they are)"
    )


def as_examples(records: Any) -> Sequence[Example]:
    """A list of examples as it is; anything else, such as a dataset of tokens and tags, through `read_examples`."""
    is_ready = isinstance(records, list | tuple) and all(
        isinstance(r, Mapping) and "entities" in r for r in records[:1]
    )
    return records if is_ready else read_examples(records)
