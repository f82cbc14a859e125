"""Prodigy's `db-out` JSON Lines: `spans` in code points, and an `answer` for each task."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model.examples import InputError, as_list, as_offset, check_text, quoted
from .files import Placed
from .json_values import field
from .offsets import Span, by_mentions
from .options import Options


def recognises(record: Any) -> bool:
    return isinstance(record, Mapping) and "spans" in record


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    notices = options.notices
    for place, record in records:
        text = check_text(field(record, options.column or "text", place), place)
        if not _accepted(record, place):
            notices.add("rejected or ignored tasks left out", place)
            continue
        # Prodigy leaves `spans` out of an answered task in which nothing was marked.
        items = record.get("spans") if "answer" in record else field(record, "spans", place)
        if record.get("_view_id") == "ner":
            notices.add("yes-or-no tasks, whose other entities may be unlabelled", place)
        spans = []
        for item in as_list(items or [], "spans", place):
            start, end = (as_offset(field(item, edge, place), place) for edge in ("start", "end"))
            if _accepted(item, place):
                mention = item["text"] if isinstance(item.get("text"), str) else _token_text(record, item)
                spans.append(Span(start, end, field(item, "label", place), mention))
            else:
                notices.add("rejected or ignored spans left out", place)
        yield place, {"text": text, "entities": by_mentions(text, spans, place, notices)}


def _accepted(item: Mapping[str, Any], place: str) -> bool:
    answer = str(item.get("answer") or "accept").strip().lower()
    if answer not in ("accept", "reject", "ignore"):
        raise InputError(f"{place}: the answer must be accept, reject or ignore, not {quoted(item['answer'])}")
    return answer == "accept"


def _token_text(record: Mapping[str, Any], span: Mapping[str, Any]) -> str | None:
    """The span's tokens, if they line up with it. `token_end` is inclusive."""
    try:
        tokens = record["tokens"][span["token_start"] : span["token_end"] + 1]
        aligned = (tokens[0]["start"], tokens[-1]["end"]) == (span["start"], span["end"])
        words = [token["text"] for token in tokens]
        # Word pieces are not the text's own spelling.
        verbatim = all(len(token["text"]) == token["end"] - token["start"] for token in tokens)
        return "".join(words) if aligned and verbatim and all(word in record["text"] for word in words) else None
    except (KeyError, IndexError, TypeError):
        return None
