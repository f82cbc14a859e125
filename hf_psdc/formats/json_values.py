"""JSON and JSON Lines as the records they hold, whichever tool wrote them."""

import datetime
import json
import math
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from ..model.examples import InputError, quoted
from .files import Placed

MAX_NESTING = 100

# Narrow enough to leave out markup such as `["Help!"](song)`, and a CoNLL file whose first word is a brace.
_START = re.compile(r"""\s*(?:\[\s*)*\{\s*(?:["'][^"'\n]*["']\s*:|\}\s*(?:[,\]\n]|$))|\s*\[\s*\]\s*$""")
_PAIR_START = re.compile(r'\s*(?:\[\s*){1,2}"(?:[^"\\]|\\.)*"\s*,\s*\{')
_GAP = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


def recognises(text: str) -> bool:
    head = text[:100_000]
    return bool(_START.match(head) or _PAIR_START.match(head)) or head.startswith("[" * MAX_NESTING)


def read(text: str, name: str) -> list[Placed]:
    """The records of a file: the items of its one array, or else its values one after another."""
    values = list(_values(text, name))
    if len(values) == 1 and isinstance(items := values[0][1], list) and not is_pair(items):
        return [(f"{name}, record {number}", item) for number, item in enumerate(items, 1)]
    return values


def is_pair(value: Any) -> bool:
    """Whether `value` is spaCy's `[text, {...}]`."""
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    return isinstance(value[0], str) and isinstance(value[1], Mapping)


def parse(text: str, place: str) -> Any:
    """The one JSON value in `text`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _refusal(error, place) from None


def plain(value: Any, place: str, depth: int = 0) -> Any:
    """`value` in the types that JSON has. Dates become ISO 8601 text, and NaN becomes null."""
    if depth > MAX_NESTING:
        raise _refusal(RecursionError(), place)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item, place, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, place, depth + 1) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "tolist"):
        return plain(value.tolist(), place, depth + 1)
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def dumps(value: Any) -> str:
    """One line of JSON. What other readers take for line ends is escaped, as is what UTF-8 cannot hold."""
    line = json.dumps(value, ensure_ascii=False, default=lambda item: plain(item, "output"))
    return line if line.isascii() else re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda m: f"\\u{ord(m[0]):04x}", line)


def field(record: Any, key: str, place: str) -> Any:
    """`record[key]`, or an error that shows what is there instead."""
    if not isinstance(record, Mapping):
        raise InputError(f"{place}: expected an object with {key!r}, got {quoted(record)}")
    if key not in record:
        raise InputError(f"{place}: no {key!r} among the fields {quoted(list(record))}")
    return record[key]


def _values(text: str, name: str) -> Iterator[Placed]:
    line, counted, position = 1, 0, 0
    while (gap := _GAP.match(text, position)) and (position := gap.end()) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            at = getattr(error, "lineno", line)
            # A record that breaks off in JSON Lines is only noticed at the start of the next line.
            if at > line and getattr(error, "colno", 0) == 1 and text.startswith('{"', counted):
                at = line
            raise _refusal(error, f"{name}, line {at}") from None
        if text.count("[", counted, position) + text.count("{", counted, position) > MAX_NESTING and _too_deep(value):
            raise _refusal(RecursionError(), f"{name}, line {line}")
        yield f"{name}, line {line}", value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for group in groups if not isinstance(group, str) for item in group if type(item) in (dict, list)]
    return bool(level)


def _refusal(error: Exception, place: str) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(f"{place}: nested more than {MAX_NESTING} levels deep")
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{place}: not valid JSON: a number is too long")
    if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated"):
        return InputError(f"{place}: the JSON ends in the middle of a record. Is the file cut off?")
    return InputError(f"{place}: not valid JSON: {error.msg.removesuffix(' at')} (column {error.colno})")
