"""The shapes of labelled text, and the checks that every way in shares. Needs only the standard library."""

import operator
import re
import reprlib
import unicodedata
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

MAX_TEXT_LENGTH = 20_000_000
MAX_LABEL_LENGTH = 200
MAX_TYPES = 1_000

# White space, with the zero-width space and the byte-order mark.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"
_SURROGATE = re.compile("[\ud800-\udfff]")
_SHAPE = '{"text": ..., "entities": [{"start": ..., "end": ..., "label": ...}]}'


class InputError(ValueError):
    """A mistake in what the user gave. The message names the place and the cause."""


class InputWarning(UserWarning):
    """Input was usable, but something about it deserves a look."""


class Entity(TypedDict):
    """A labelled span. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    label: str


class PredictedEntity(Entity):
    """A span that a model found, with its text and a score in 0..1."""

    text: str
    score: float


class _LabelledText(TypedDict):
    text: str
    entities: list[Entity]


class Example(_LabelledText, total=False):
    """A text and its entities, in order and without overlaps.

    `types`, where present, lists the only types that were looked for in this text.
    """

    types: list[str]


class Episode(TypedDict):
    """A few-shot task: learn `types` from `support`, then tag `query`.

    Query entities may have other types. Those are not to be found, and are left out when scoring.
    """

    support: list[Example]
    query: list[Example]
    types: list[str]


class Notices:
    """Counts repairs while input is read, so that each kind is told once, with its count and first place."""

    def __init__(self, source: str = "") -> None:
        self.source = source
        self._seen: dict[str, tuple[int, str]] = {}

    def add(self, what: str, place: str, count: int = 1) -> None:
        if count:
            total, first = self._seen.get(what, (0, place))
            self._seen[what] = (total + count, first)

    def warn(self) -> None:
        prefix = f"{self.source}: " if self.source else ""
        for what, (count, place) in self._seen.items():
            first = place.removeprefix(f"{self.source}, ")
            warnings.warn(f"{prefix}{what}: {count} (first at {first})", InputWarning, stacklevel=3)
        self._seen.clear()


class _Checked(list[Example]):
    """Examples that remember which look-alike labels the user has been told of."""

    reported: frozenset[tuple[str, ...]] = frozenset()


def check_examples(examples: Iterable[Mapping[str, Any]]) -> list[Example]:
    """Return clean copies of `examples`, or raise an `InputError` that names the first bad one.

    Spaces at the edges of spans and labels are trimmed. Of overlapping spans the longest is kept, and the earliest of
    equally long ones. An entity's `text`, where given, must be what its offsets point at. Blank and entity-free texts
    are accepted.
    """
    if isinstance(examples, str | bytes | Mapping) or not isinstance(examples, Iterable):
        raise InputError(
            f"expected a list of examples, got {quoted(examples)}. Each example is {_SHAPE}; "
            "read_examples() makes such a list from a file"
        )
    placed = ((f"example {number}", example) for number, example in enumerate(examples, 1))
    return check_placed(placed, Notices(), reported=getattr(examples, "reported", frozenset()))


def check_placed(
    examples: Iterable[tuple[str, Any]],
    notices: Notices,
    *,
    keep_fields: bool = False,
    reported: frozenset[tuple[str, ...]] = frozenset(),
) -> list[Example]:
    """`check_examples` for pairs of a place, such as a file and line, and an example."""
    checked = _Checked()
    labels: set[str] = set()
    for place, given in examples:
        example = check_example(given, place, notices, keep_fields=keep_fields)
        labels.update(entity["label"] for entity in example["entities"])
        if len(labels) > MAX_TYPES:
            raise InputError(f"{place}: more than {MAX_TYPES:,} entity types. Are these the labels, or another field?")
        checked.append(example)
    notices.warn()
    checked.reported = _lookalikes(labels)
    for group in sorted(checked.reported - reported):
        message = f"the labels {' and '.join(map(repr, group))} differ only in case or spacing, and stay separate types"
        warnings.warn(f"{notices.source}: {message}" if notices.source else message, InputWarning, stacklevel=3)
    return checked


def check_example(given: Any, place: str, notices: Notices, *, keep_fields: bool = False) -> Example:
    """A clean copy of one example. `keep_fields` keeps the keys that are no part of an example, such as scores."""
    if not isinstance(given, (dict, Mapping)):
        raise InputError(f"{place}: expected {_SHAPE}, got {quoted(given)}")
    for key in ("text", "entities"):
        if key not in given:
            raise InputError(f"{place}: no {key!r} among the fields {quoted(list(given))}. An example is {_SHAPE}")
    text = check_text(given["text"], place)
    entities = []
    for item in as_list(given["entities"], "entities", place):
        if entity := _check_entity(item, text, place, keep_fields):
            entities.append(entity)
        else:
            notices.add("spans of nothing but spaces left out", place)
    kept = _without_overlaps(entities)
    notices.add(
        "overlapping spans left out, keeping the longest and then the earliest", place, len(entities) - len(kept)
    )
    example: Any = {**given, "entities": kept} if keep_fields else {"text": text, "entities": kept}
    if given.get("types") is not None:
        example["types"] = [_check_label(label, place) for label in as_list(given["types"], "types", place)]
        if stray := sorted({entity["label"] for entity in kept} - set(example["types"])):
            raise InputError(
                f"{place}: 'types' lists the types looked for, {quoted(example['types'])}, but not {stray[0]!r}"
            )
    return example


def check_text(text: Any, place: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{place}: the text must be a string, not {quoted(text)}")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"{place}: the text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
    if not text.isascii() and (half := _SURROGATE.search(text)):
        raise InputError(f"{place}: the text holds half a character, {half[0]!a}, at offset {half.start()}")
    return str(text)


def as_list(value: Any, what: str, place: str) -> list[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{place}: {what!r} must be a list, not {quoted(value)}")
    return list(value)


def as_offset(value: Any, place: str) -> int:
    """`value` as a plain int. NumPy's integers pass, and so do the whole floats that tables make of them."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{place}: an offset must be a whole number, not {quoted(value)}")
    return operator.index(value)


