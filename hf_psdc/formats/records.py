"""Read the texts to be tagged, one at a time, each with the fields that came with it."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..model.examples import MAX_TEXT_LENGTH, InputError, check_text, quoted
from . import json_values, tables
from .files import (
    HEAD_SIZE,
    Placed,
    StrPath,
    check_encoding,
    choose_format,
    container_of,
    decode,
    encoding_error,
    files_in,
    name_of,
    opened,
    refuse_nulls,
)

RECORD_FORMATS = ("text", "jsonl", "json", "csv", "tsv", "xlsx", "parquet")
_BY_EXTENSION = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".tsv": "csv"}
_CONLL_ENDINGS = (".conll", ".conllu", ".iob", ".iob2", ".bio")
_CONLL_ROW = re.compile(r"-DOCSTART-.*|\S+(\t(\S+\t)*(O|[BI]-\S+)| B-[A-Za-z]{3,})")
_MAX_LINE_LENGTH = 5 * MAX_TEXT_LENGTH
# What `errors="surrogateescape"` puts in place of a byte that does not decode.
_UNDECODED = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    """A text, and every field of the record that it came from, in JSON's types."""

    text: str
    fields: dict[str, Any]


def read_records(
    source: StrPath,
    *,
    column: str | None = None,
    whole_file: bool = False,
    encoding: str = "utf-8",
    format: str | None = None,
    on_error: Callable[[InputError], object] | None = None,
) -> Iterator[Record]:
    """Yield the records of a file, a folder of documents, or "-" for standard input.

    Args:
        source: JSON Lines or a JSON array, a table, a text file with a record a line, or a folder with a record a file.
        column: The field or column that holds the text; "text" by default.
        whole_file: Take a text file as one record.
        encoding: The encoding of text files.
        format: One of `RECORD_FORMATS`. By default the content and the extension decide.
        on_error: Takes a bad record's error, after which reading goes on. Faults of the whole file are always raised.
    """
    format = choose_format(format, RECORD_FORMATS, "--from")
    check_encoding(encoding)
    if source not in ("-", "") and Path(source).is_dir():
        items, column = _documents(Path(source), encoding), None
    else:
        items, column = _from_file(source, column, whole_file, encoding, format), None if whole_file else column
    for place, item in items:
        try:
            record = _record(item, column or "text", place)
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)
        else:
            yield record


def _record(item: Any, column: str, place: str) -> Record:
    if isinstance(item, InputError):
        raise item
    if isinstance(item, str):
        item = {column: item}
    if not isinstance(item, Mapping):
        raise InputError(f"{place}: expected an object with {column!r}, got {quoted(item)}")
    fields = json_values.plain(item, place)
    if column not in fields:
        names = list(fields)
        if (index := tables.find_column(names, [column])) is None:
            raise InputError(f"{place}: no {column!r} among the fields {quoted(names)}. Name the text with --column")
        fields = {column if name == names[index] else name: value for name, value in fields.items()}
    return Record(check_text("" if fields[column] is None else fields[column], place), fields)


def _documents(folder: Path, encoding: str) -> Iterator[Placed]:
    paths = [path for path in files_in(folder) if path.suffix.lower() not in (".ann", ".conf")]
    if not paths:
        raise InputError(f"{folder} holds no documents")
    for path in paths:
        try:
            with opened(path) as file:
                item: Any = {"file": path.relative_to(folder).as_posix(), "text": _document(file, str(path), encoding)}
        except InputError as error:
            item = error
        yield str(path), item


def _document(file: BinaryIO, name: str, encoding: str) -> str:
    data = file.read(_MAX_LINE_LENGTH + 1)
    container = container_of(data[:HEAD_SIZE], name)
    if container == "xlsx":
        # This raises the right advice for a Word file, which starts like a workbook.
        tables.sheet_table(io.BytesIO(data), name)
    if container != "text":
        raise InputError(f"{name} is a {container} file, not a text document. Give it on its own, without --whole-file")
    if len(data) > _MAX_LINE_LENGTH:
        raise InputError(f"{name}: longer than the limit of {MAX_TEXT_LENGTH:,} characters")
    return decode(data, name, encoding).removeprefix("\ufeff")


def _from_file(
    source: StrPath, column: str | None, whole_file: bool, encoding: str, format: str | None
) -> Iterator[Placed]:
    name = name_of(source)
    with opened(source) as file:
        if whole_file:
            yield name, _document(file, name, encoding)
            return
        buffered: Any = file if hasattr(file, "peek") else io.BufferedReader(io.BytesIO(file.read()))
        container = container_of(buffered.peek(HEAD_SIZE), name)
        if container == "parquet":
            yield from tables.parquet_records(buffered, name)[1]
        elif container == "xlsx":
            yield from _sheet_rows(buffered, name, column or "text")
        elif container == "spacy":
            raise InputError(f"{name} is a .spacy file. Turn it into JSON Lines first, with `hf-psdc convert`")
        elif format in ("xlsx", "parquet"):
            raise InputError(f"{name} is not in the {format} format. Leave out --from to have it recognised")
        else:
            format = format or _BY_EXTENSION.get(Path(source).suffix.lower())
            yield from _from_lines(_lines(buffered, name, encoding), name, column, encoding, format)


