"""Entities highlighted in their text, for notebooks, terminals and the report. Users' text is only ever text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from rich.text import Text

from .model.examples import InputError, Notices, check_example, quoted

# Neighbours are far apart in hue, and each colour can be read on white and on black.
PALETTE = (
    *("#3b82f6", "#ea7a0c", "#16a34a", "#db4b9b", "#9061f9", "#0ea5b7"),
    *("#c29a00", "#e5484d", "#6f9c0e", "#a8714a", "#64789b", "#c445e0"),
    *("#1f6fb2", "#b5530f", "#2a7f62", "#b03a63", "#6b5bd6", "#8a8a2a", "#f0776c", "#12b886"),
)
# What a terminal would obey instead of showing: control characters, and those that reorder a line.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def colours_of(types: Iterable[str]) -> dict[str, str]:
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(dict.fromkeys(types))}


def segments(text: str, entities: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Mapping[str, Any] | None]]:
    """All of `text` in order: each entity's part with the entity, and the parts between them with None."""
    done = 0
    for entity in entities:
        yield text[done : entity["start"]], None
        yield text[entity["start"] : entity["end"]], entity
        done = entity["end"]
    yield text[done:], None


def as_html(text: str, entities: Iterable[Mapping[str, Any]], colours: Mapping[str, str]) -> str:
    """Styles are inline, because notebooks strip style sheets."""
    parts = []
    for part, entity in segments(text, entities):
        if entity is None:
            parts.append(escape(part))
            continue
        colour, score = colours[entity["label"]], entity.get("score")
        title = f' title="score {score:.2f}"' if isinstance(score, float) else ""
        parts.append(
            f'<mark{title} style="background:{colour}2e;border-bottom:2px solid {colour};color:inherit;'
            f'padding:.1em .25em;border-radius:4px 4px 0 0">{escape(part)}'
            f'<small style="margin-left:.45em;font-size:.72em;font-weight:600;opacity:.75">'
            f"{escape(entity['label'])}</small></mark>"
        )
    return "".join(parts)


def as_terminal_text(text: str, entities: Iterable[Mapping[str, Any]], colours: Mapping[str, str]) -> Text:
    """Entities are bracketed as in the markup format, so that they stay clear where colours are off."""
    shown = Text()
    for part, entity in segments(text, entities):
        if entity is None:
            shown.append(_inert(part))
            continue
        colour = colours[entity["label"]]
        shown.append("[", colour).append(_inert(part), f"bold {colour}")
        shown.append(f"]({_inert(entity['label'])})", colour)
    return shown


def _inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


@dataclass(frozen=True, repr=False)
class Highlighted:
    """Texts with their entities: HTML in a notebook, coloured under `rich.print`, and bracketed under `print`."""

    examples: Sequence[Mapping[str, Any]]
    colours: Mapping[str, str]

    @property
    def html(self) -> str:
        # The classes keep a notebook from typesetting what lies between two dollar signs.
        opening = '<div class="tex2jax_ignore mathjax_ignore" dir="auto" style="white-space:pre-wrap;line-height:2.1">'
        return "\n".join(f"{opening}{as_html(e['text'], e['entities'], self.colours)}</div>" for e in self.examples)

    def _repr_html_(self) -> str:
        return self.html

    def __rich__(self) -> Text:
        return Text("\n").join(as_terminal_text(e["text"], e["entities"], self.colours) for e in self.examples)

    def __repr__(self) -> str:
        return self.__rich__().plain


def highlight(texts: Any, entities: Any = None, *, types: Iterable[str] = ()) -> Highlighted:
    """Show entities in their text.

    Args:
        texts: A text or several, as given to `predict`. Without `entities`, an example or several.
        entities: What `predict` gave for `texts`.
        types: Types in the order in which they take colours. With `model.config.types`, every call colours alike.

    Example:
        >>> highlight("Ada left.", [{"start": 0, "end": 3, "label": "person"}])
        [Ada](person) left.
    """
    if entities is None:
        if isinstance(texts, str) or not isinstance(texts, Iterable):
            raise InputError(f"{quoted(texts)} comes without entities. Call highlight(text, model.predict(text))")
        given = [texts] if isinstance(texts, Mapping) else list(texts)
    else:
        texts, entities = ([texts], [entities]) if isinstance(texts, str) else (list(texts), list(entities))
        if len(texts) != len(entities):
            raise InputError(f"there are {len(texts)} texts, but entities for {len(entities)}")
        given = [{"text": text, "entities": found} for text, found in zip(texts, entities, strict=True)]
    notices = Notices()
    examples = [check_example(item, f"text {n}", notices, keep_fields=True) for n, item in enumerate(given, 1)]
    notices.warn()
    present = sorted({entity["label"] for example in examples for entity in example["entities"]})
    return Highlighted(examples, colours_of([*types, *present]))
