"""Tells which layout a table of labelled text has, and hands it to that layout's reader."""

import io
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from ..model.examples import InputError, quoted
from . import conll, entity_rows, json_values, labelled_records, markup, word_rows
from .files import Placed
from .options import Options
from .tables import (
    DELIMITERS,
    HEADER_ROWS,
    cell_text,
    delimited_rows,
    find_column,
    find_header,
    is_empty,
    sheet_table,
    split_line,
)
from .tags import OUTSIDE, looks_like_tag


def recognises(text: str, options: Options) -> bool:
    return _locate(_lines(text[:100_000]), options, surely=False) is not None


def recognises_unheaded(text: str) -> bool:
    return _unheaded_delimiter(_lines(text[:100_000])) is not None


def read_text(text: str, options: Options) -> Iterator[Placed]:
    lines = _lines(text)
    found = _locate(lines, options, surely=False)
    if found is None and (delimiter := _unheaded_delimiter(lines)):
        return _read_unheaded(list(word_rows.split_rows(lines, delimiter, options.name, 1)), options)
    found = found or _locate(lines, options, surely=True)
    if found is None:
        raise _no_layout(lines[0].strip(), options)
    index, delimiter = found
    header = [cell.strip() for cell in split_line(lines[index], delimiter)]
    body = lines[index + 1 :]
    has_lists = any('"[' in line for line in body[:HEADER_ROWS] if len(line) > 20)
    if word_rows.recognises(header, options) and not entity_rows.recognises(header, options) and not has_lists:
        rows = word_rows.split_rows(body, delimiter, options.name, index + 2)
    else:
        rows = delimited_rows(body, delimiter, options.name, index + 2, lines[index])
    return read_rows(header, list(rows), options)


def read_sheet(file: BinaryIO, options: Options) -> Iterator[Placed]:
    header, rows, _ = sheet_table(
        file,
        options.name,
        lambda cells: has_layout(cells, options),
        lambda cells: _has_text(cells, options) and not any(map(looks_like_tag, cells)),
    )
    listed = list(rows)
    if header:
        return read_rows(header, listed, options)
    texts = [[cell_text(cell).strip() for cell in cells] for _, cells in listed]
    if sum(any(map(looks_like_tag, cells)) for cells in texts) * 2 >= sum(map(any, texts)):
        return _read_unheaded(listed, options)
    raise _no_layout(next(filter(any, texts)), options)


def read_rows(header: list[str], rows: list[Placed], options: Options) -> Iterator[Placed]:
    if all(isinstance(cells, list) and is_empty(cells) for _, cells in rows):
        return iter(())
    width = len(header)
    for place, cells in rows:
        if isinstance(cells, InputError):
            raise cells
        if not is_empty(cells[width:]):
            raise InputError(
                f"{place}: {len(cells)} cells under a header of {width}. Put text with a separator in quotes"
            )
    # Files that were joined end to end repeat their header.
    rows = [(place, [] if cells == header else cells) for place, cells in rows]
    rows = [(place, [*cells[:width], *[""] * (width - len(cells))]) for place, cells in rows]
    if entity_rows.recognises(header, options) and not _holds_words(header, rows):
        return entity_rows.read(header, rows, options)
    if lists := [column for column in range(width) if _holds_lists([cells[column] for _, cells in rows])]:
        return labelled_records.read(list(_records(header, rows, lists)), options, None)
    column = find_column(header, [options.column or "text"])
    texts = [(place, cell_text(cells[column])) for place, cells in rows] if column is not None else []
    if any(markup.recognises(text) for _, text in texts):
        return ((place, markup.parse(text, place)) for place, text in texts if text.strip())
    if word_rows.recognises(header, options):
        return word_rows.read(header, rows, options)
    raise _no_layout(header, options)


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def has_layout(header: Sequence[str], options: Options) -> bool:
    return word_rows.recognises(header, options) or entity_rows.recognises(header, options)


def _has_text(header: Sequence[str], options: Options) -> bool:
    return find_column(header, [options.column or "text"]) is not None


def _locate(lines: list[str], options: Options, *, surely: bool) -> tuple[int, str] | None:
    """The header's line and delimiter. Where the file is `surely` a table, a text column is enough of a header."""
    head = []
    for line in lines[:HEADER_ROWS]:
        # Once labelled text has begun, a row such as "word<tab>label" is data.
        if line.split()[-1:] == ["O"] or line.startswith(("# text =", "# text_json =")) or markup.recognises(line):
            break
        head.append(line)
    if surely:
        return find_header(head, lambda cells: _has_text(cells, options))
    spaced = find_header(head[:1], lambda cells: len(cells) <= 4 and word_rows.recognises(cells, options), " ")
    is_columns = spaced and conll.recognises("".join(lines[1:HEADER_ROWS]))
    return find_header(head, lambda cells: has_layout(cells, options)) or (spaced if is_columns else None)


def _unheaded_delimiter(lines: list[str]) -> str | None:
    head = [line for line in lines[:200] if line.strip(f" \r\n{DELIMITERS}")]
    for delimiter in DELIMITERS:
        rows = [split_line(line, delimiter) for line in head]
        if 2 * sum(len(row) > 1 and any(looks_like_tag(cell.strip()) for cell in row) for row in rows) > len(rows):
            return delimiter
    return None


def _read_unheaded(rows: list[Placed], options: Options) -> Iterator[Placed]:
    sentences: list[conll.Sentence] = []
    is_open = False
    for number, (_, cells) in enumerate(rows, 1):
        row = [cell_text(cell).strip(" \t") for cell in cells]
        while row and not row[-1]:
            row.pop()
        if row and not is_open:
            sentences.append(conll.Sentence(number))
        if is_open := bool(row):
            sentences[-1].rows.append(tuple(row))
    if sentences and len(sentences[0].rows[0]) > 2:
        raise _no_layout(list(sentences[0].rows[0]), options)
    return conll.read_sentences(sentences, options)


def _holds_words(header: list[str], rows: list[Placed]) -> bool:
    """Whether a table with offsets has them for every word, and not just for entities."""
    column = find_column(header, ["label", "tag"])
    return column is not None and any(cells[column] in OUTSIDE for _, cells in rows) and "record" not in header


def _holds_lists(cells: list[object]) -> bool:
    filled = [text for cell in cells if (text := cell_text(cell).strip())]
    return bool(filled) and all(text == "[]" or text.startswith(("[{", "[[", '["', "['")) for text in filled)


def _records(header: list[str], rows: list[Placed], lists: list[int]) -> Iterator[Placed]:
    for place, cells in rows:
        if not is_empty(cells):
            values = [cell_text(cell) for cell in cells]
            parsed = {header[column]: json_values.parse(values[column].strip() or "[]", place) for column in lists}
            yield place, dict(zip(header, values, strict=True)) | parsed


def _no_layout(first_row: object, options: Options) -> InputError:
    return InputError(
        f"{options.name}: found no labels in a table that starts with {quoted(first_row)}. It needs the columns word "
        "and tag; or text, label, and either entity or start and end; or a text column with [markup](type). --column "
        "and --tag-column name columns that are called otherwise"
    )