def _lines(file: BinaryIO, name: str, encoding: str) -> Iterator[str]:
    """Lines with their ends. Bytes that do not decode stay marked, so that only their own record fails."""
    reader = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
    try:
        for number, line in enumerate(iter(lambda: reader.readline(_MAX_LINE_LENGTH), ""), 1):
            if len(line) == _MAX_LINE_LENGTH:
                raise InputError(f"{name}, line {number}: longer than the limit of {_MAX_LINE_LENGTH:,} characters")
            if number == 1:
                refuse_nulls(line, name, encoding)
            yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise encoding_error(name, encoding) from None
    finally:
        if not file.closed:
            reader.detach()


def _from_lines(
    lines: Iterator[str], name: str, column: str | None, encoding: str, format: str | None
) -> Iterator[Placed]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    first = head[-1].strip() if head else ""
    lines = chain(head, lines)
    if format is None:
        if not column and (name.lower().endswith(_CONLL_ENDINGS) or _CONLL_ROW.fullmatch(first)):
            raise InputError(
                f"{name} looks like CoNLL columns, a word on each line. Score it with `hf-psdc evaluate`, or turn it "
                "into texts with `hf-psdc convert`; `--from text` tags each line as it is"
            )
        is_json = first in ("[", "{", "[{") or json_values.recognises(first)
        format = "jsonl" if is_json else "csv" if column else "text"
    if format in ("csv", "tsv"):
        yield from _delimited_rows(lines, name, column or "text", encoding) if first else ()
    elif format != "text" and (first == "{" or first.startswith("[")):
        text = "".join(lines)
        if bad := _UNDECODED.search(text):
            raise encoding_error(f"{name}, line {text.count(chr(10), 0, bad.start()) + 1}", encoding)
        yield from json_values.read(text, name)
    else:
        for number, line in enumerate(lines, 1):
            place = f"{name}, line {number}"
            if _UNDECODED.search(line):
                yield place, encoding_error(place, encoding)
            elif format == "text":
                yield place, line.rstrip("\r\n")
            elif line.strip():
                yield place, _parsed(line, place)


def _parsed(line: str, place: str) -> Any:
    try:
        return json_values.parse(line.rstrip(), place)
    except InputError as error:
        return error


def _delimited_rows(lines: Iterator[str], name: str, column: str, encoding: str) -> Iterator[Placed]:
    lines, scout = tee(lines)
    found = tables.find_header(scout, lambda cells: tables.find_column(cells, [column]) is not None)
    del scout
    if found is None:
        # The header may lie under a title.
        top = list(islice((line.strip() for line in lines if line.strip(f" \r\n{tables.DELIMITERS}")), 3))
        raise encoding_error(name, encoding) if any(map(_UNDECODED.search, top)) else _no_column(name, column, top)
    index, delimiter = found
    *above, line = islice(lines, index + 1)
    header = tables.split_line(line, delimiter)
    _refuse_data_row(header, tables.split_line("".join(above[-1:]), delimiter), name, column)
    if _UNDECODED.search("".join(header)):
        raise encoding_error(f"{name}, line {index + 1}", encoding)
    names = _field_names(header)
    for place, cells in tables.delimited_rows(lines, delimiter, name, index + 2, line):
        if isinstance(cells, InputError):
            yield place, cells
        elif any(map(_UNDECODED.search, cells)):
            yield place, encoding_error(place, encoding)
        elif not tables.is_empty(cells[len(names) :]):
            cause = f"{len(cells)} cells under a header of {len(names)}. Put text with a separator in quotes"
            yield place, InputError(f"{place}: {cause}")
        elif tables.is_empty(cells):
            continue
        elif tables.find_column(names[: len(cells)], [column]) is None:
            yield place, InputError(f"{place}: the row ends before its {column!r} cell. Is the file cut off?")
        else:
            yield place, _row(names, header, cells, "")


def _sheet_rows(file: BinaryIO, name: str, column: str) -> Iterator[Placed]:
    header, rows, above = tables.sheet_table(file, name, lambda cells: tables.find_column(cells, [column]) is not None)
    _refuse_data_row(header, above, name, column)
    index = tables.find_column(header, [column])
    for place, cells in rows:
        if tables.is_empty(cells):
            continue
        if index is None:
            raise _no_column(name, column, [cell for cell in cells if cell is not None])
        wide = [*header, *[""] * (len(cells) - len(header))]
        names = _field_names(wide)
        row = _row(names, wide, cells, None)
        yield place, {**row, names[index]: tables.cell_text(row[names[index]])}


def _refuse_data_row(header: Sequence[str], above: Sequence[str], name: str, column: str) -> None:
    """A title is narrower than the header. Below a full row, a cell that reads "text" is only data."""
    width, width_above = (sum(bool(cell.strip()) for cell in row) for row in (header, above))
    if width_above >= width > 1 and not above[0].strip().endswith(":"):
        raise _no_column(name, column, list(above))


def _field_names(header: Sequence[str]) -> list[str]:
    """A name for each column, so that unnamed and like-named ones are kept too."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column {number}"
        names[f"{name} (column {number})" if name in names else name] = None
    return list(names)


def _row(names: list[str], header: Sequence[str], cells: Sequence[Any], blank: Any) -> dict[str, Any]:
    values = chain(cells, [blank] * len(names))
    columns = zip(names, header, values, strict=False)
    return {name: value for name, title, value in columns if title.strip() or value not in ("", None)}


def _no_column(name: str, column: str, top: object) -> InputError:
    return InputError(f"{name}: no column {column!r} in a table that starts {quoted(top)}. Name the text with --column")
