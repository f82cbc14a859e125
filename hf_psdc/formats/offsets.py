"""Tools count characters in different ways. This turns their offsets into code points."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import regex

from ..model.examples import Entity, Example, InputError, Notices, as_list, as_offset, quoted

CODE_POINTS = "code points"
UTF16 = "UTF-16 units"
GRAPHEMES = "whole graphemes"
_ONE_PER_LINE_END = "code points, with CRLF as one"
_UTF16_ONE_PER_LINE_END = "UTF-16 units, with CRLF as one"
_UNITS = {GRAPHEMES: r"\X", UTF16: ".", _ONE_PER_LINE_END: "\r\n|.", _UTF16_ONE_PER_LINE_END: "\r\n|."}
# Only in scripts with capitals is it sure that an entity seldom ends between two letters.
_TWO_LETTERS = regex.compile(r"[\p{Lu}\p{Ll}\d]{2}")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Span(NamedTuple):
    """An entity as a tool saved it. `mention` is its text, where the file repeats that."""

    start: int
    end: int
    label: Any
    mention: str | None = None


def triples(value: Any, key: str, place: str) -> list[Span]:
    """Spans from a list of `[start, end, label]`."""
    spans = []
    for item in as_list(value, key, place):
        if not isinstance(item, list | tuple) or len(item) < 3:
            raise InputError(f"{place}: each item of {key!r} must be [start, end, label], not {quoted(item)}")
        spans.append(Span(as_offset(item[0], place), as_offset(item[1], place), item[2]))
    return spans


def has_astral(text: str) -> bool:
    """Whether `text` has a character, such as an emoji, that UTF-16 counts twice."""
    return _ASTRAL.search(text) is not None


def to_utf16(text: str) -> dict[int, int]:
    return {position: unit for unit, position in enumerate(_positions(text, UTF16)) if position is not None}


def recount(text: str, spans: Sequence[Span], counting: str) -> list[Entity | None]:
    """`spans` in code points, given how they count. None for one that is outside the text or splits a character."""
    positions = _positions(text, counting if spans else CODE_POINTS)
    entities: list[Entity | None] = []
    for span in spans:
        start, end = (positions[offset] if 0 <= offset < len(positions) else None for offset in span[:2])
        entities.append(None if start is None or end is None else Entity(start=start, end=end, label=span.label))
    return entities


def as_given(span: Span) -> Entity:
    return Entity(start=span.start, end=span.end, label=span.label)


def by_mentions(text: str, spans: Sequence[Span], place: str, notices: Notices) -> list[Entity]:
    """Entities whose offsets are shown to be right by their mentions. Code points are tried first."""
    best: list[Entity] = []
    wrong: list[Span] = []
    for counting in (CODE_POINTS, UTF16, _ONE_PER_LINE_END, _UTF16_ONE_PER_LINE_END):
        found = list(zip(spans, recount(text, spans, counting), strict=True))
        best = [entity for span, entity in found if entity and _covers(text, entity, span.mention)]
        if len(best) == len(spans):
            notices.add(f"texts whose offsets were read as {counting}", place, counting != CODE_POINTS)
            return best
        if all(span.mention is None for span in spans):
            return [as_given(span) for span in spans]
        wrong = wrong or [span for span, entity in found if not (entity and _covers(text, entity, span.mention))]
    start, end, label, mention = wrong[0]
    if start < 0 or end > len(text):
        raise InputError(f"{place}: the {label!r} span {start}-{end} lies outside its text of {len(text)} characters")
    raise InputError(
        f"{place}: the span {start}-{end} covers {quoted(text[start:end])}, but its text is {quoted(mention)}. "
        "Was the text changed after it was labelled?"
    )


def by_word_edges(records: Sequence[tuple[str, Sequence[Span]]], countings: Sequence[str]) -> str:
    """The one of `countings` under which most spans start and end at the edges of words; the first, on a tie."""
    doubtful = [(text, spans) for text, spans in records if spans and (not text.isascii() or "\r" in text)]

    def misfits(counting: str) -> int:
        return sum(_misfit(text, entity) for text, spans in doubtful for entity in recount(text, spans, counting))

    return min(countings, key=misfits)


def cuts_word(text: str, offset: int) -> bool:
    return offset > 0 and _TWO_LETTERS.match(text, offset - 1) is not None


def notice_shift(examples: Sequence[Example], notices: Notices) -> None:
    """Offsets that count from 1, or include the end, leave one letter of most entities out."""
    edges: list[Any] = [(n, e["text"], span) for n, e in enumerate(examples, 1) for span in e["entities"]]
    for edge, step, cause in (("start", -1, "offsets count from 0"), ("end", 1, "`end` is exclusive")):
        off = [n for n, text, span in edges if cuts_word(text, span[edge]) and not cuts_word(text, span[edge] + step)]
        if len(off) > max(1, len(edges) / 2):
            notices.add(f"spans that {edge} one letter inside a word ({cause})", f"example {off[0]}", len(off))


def _positions(text: str, counting: str) -> Sequence[int | None]:
    """The code point at which each of the tool's units starts."""
    if counting == CODE_POINTS or (counting == UTF16 and not has_astral(text)):
        return range(len(text) + 1)
    doubles = counting in (UTF16, _UTF16_ONE_PER_LINE_END)
    positions: list[int | None] = []
    for unit in regex.finditer(_UNITS[counting], text, regex.DOTALL):
        positions.append(unit.start())
        if doubles and unit[0] > "\uffff":
            positions.append(None)
    return [*positions, len(text)]


def _covers(text: str, entity: Entity, mention: str | None) -> bool:
    return mention is None or _squeezed(text[entity["start"] : entity["end"]]) == _squeezed(mention)


def _squeezed(mention: str) -> str:
    # In a mention, brat writes a line break as a space, and Label Studio as a backslash and an n.
    return re.sub(r"\\n|[\s\ufeff]", "", mention)


def _misfit(text: str, entity: Entity | None) -> int:
    if entity is None:
        return 100
    start, end = entity["start"], entity["end"]
    edges = [text[max(0, edge - 1) : edge + 1] for edge in (start, end)]
    inside_words = sum(regex.fullmatch(r"\w\w", edge) is not None for edge in edges)
    return inside_words + text[start : start + 1].isspace() + text[end - 1 : end].isspace()
