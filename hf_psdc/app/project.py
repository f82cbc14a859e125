"""What is being labelled, for all tabs together: the types, the texts, the examples, and who is looking at what."""

import json
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ..model.examples import Entity, Example, InputError, Notices, check_example, quoted, types_of
from .examples_file import ExamplesFile, Fields, Line, write_durably
from .texts import sample_texts

# Browsers let a hidden tab call only once a minute.
_HOLD_SECONDS = 90


class ConflictError(InputError):
    """A request rests on something that another tab has changed since."""


class Project:
    """Safe to share between threads.

    A hidden file beside the examples keeps the types in their order, the names given up, and the skipped texts.
    """

    def __init__(self, file: ExamplesFile, records: Iterable[Fields]) -> None:
        self.file = file
        self._lock = threading.RLock()
        self._texts = sample_texts(records, file.by_id)
        self._shuffled = sorted(self._texts)
        self._held: dict[str, tuple[str, float]] = {}
        self._notes = file.beside("progress")
        self._types: list[str] = []
        self._former: set[str] = set()
        self._skipped: set[str] = set()
        if self._notes.exists():
            try:
                notes = json.loads(self._notes.read_bytes())
                self._types, self._skipped = [_type_name(name) for name in notes["types"]], set(notes["skipped"])
                self._former = set(notes.get("former", ()))
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{self._notes} is damaged. Delete it; the examples are not affected") from None
        self._counted: list[Line] | None = None
        self._examples: list[Example] = []
        self._mentions: Counter[str] = Counter()
        self._version = time.time_ns() // 1_000_000

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Holds the lock, with everything that follows from the file brought up to date."""
        with self._lock:
            self.file.reload()
            if self._counted is not self.file.lines:
                self._counted = self.file.lines
                stored = [line.example for line in self.file.lines]
                self._mentions = Counter(entity["label"] for example in stored for entity in example["entities"])
                self._types = list(dict.fromkeys([*self._types, *types_of(stored)]))
                self._examples = [self._learnable(example) for example in stored]
                self._version += 1
            yield

    def _learnable(self, example: Example) -> Example:
        """Types with no mention would draw a warning at every refresh."""
        return {**example, "types": self._mentioned(example["types"])} if "types" in example else example

    def _mentioned(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._mentions[name]]

    def examples(self) -> list[Example]:
        """The same list, until the file changes."""
        with self._current():
            return self._examples

    def summary(self) -> dict[str, Any]:
        with self._current():
            waiting = self._texts.keys() - self.file.by_id.keys()
            return {
                "file": str(self.file.path),
                "version": self._version,
                "types": [{"name": name, "mentions": self._mentions[name]} for name in self._types],
                "labelled": len(self.file.lines),
                "unchecked": sum(bool(self._unchecked(line)) for line in self.file.by_id.values()),
                "skipped": len(waiting & self._skipped),
                "remaining": len(waiting - self._skipped),
            }

    def item(self, key: str) -> dict[str, Any]:
        """A text as the page shows it. `revision` is None until it is labelled."""
        with self._current():
            if line := self.file.by_id.get(key):
                return self._labelled_item(line)
            return {"id": key, "text": self._record(key)["text"], "entities": [], "revision": None, "unchecked": []}

    def labelled(self, query: str, only_unchecked: bool, limit: int) -> list[dict[str, Any]]:
        """The newest examples whose text or types contain `query`."""

        def matches(line: Line) -> bool:
            parts = [line.example["text"], *types_of([line.example])]
            return any(query.casefold() in part.casefold() for part in parts)

        with self._current():
            lines = (line for line in reversed(self.file.by_id.values()) if not only_unchecked or self._unchecked(line))
            return [self._labelled_item(line) for line in islice(filter(matches, lines), limit)]

    def _labelled_item(self, line: Line) -> dict[str, Any]:
        shown = {"text": line.example["text"], "entities": line.example["entities"]}
        return {"id": line.id, **shown, "revision": line.revision, "unchecked": self._unchecked(line)}

    def _unchecked(self, line: Line) -> list[str]:
        """The types that nobody has looked for in an example."""
        return [name for name in self._types if name not in line.example.get("types", [name])]

    def _record(self, key: str) -> Fields:
        if key not in self._texts:
            raise ConflictError("this text is no longer among the texts to label. Reload the page")
        return self._texts[key]

    def candidates(self, count: int) -> list[str]:
        """A random sample of the texts to label, which changes only as they are used up."""
        with self._current():
            return [self._texts[key]["text"] for key in islice(filter(self._is_open, self._shuffled), count)]

    def _is_open(self, key: str) -> bool:
        return key in self._texts and key not in self.file.by_id and key not in self._skipped

    def take(self, tab: str, preferred: Sequence[str]) -> str | None:
        """Hold a text for `tab`: the first of `preferred` that no other tab is showing, or else the next in order."""
        with self._current():
            now = time.monotonic()
            self._held = {other: held for other, held in self._held.items() if other != tab and held[1] > now}
            shown = {key for key, _ in self._held.values()}
            waiting = list(islice(filter(self._is_open, [*preferred, *self._texts]), 2 * len(shown) + 1))
            key = min(waiting, key=shown.__contains__, default=None)
            self.hold(tab, key)
            return key

    def hold(self, tab: str, key: str | None) -> None:
        """Note which text a tab is showing, so that others get different ones."""
        with self._lock:
            self._held.pop(tab, None)
            if key:
                self._held[tab] = key, time.monotonic() + _HOLD_SECONDS

    def accept(
        self, key: str, entities: list[Entity], looked_for: Sequence[str], revision: str | None
    ) -> dict[str, Any]:
        """Store a text's entities, if it is still at the `revision` that the tab saw."""
        with self._current():
            old = self.file.by_id.get(key)
            record = old.fields if old else self._record(key)
            checked = check_example({"text": record["text"], "entities": entities}, "the example", Notices())
            if len(checked["entities"]) < len(entities):
                raise InputError("entities must not overlap or be blank")
            if unknown := [name for name in types_of([checked]) if name not in self._types]:
                raise ConflictError(f"the type {quoted(unknown[0])} has been renamed or removed")
            # The same answer twice is no conflict: the reply to the first may have been lost.
            if changed := not old or checked["entities"] != old.example["entities"]:
                self._expect(old, revision)

            def answered(earlier: Fields) -> Fields:
                fields = {name: value for name, value in earlier.items() if name != "types"}
                if changed:
                    fields["entities"] = _with_their_fields(checked["entities"], earlier["entities"] if old else [])
                if set(self._types) - set(looked_for):
                    labels = [_type_name(entity["label"]) for entity in fields["entities"]]
                    fields["types"] = list(dict.fromkeys([*self._mentioned(looked_for), *labels]))
                return fields

            if old:
                # The page shows a repeated example once, so a correction is for all its lines.
                self.file.revise(lambda line: answered(line.fields) if line.example == old.example else line.fields)
            else:
                self.file.add(answered(record))
            return self._labelled_item(self.file.by_id[key])

    def withdraw(self, key: str, revision: str | None) -> None:
        """Make an example a text to label again."""
        with self._current():
            if old := self.file.by_id.get(key):
                self._expect(old, revision)
                self.file.remove(old)
                if key not in self._texts:
                    self._texts[key] = {name: value for name, value in old.fields.items() if name != "types"}
                    self._shuffled.append(key)

    def _expect(self, line: Line | None, revision: str | None) -> None:
        if revision != (line.revision if line else None):
            raise ConflictError("this text was changed in another tab or in the file")

    def skip(self, key: str, skipped: bool) -> None:
        with self._current():
            self._keep(self._types, self._skipped | {key} if skipped else self._skipped - {key})

    def unskip_all(self) -> None:
        with self._current():
            self._keep(self._types, set())

    def start_with(self, names: Iterable[str]) -> list[str]:
        """Add the types of a command that may be run again. Returns those left out, as renamed or removed since."""
        with self._current():
            wanted = list(map(_type_name, names))
            gone = self._former.difference(self._types)
            for name in wanted:
                if name not in gone:
                    self.add_type(name)
            return [name for name in wanted if name in gone]

    def add_type(self, name: str) -> None:
        """Earlier examples get a `types` field, since nobody looked for the new type in them."""
        name = _type_name(name)
        with self._current():
            if name not in self._types:
                self._refuse_lookalike(name, self._types)
                earlier = self._mentioned(self._types)
                self.file.revise(lambda line: line.fields | ({} if "types" in line.example else {"types": earlier}))
                self._keep([*self._types, name], self._skipped)

    def rename_type(self, old: str, new: str) -> None:
        new = _type_name(new)

        def renamed(name: str) -> str:
            return new if _type_name(name) == old else name

        def change(line: Line) -> Fields:
            entities = [{**entity, "label": renamed(entity["label"])} for entity in line.fields["entities"]]
            types = {"types": list(map(renamed, line.fields["types"]))} if "types" in line.example else {}
            return {**line.fields, "entities": entities, **types}

        with self._current():
            self._refuse_lookalike(new, self._types_but(old))
            self.file.revise(change)
            self._keep(list(map(renamed, self._types)), self._skipped)

    def remove_type(self, name: str) -> None:
        with self._current():
            others = self._types_but(name)
            if self._mentions[name]:
                raise InputError(f"{quoted(name)} still has mentions. Remove or retype them first")
            self.file.revise(
                lambda line: (
                    {**line.fields, "types": [other for other in line.example["types"] if other != name]}
                    if "types" in line.example
                    else line.fields
                )
            )
            self._keep(others, self._skipped)

    def _types_but(self, name: str) -> list[str]:
        if name not in self._types:
            raise ConflictError(f"the type {quoted(name)} has been renamed or removed")
        return [other for other in self._types if other != name]

    def _refuse_lookalike(self, name: str, others: Iterable[str]) -> None:
        for other in others:
            if other.casefold() == name.casefold():
                raise InputError(f"there is already a type {quoted(other)}")

    def _keep(self, types: list[str], skipped: set[str]) -> None:
        former = self._former.union(self._types).difference(types)
        notes = {"types": types, "former": sorted(former), "skipped": sorted(skipped)}
        write_durably(self._notes, json.dumps(notes) + "\n")
        self._types, self._former, self._skipped = types, former, skipped
        self._version += 1


def _type_name(name: str) -> str:
    return check_example({"text": "", "entities": [], "types": [name]}, "the type", Notices())["types"][0]


def _with_their_fields(entities: list[Entity], earlier: list[Fields]) -> list[Fields]:
    """An entity whose span is as it was keeps the other fields that it had."""
    by_span = {(entity["start"], entity["end"]): entity for entity in earlier}
    return [{**by_span.get((entity["start"], entity["end"]), {}), **entity} for entity in entities]
