"""Tables with an entity on each row: the CSV that we write, and spreadsheets like it."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO

from ..model.examples import Example, InputError, Notices, check_example, quoted
from .files import Placed
from .json_values import dumps
from .offsets import Span, by_mentions, cuts_word
from .options import Options
from .tables import cell_text, find_column, is_empty

_HEADER = ("record", "text", "start", "end", "label", "entity", "score")
_NAMES = {
    "record": ("record",),
    "text": ("text", "sentence", "document"),
    "start": ("start", "start_offset", "start_char", "begin"),
    "end": ("end", "end_offset", "end_char"),
    "label": ("label", "type", "entity_type", "tag"),
    "entity": ("entity", "mention", "entity_text", "span"),
}
# A longer text is written on its first row only, or the file would grow with the square of its length.
_REPEATED_LENGTH = 1000
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")


def recognises(header: Sequence[str], options: Options) -> bool:
    found = set(_columns(header, options))
    return {"text", "label"} <= found and ({"start", "end"} <= found or "entity" in found)


def read(header: list[str], rows: list[Placed], options: Options) -> Iterator[Placed]:
    columns = _columns(header, options)
    filled = [
        (place, {role: _unguarded(cell_text(cells[column])) for role, column in columns.items()})
        for place, cells in rows
        if not is_empty(cells)
    ]
    numbers = {row["text"]: number for _, row in reversed(filled) if (number := row.get("record", "").strip())}
    examples: dict[tuple[str, str], Placed] = {}
    key = ("", "")
    for place, row in filled:
        # A row belongs to the record that it names, or else to the one with its text, or else to the one above.
        if number := row.get("record", "").strip() or (row["text"] and numbers.get(row["text"], "")):
            key = (number, "")
        elif row["text"]:
            key = ("", row["text"])
        if key not in examples and not row["text"] and not key[0].isdecimal():
            raise InputError(f"{place}: the row has no text")
        example = examples.setdefault(key, (place, {"text": row["text"], "entities": []}))[1]
        if row["text"] not in ("", example["text"]):
            raise InputError(f"{place}: record {key[0]} has another text than on its first row")
        if any(row.get(role, "").strip() for role in ("start", "end", "label", "entity")):
            entities = by_mentions(example["text"], [_span(row, example["text"], place)], place, options.notices)
            example["entities"] += check_example({**example, "entities": entities}, place, options.notices)["entities"]
    seen: dict[str, Any] = {}
    for place, example in examples.values():
        differs = seen.setdefault(example["text"], example) != example
        options.notices.add("records that repeat a text with other entities", place, differs)
        yield place, example


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    """The first example's other fields become the last columns."""
    writer = csv.writer(file)
    others: list[str] | None = None
    for number, example in enumerate(examples, 1):
        fields: dict[str, Any] = {key: value for key, value in example.items() if key not in ("text", "entities")}
        if others is None:
            others = list(fields)
            names = [f"input {key}" if _columns([key], None) or key == "score" else key for key in others]
            writer.writerow(map(_guarded, (*_HEADER, *names)))
        notices.add("fields that the first example lacks left out", f"example {number}", len(fields.keys() - others))
        text = example["text"]
        entities: Sequence[Mapping[str, Any]] = example["entities"]
        spans: list[Any] = [
            (e["start"], e["end"], e["label"], text[e["start"] : e["end"]], e.get("score")) for e in entities
        ]
        for index, span in enumerate(spans or [(None,) * 5]):
            row = (number, text, *span, *map(fields.get, others))
            cells = [None if index and isinstance(c, str) and len(c) > _REPEATED_LENGTH else c for c in row]
            writer.writerow(map(_guarded, cells))
    if others is None:
        writer.writerow(_HEADER)


def _columns(header: Sequence[str], options: Options | None) -> dict[str, int]:
    names = {**_NAMES, "text": (options.column,)} if options and options.column else _NAMES
    return {role: column for role in names if (column := find_column(header, names[role])) is not None}


def _span(row: dict[str, str], text: str, place: str) -> Span:
    mention = row.get("entity", "").strip()
    offsets = [row.get(edge, "").strip() for edge in ("start", "end")]
    if mention and not any(offsets):
        found = [match.span(1) for match in re.finditer(f"(?=({re.escape(mention)}))", text)]
        whole = [(start, end) for start, end in found if not (cuts_word(text, start) or cuts_word(text, end))]
        if len(whole) != 1:
            cause = "occurs only inside a word" if found and not whole else f"occurs {len(whole)} times"
            raise InputError(f"{place}: {quoted(mention)} {cause} in its text. Give its start and end")
        return Span(*whole[0], row["label"])
    for offset in offsets:
        if not re.fullmatch(r"-?\d{1,12}([.,]0{1,2})?", offset):
            raise InputError(f"{place}: an offset must be a whole number, not {quoted(offset)}")
    start, end = (int(re.split("[.,]", offset)[0]) for offset in offsets)
    return Span(start, end, row["label"], mention or None)


def _guarded(value: Any) -> Any:
    """A cell that a spreadsheet will not run: text that looks like a formula gets an apostrophe in front."""
    if isinstance(value, list | dict):
        return dumps(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
