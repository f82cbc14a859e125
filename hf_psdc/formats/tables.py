"""Delimited text, Excel sheets and Parquet as a header and rows. What the columns mean is up to the caller."""

import csv
import datetime
import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from ..model.examples import MAX_TEXT_LENGTH, InputError, InputWarning
from .files import Placed, zip_refusal

# How far down a header is looked for, past titles and notes.
HEADER_ROWS = 30
DELIMITERS = "\t,;|"
_NO_DELIMITER = "\x1f"

IsHeader = Callable[[Sequence[str]], bool]


class Table(NamedTuple):
    header: list[str]
    rows: Iterator[Placed]
    # The row just above the header.
    above: Sequence[str] = ()


def key_of(name: Any) -> str:
    """A column's name without regard to case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold()) or str(name).strip()


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The index of the first of `names` that `header` has."""
    keys = [key_of(cell) for cell in header]
    for name in names:
        if name in header:
            return header.index(name)
        if key_of(name) in keys:
            return keys.index(key_of(name))
    return None


def cell_text(value: Any) -> str:
    """A cell as a spreadsheet shows it by default."""
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def is_empty(cells: Iterable[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)


def split_line(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].rstrip("\r\n").replace("\0", "")
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "), [])


def find_header(lines: Iterable[str], is_header: IsHeader, delimiters: str = DELIMITERS) -> tuple[int, str] | None:
    """The index of the header's line, and the delimiter that splits it. No line past it is consumed."""
    for index, line in enumerate(islice(lines, HEADER_ROWS)):
        splits = {delimiter: split_line(line, delimiter) for delimiter in delimiters}
        if fitting := [d for d, cells in splits.items() if is_header([cell.strip() for cell in cells])]:
            best = max(fitting, key=lambda delimiter: len(splits[delimiter]))
            return index, best if len(splits[best]) > 1 else _NO_DELIMITER
    return None


def delimited_rows(lines: Iterable[str], delimiter: str, name: str, first_line: int, header: str) -> Iterator[Placed]:
    """The rows below the line `header`. `lines` keep their ends. A broken row comes as an `InputError`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    spaced = header.count(f"{delimiter} ") == header.count(delimiter) > 0
    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        place = f"{name}, line {first_line + reader.line_num}"
        taken.clear()
        try:
            yield place, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "end of data" in str(error):
                yield place, InputError(f"{place}: a quoted cell is never closed. Is the file cut off?")
            elif len(taken) == 1 and delimiter in ("\t", _NO_DELIMITER) and "expected" in str(error):
                # Tab-separated files often quote nothing, so a quotation mark is just a character.
                yield place, taken[0].rstrip("\r\n").split(delimiter)
            else:
                yield place, InputError(f"{place}: not valid CSV ({error}). Write a quote inside a cell as two quotes")


def sheet_table(file: BinaryIO, name: str, *tests: IsHeader) -> Table:
    """The first sheet with a header by the first of `tests` that finds any. Failing that, the first sheet unheaded."""
    sheets = _sheets(file, name)
    heads = {title: list(islice(rows, HEADER_ROWS)) for title, rows in sheets.items()}
    found: dict[str, Table] = {}
    for is_header in tests:
        for title, head in heads.items():
            names = [[cell_text(cell).strip() for cell in cells] for _, cells in head]
            if (index := next((i for i, cells in enumerate(names) if is_header(cells)), None)) is not None:
                above = names[index - 1] if index else ()
                found[title] = Table(names[index], chain(head[index + 1 :], sheets[title]), above)
        if found:
            break
    if len(found) > 1:
        first, *others = map(repr, found)
        warnings.warn(f"{name}: only the sheet {first} was read, not {', '.join(others)}", InputWarning, stacklevel=2)
    unheaded = (Table([], chain(head, sheets[title])) for title, head in heads.items() if head)
    return next(chain(found.values(), unheaded), Table([], iter(())))


def parquet_records(file: BinaryIO, name: str) -> tuple[dict[str, list[str]], Iterator[Placed]]:
    """The `ClassLabel` names that `datasets` left in the file, and its rows."""
    import pyarrow
    import pyarrow.parquet

    damaged = InputError(f"{name}: not a whole Parquet file. Is it cut off or damaged?")
    try:
        parquet = pyarrow.parquet.ParquetFile(_seekable(file), pre_buffer=False, buffer_size=1 << 20)
        about = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
    except (pyarrow.ArrowException, OSError, ValueError):
        raise damaged from None

    def records() -> Iterator[Placed]:
        try:
            rows = chain.from_iterable(batch.to_pylist() for batch in parquet.iter_batches(256, use_threads=False))
            yield from ((f"{name}, row {number}", row) for number, row in enumerate(rows, 1))
        except (pyarrow.ArrowException, OSError, ValueError):
            raise damaged from None

    return class_names(about.get("info", {}).get("features", {})), records()


def class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    """The names of each column that is a list of `ClassLabel`, from `Features.to_dict()`."""
    names = {}
    for key, feature in features.items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature")
        if isinstance(item, dict) and item.get("_type") == "ClassLabel":
            names[key] = item["names"]
    return names


def _seekable(file: BinaryIO) -> BinaryIO:
    return file if file.seekable() else io.BytesIO(file.read())


def _sheets(file: BinaryIO, name: str) -> dict[str, Iterator[Placed]]:
    import openpyxl

    faults = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, EOFError, OSError)
    damaged = InputError(f"{name}: not a whole Excel or zip file. Is it cut off or damaged?")
    file = _seekable(file)

    @cache
    def book(results: bool) -> Any:
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it would lose on saving.
            warnings.simplefilter("ignore")
            return openpyxl.load_workbook(file, read_only=True, data_only=results)

    def cells_of(title: str, results: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(results)[title]
        # Some programs state the sheet's size wrongly, and openpyxl would believe them.
        sheet.reset_dimensions()
        yield from enumerate(sheet.iter_rows(), 1)

    def rows(title: str) -> Iterator[Placed]:
        """A formula gives its stored result, or else itself: pandas saves text that starts with = as a formula."""
        computed = cells_of(title, True)
        try:
            for number, cells in cells_of(title, False):
                values = [cell.value for cell in cells]
                if any(cell.data_type == "f" for cell in cells):
                    results = next(row for at, row in computed if at == number)
                    values = [
                        v if r.value is None and r.data_type != "str" else r.value
                        for v, r in zip(values, results, strict=True)
                    ]
                yield f"{name}, sheet {title!r}, row {number}", [_unescaped(value) for value in values]
        except faults:
            raise damaged from None

    try:
        members = zipfile.ZipFile(file).namelist()
        if "xl/workbook.xml" in members:
            return {
                sheet.title: rows(sheet.title) for sheet in book(False).worksheets if sheet.sheet_state == "visible"
            }
    except faults:
        raise damaged from None
    raise zip_refusal(members, name)


def _unescaped(cell: Any) -> Any:
    return cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell
