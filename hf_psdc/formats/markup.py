"""Inline markup, a text a line: `[Ada Lovelace](person) left [Turin](city).`"""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from ..model.examples import Entity, Example, InputError, Notices, quoted
from .files import Placed, split_lines
from .options import Options

_LABEL = r"(?:\\.|[^()\\]|\([^()]{0,200}\)){0,2000}?"
_PIECE = re.compile(rf"\\(?P<escaped>[][\\()])|\[|\](?:\((?P<label>{_LABEL})\)|(?P<unclosed>\())?")
_ESCAPED = re.compile(r"\\([][\\()])")
_LINK = re.compile(r"\w+://|www\.|mailto:")
_SPACED = re.compile(r"(?<!\\)\] +\([^\s()]{1,40}\)")
_LINE_BREAK = re.compile(r"[\r\n]")


def recognises(text: str) -> bool:
    return "](" in text


def read(text: str, options: Options) -> Iterator[Placed]:
    for number, line in enumerate(split_lines(text), 1):
        if line := line.rstrip():
            place = options.line(number)
            options.notices.add("'[words] (label)' with a space, read as plain text", place, len(_SPACED.findall(line)))
            yield place, parse(line, place)


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    for number, example in enumerate(examples, 1):
        text, breaks = _LINE_BREAK.subn(" ", example["text"])
        notices.add("line breaks written as spaces", f"example {number}", breaks)
        if not text.strip():
            notices.add("blank texts left out", f"example {number}")
            continue
        position = 0
        for entity in example["entities"]:
            if _LINE_BREAK.search(entity["label"]) or _LINK.match(entity["label"]):
                raise InputError(f"example {number}: markup cannot hold the label {quoted(entity['label'])}")
            label = re.sub(r"[\\()]", r"\\\g<0>", entity["label"])
            file.write(_escape(text[position : entity["start"]]))
            file.write(f"[{_escape(text[entity['start'] : entity['end']])}]({label})")
            position = entity["end"]
        file.write(_escape(text[position:]) + "\n")


def _escape(text: str) -> str:
    return re.sub(r"[][\\]", r"\\\g<0>", text)


def parse(line: str, place: str) -> Example:
    pieces: list[str] = []
    open_brackets: list[int] = []
    spans: list[tuple[int, int, str]] = []
    position = 0
    for match in _PIECE.finditer(line):
        pieces += [line[position : match.start()], match["escaped"] or match[0]]
        position = match.end()
        if match["escaped"]:
            continue
        if match[0] == "[":
            open_brackets.append(len(pieces) - 1)
            continue
        opening = open_brackets.pop() if open_brackets else None
        label = match["label"]
        if match["unclosed"] or (label is not None and opening is None):
            near = quoted(line[max(0, match.start() - 25) : match.start() + 25])
            missing = "')'" if match["unclosed"] else "'['"
            raise InputError(f"{place}: no {missing} for the entity near {near}. Write \\] for a plain bracket")
        if opening is not None and label is not None and not _LINK.match(label):
            pieces[opening] = pieces[-1] = ""
            spans.append((opening, len(pieces) - 1, _ESCAPED.sub(r"\1", label)))
    pieces.append(line[position:])
    offsets = [0]
    for piece in pieces:
        offsets.append(offsets[-1] + len(piece))
    entities = [Entity(start=offsets[first], end=offsets[last], label=label) for first, last, label in spans]
    return {"text": "".join(pieces), "entities": entities}
