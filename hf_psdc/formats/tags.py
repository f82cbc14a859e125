"""Between words with tags and examples. Reads BIO, IOB1, BIOES, BMES, BILOU and bare IO."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, count
from operator import add
from typing import Literal

from ..model.examples import Entity, Example, InputError, quoted

OUTSIDE = frozenset({"O", "o"})
_PREFIXED = re.compile(r"([BIMELSU])[-_](.*\S.*)", re.IGNORECASE | re.ASCII)
_SUFFIXED = re.compile(r"(.+)[-_]([BIES])")
_WORD = re.compile(r"\S+")

# For each tag but O: its label, whether it opens an entity, and whether it closes one.
Scheme = dict[str, tuple[str, bool, bool]]


class UnknownTag(InputError):
    def __init__(self, tag: str, cause: str) -> None:
        super().__init__(f"unknown tag {quoted(tag)}: {cause}")
        self.tag = tag


def looks_like_tag(cell: str) -> bool:
    return cell in OUTSIDE or _PREFIXED.fullmatch(cell) is not None


@lru_cache(maxsize=1024)
def scheme_of(tags: frozenset[str]) -> Scheme:
    """What each of `tags` means. They are judged together, so that `E-mail` among bare labels stays a label."""
    inside = sorted(tags - OUTSIDE)
    parts = {tag: (match[1].upper(), match[2]) for tag in inside if (match := _PREFIXED.fullmatch(tag))}
    prefixes = {prefix for prefix, _ in parts.values()}
    suffixed = {tag: (match[2], match[1]) for tag in inside if (match := _SUFFIXED.fullmatch(tag))}
    if "B" in inside and set(inside) <= set("BIES"):
        parts = {tag: (tag, "entity") for tag in inside}
    elif not parts and len(suffixed) == len(inside) > 1:
        parts = suffixed
    elif not prefixes & {"B", "I"} and not (len(parts) == len(inside) and prefixes & {"S", "U"}):
        parts = {tag: ("I", tag) for tag in inside}
    scheme: Scheme = {}
    for tag in inside:
        if tag.lstrip("-").isdecimal():
            raise UnknownTag(tag, "a number does not say which type it stands for. Use names, such as O and B-city")
        if tag not in parts or not any(map(str.isalnum, tag)):
            raise UnknownTag(tag, "expected O, or B-, I-, E-, S-, L- or U- before a type (or no prefix on any tag)")
        prefix, label = parts[tag]
        scheme[tag] = (label, prefix in "BSU", prefix in "ELSU")
    return scheme


def refuse_cut_tag(text: str, name: str) -> None:
    """A file that breaks off in its last tag, as in `B-ci`, would otherwise gain a type."""
    last = re.split(r"[\s,;|]", text[-300:])[-1]
    if _PREFIXED.fullmatch(last):
        endings = re.findall(rf"[\s,;|][BIMELSU][-_]{re.escape(last[2:])}(\w?)", text[: -len(last)])
        if endings and all(endings):
            line = text.count("\n") + 1
            raise InputError(f"{name}, line {line}: the tag {quoted(last)} looks cut off. If it is whole, end its line")


def example_from_words(words: Sequence[str], tags: Sequence[str], scheme: Scheme | None = None) -> Example:
    """The example whose text is `words` joined by single spaces.

    `scheme` is `scheme_of` all the tags in the sentence's file; by default the sentence's own tags decide.
    """
    if len(words) != len(tags):
        raise InputError(f"{len(words)} words but {len(tags)} tags")
    spans = tagged_spans(tags, scheme or scheme_of(frozenset(tags)))
    return example_from_spans(words, spans)


def tagged_spans(tags: Iterable[str], scheme: Scheme) -> list[tuple[int, int, str]]:
    """The first word, last word and label of each entity. An I- tag that continues nothing opens an entity."""
    spans: list[tuple[int, int, str]] = []
    expected = None
    for index, tag in enumerate(tags):
        if tag not in OUTSIDE:
            label, opens, closes = scheme[tag]
            first = spans.pop()[0] if (index, label) == expected and not opens else index
            spans.append((first, index, label))
            expected = None if closes else (index + 1, label)
    return spans


def example_from_spans(words: Sequence[str], spans: Sequence[tuple[int, int, str]], text: str | None = None) -> Example:
    """The example for entities given by their first and last word. `text`, if given, must hold the words in order."""
    if text is None:
        text = " ".join(words)
        starts = list(map(add, accumulate(map(len, words), initial=0), count())) if spans else []
    else:
        starts = _word_starts(words, text)
    entities = [Entity(start=starts[i], end=starts[j] + len(words[j]), label=label) for i, j, label in spans]
    return {"text": text, "entities": [entity for entity in entities if entity["start"] < entity["end"]]}


def spells(words: Iterable[str], text: str) -> bool:
    """Whether `text` is `words` with any spacing."""
    return "".join("".join(words).split()) == "".join(text.split()) and all(
        word in text for word in words if " " in word
    )


def _word_starts(words: Sequence[str], text: str) -> list[int]:
    starts, position = [], 0
    for word in words:
        start = text.find(word, position)
        if start < 0:
            raise InputError(f"the word {quoted(word)} is not in the text {quoted(text)}")
        starts.append(start)
        position = start + len(word)
    return starts


def words_and_tags(example: Example, scheme: Literal["BIO", "IO"] = "BIO") -> tuple[list[str], list[str]]:
    """Split an example at white space and at its entities' edges. "IO" gives bare labels, as Few-NERD has them."""
    if scheme not in ("BIO", "IO"):
        raise ValueError(f'scheme must be "BIO" or "IO", not {scheme!r}')
    text = example["text"]
    words: list[str] = []
    tags: list[str] = []
    position = 0
    for entity in example["entities"]:
        before = _WORD.findall(text, position, entity["start"])
        mention = _WORD.findall(text, entity["start"], entity["end"])
        words += before + mention
        tags += ["O"] * len(before)
        label = entity["label"]
        tags += [label if scheme == "IO" else f"{'I' if i else 'B'}-{label}" for i in range(len(mention))]
        position = entity["end"]
    rest = _WORD.findall(text, position)
    return words + rest, tags + ["O"] * len(rest)