def quoted(value: Any) -> str:
    """A user's value as messages show it, cut short where it is long."""
    shortener = reprlib.Repr()
    shortener.maxstring, shortener.maxlist, shortener.maxlevel = 80, 12, 2
    return shortener.repr(value)


def _check_entity(given: Any, text: str, place: str, keep_fields: bool) -> Entity | None:
    if not isinstance(given, (dict, Mapping)) or not ("start" in given and "end" in given and "label" in given):
        raise InputError(f"{place}: an entity needs 'start', 'end' and 'label', but one is {quoted(given)}")
    start, end = as_offset(given["start"], place), as_offset(given["end"], place)
    label = _check_label(given["label"], place)
    if start < 0 or max(start, end) > len(text):
        raise InputError(f"{place}: the {label!r} span {start}-{end} lies outside its text of {len(text)} characters")
    if start >= end:
        raise InputError(f"{place}: the {label!r} span {start}-{end} must end after it starts (the end is exclusive)")
    covered = text[start:end]
    mention = covered.strip(_SPACES)
    if isinstance(claimed := given.get("text"), str) and claimed.strip(_SPACES).split() != mention.split():
        raise InputError(f"{place}: the span {start}-{end} covers {quoted(covered)}, but its text is {quoted(claimed)}")
    if not mention:
        return None
    start += covered.index(mention[0])
    entity: Any = {"start": start, "end": start + len(mention), "label": label}
    if keep_fields:
        entity = {**given, **entity, **({"text": mention} if "text" in given else {})}
    return entity


def _check_label(label: Any, place: str) -> str:
    if not isinstance(label, str) or not (name := label.strip(_SPACES)) or _SURROGATE.search(name):
        raise InputError(f"{place}: a label must be a name, not {quoted(label)}")
    if len(name) > MAX_LABEL_LENGTH:
        raise InputError(f"{place}: the label {quoted(name)} is longer than {MAX_LABEL_LENGTH} characters")
    return name


def _without_overlaps(entities: list[Entity]) -> list[Entity]:
    by_start = operator.itemgetter("start")
    ordered = sorted(entities, key=by_start)
    if all(ordered[i - 1]["end"] <= ordered[i]["start"] for i in range(1, len(ordered))):
        return ordered
    taken = bytearray(max(entity["end"] for entity in ordered))
    kept = []
    for entity in sorted(ordered, key=lambda entity: entity["start"] - entity["end"]):
        start, end = entity["start"], entity["end"]
        # Kept spans are at least as long as this one, so any that overlaps it covers one of its ends.
        if not taken[start] and not taken[end - 1]:
            taken[start:end] = b"\1" * (end - start)
            kept.append(entity)
    return sorted(kept, key=by_start)


def _lookalikes(labels: Iterable[str]) -> frozenset[tuple[str, ...]]:
    groups: dict[str, list[str]] = {}
    for label in sorted(labels):
        key = re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", label).casefold())
        groups.setdefault(key, []).append(label)
    return frozenset(tuple(group) for group in groups.values() if len(group) > 1)


def supported_types(episode: Episode) -> list[str]:
    """An episode's types, sorted, once its support is seen to mention each."""
    if (absent := set(episode["types"]) - set(types_of(episode["support"]))) or not episode["types"]:
        raise InputError(f"the support has no mention of {', '.join(sorted(absent)) or 'any type'}")
    return sorted(episode["types"])


def types_of(examples: Iterable[Example]) -> list[str]:
    """The entity types that occur in `examples`, sorted."""
    return sorted({entity["label"] for example in examples for entity in example["entities"]})
