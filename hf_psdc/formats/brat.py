"""brat's standoff files: each `.ann` holds offsets into the `.txt` of the same name.

The offsets count every character of the text file, its byte-order mark and carriage returns too.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ..model.examples import Entity, InputError, Notices, quoted
from .files import Placed, decode, files_in, opened, split_lines
from .offsets import Span, by_mentions
from .options import Options

_ENTITY = re.compile(r"T\S*\s+(?P<label>\S+) (?P<pieces>\d{1,12} \d{1,12}(?:; ?\d{1,12} \d{1,12})*)(?:\s(?P<text>.*))?")
# Relations, events, attributes, normalisations, equivalences and notes.
_OTHER = re.compile(r"[REAMN*#]\S*\s")


def recognises(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() == ".ann":
        return True
    return path.suffix.lower() == ".txt" and _beside(path, ".ann") is not None


def read(path: Path, options: Options) -> Iterator[Placed]:
    if path.is_dir():
        files = files_in(path)
        annotations = [file for file in files if file.suffix.lower() == ".ann"]
        if not annotations:
            raise InputError(f"{path} is a folder without brat's .ann files. For another format, name the file itself")
        for file in files:
            if file.suffix.lower() == ".txt" and _beside(file, ".ann") is None:
                options.notices.add("texts without an .ann file left out", str(file))
    else:
        annotations = [path if path.suffix.lower() == ".ann" else _beside(path, ".ann") or path.with_suffix(".ann")]
    for file in annotations:
        yield str(file), _document(file, options)


def _beside(path: Path, suffix: str) -> Path | None:
    return next((file for file in map(path.with_suffix, (suffix, suffix.upper())) if file.is_file()), None)


def _read_text(path: Path, encoding: str) -> str:
    with opened(path) as file:
        return decode(file.read(), str(path), encoding)


def _document(path: Path, options: Options) -> dict[str, object]:
    lines = split_lines(_read_text(path, options.encoding).removeprefix("\ufeff"))
    text_path = _beside(path, ".txt")
    if text_path is None:
        raise InputError(f"{path}: its text, {path.with_suffix('.txt').name}, is missing")
    text = _read_text(text_path, options.encoding)
    marks = []
    for number, line in enumerate(lines, 1):
        if match := _ENTITY.fullmatch(line.strip()):
            marks.append((f"{path}, line {number}", match))
        elif line.strip() and not _OTHER.match(line.lstrip()):
            raise InputError(f"{path}, line {number}: expected 'T1<tab>label start end<tab>text', got {quoted(line)}")
    try:
        return {"text": text, "entities": _entities(text, marks, str(path), options.notices)}
    except InputError as error:
        if not text.startswith("\ufeff"):
            raise
        # An editor may have added the mark after the text was labelled.
        try:
            return {"text": text[1:], "entities": _entities(text[1:], marks, str(path), options.notices)}
        except InputError:
            raise error from None


def _entities(text: str, marks: list[tuple[str, re.Match[str]]], path: str, notices: Notices) -> list[Entity]:
    pieces = [_pieces(match) for _, match in marks]
    try:
        found = iter(by_mentions(text, [span for spans in pieces for span in spans], path, notices))
    except InputError:
        for (place, _), spans in zip(marks, pieces, strict=True):
            by_mentions(text, spans, place, Notices())
        raise
    entities = []
    for (place, match), spans in zip(marks, pieces, strict=True):
        parts = sorted((part["start"], part["end"]) for part in [next(found) for _ in spans])
        gaps = "".join(text[parts[i - 1][1] : parts[i][0]] for i in range(1, len(parts)))
        notices.add("discontinuous spans joined from their first piece to their last", place, bool(gaps.strip()))
        entities.append(Entity(start=parts[0][0], end=max(end for _, end in parts), label=match["label"]))
    return entities


def _pieces(match: re.Match[str]) -> list[Span]:
    """The pieces of one entity, each with its share of the mention, which brat joins with single spaces."""
    offsets = [tuple(map(int, piece.split())) for piece in match["pieces"].split(";")]
    if len(offsets) == 1 or not match["text"]:
        return [Span(start, end, match["label"], match["text"]) for start, end in offsets]
    spans, position = [], 0
    for start, end in offsets:
        spans.append(Span(start, end, match["label"], match["text"][position : position + end - start]))
        position += end - start + 1
    return spans
