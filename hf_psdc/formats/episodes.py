"""Episode files: Few-NERD's JSON Lines (Ding et al. 2021) and the JSON of Cross-NER (Hou et al. 2020).

Both become *records* in Few-NERD's shape, which is also that of a row in the datasets that the builders write:
`{"support": {"word": [...], "label": [...]}, "query": {...}, "types": [...]}`.
"""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..model.examples import Episode, Example, InputError, InputWarning, check_examples, types_of
from .files import replacing
from .tags import OUTSIDE, Scheme, example_from_words, scheme_of, words_and_tags

Record = Mapping[str, Any]

_SIDES = ("support", "query")
_HOU_START = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\[\s*\{\s*"(support|batch)"\s*:\s*\{')
_FEW_NERD_START = re.compile(r'\s*\{[^\n]*"(support|query)"\s*:\s*\{')


def read_episodes(path: str | Path, limit: int | None = None) -> list[Episode]:
    """The first `limit` episodes of a file in either format. A text is its words, joined by one space."""
    return [_episode(record, place) for place, record in _first(_records(Path(path)), limit)]


def episodes_from_dataset(dataset: Iterable[Record], limit: int | None = None) -> list[Episode]:
    """The first `limit` episodes in one split of an episode config."""
    return [_episode(row, f"row {number}") for number, row in enumerate(_first(dataset, limit))]


def read_records(path: Path) -> Iterator[Record]:
    """The checked records of a file in either format, with their words and tags as they are written."""
    for place, record in _records(path):
        yield {**record, "types": _episode(record, place)["types"]}


def is_episode_file(path: Path) -> bool:
    """Whether the file starts like an episode file."""
    start = _start(path) if path.is_file() else ""
    return bool(_HOU_START.match(start) or _FEW_NERD_START.match(start))


def write_episodes(episodes: Iterable[Episode], path: str | Path) -> None:
    """Write episodes in Few-NERD's format. Entities of types outside an episode become O.

    Words and IO labels cannot hold touching entities of one type, spans inside words, or unusual spacing. A support or
    query with any of these also gets its exact form, under `examples`, which `read_episodes` prefers.
    """
    merged = 0
    with replacing(path) as file:
        for episode in episodes:
            types = episode["types"]
            record: dict[str, Any] = {}
            for name, examples in zip(_SIDES, (episode["support"], episode["query"]), strict=True):
                exact = [_keeping(example, types) for example in examples]
                record[name] = _side(exact)
                as_read = _examples(record[name], types)
                if as_read != exact:
                    record[name]["examples"] = exact
                    merged += sum(len(a["entities"]) - len(b["entities"]) for a, b in zip(exact, as_read, strict=True))
            file.write(json.dumps({**record, "types": types}) + "\n")
    if merged:
        warnings.warn(
            f"{path}: {merged} entities touch another of their type. hf-psdc reads them apart, but programs that "
            "read only the IO labels will merge them",
            InputWarning,
            stacklevel=2,
        )


def _keeping(example: Example, types: Sequence[str]) -> Example:
    entities = [entity for entity in example["entities"] if entity["label"] in types]
    return check_examples([{"text": example["text"], "entities": entities}])[0]


def _side(examples: list[Example]) -> dict[str, Any]:
    tagged = [words_and_tags(example, "IO") for example in examples]
    return {"word": [words for words, _ in tagged], "label": [labels for _, labels in tagged]}


def _first(items: Iterable[Any], limit: int | None) -> Iterable[Any]:
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1 episode, not {limit}")
    return islice(items, limit)


def _start(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(16384)


def _records(path: Path) -> Iterator[tuple[str, Record]]:
    """Each record, after the place to name if it turns out wrong."""
    if not is_episode_file(path):
        if not path.is_file():
            raise InputError(f"{path}: no such episode file")
        raise InputError(
            f"{path} is not an episode file: it is neither Few-NERD's JSON Lines (support, query, types) nor Hou's "
            "JSON (support, batch). `hf-psdc episodes` samples episodes from labelled sentences"
        )
    if _HOU_START.match(_start(path)):
        yield from _hou_records(path)
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield f"{path}, line {number}", _parse(line, f"{path}, line {number}")


def _hou_records(path: Path) -> Iterator[tuple[str, Record]]:
    for domain, episodes in _parse(path.read_bytes(), str(path)).items():
        if not isinstance(episodes, list):
            raise InputError(f"{path}: {domain!r} is not a list of episodes")
        for number, episode in enumerate(episodes, 1):
            place = f"{path}, {domain} episode {number}"
            try:
                sides = [{"word": episode[k]["seq_ins"], "label": episode[k]["seq_outs"]} for k in ("support", "batch")]
            except (KeyError, TypeError):
                raise InputError(f"{place}: needs 'support' and 'batch', each with 'seq_ins' and 'seq_outs'") from None
            yield place, dict(zip(_SIDES, sides, strict=True))


def _parse(content: bytes, place: str) -> Any:
    try:
        return json.loads(content)
    except ValueError as error:
        raise InputError(f"{place}: not valid JSON in UTF-8 ({error})") from None


def _episode(record: Record, place: str) -> Episode:
    if not isinstance(record, Mapping) or not all(isinstance(record.get(name), Mapping) for name in _SIDES):
        raise InputError(f"{place}: an episode needs 'support' and 'query', each with 'word' and 'label'")
    types = record.get("types") or []
    if not _strings(types):
        raise InputError(f"{place}: 'types' must be a list of names")
    sides = []
    for name in _SIDES:
        try:
            sides.append(_examples(record[name], types))
        except InputError as error:
            raise InputError(f"{place}, {name}: {error}") from None
    support, query = sides
    shown = types_of(support)
    if not shown:
        raise InputError(f"{place}: the support has no entities")
    if unshown := [label for label in types if label not in shown]:
        raise InputError(f"{place}: the support has no mention of {', '.join(map(repr, unshown))}")
    return {"support": support, "query": query, "types": list(types or shown)}


def _examples(side: Record, types: Sequence[str]) -> list[Example]:
    if side.get("examples"):
        return check_examples(side["examples"])
    sentences, labels = side.get("word"), side.get("label")
    if not isinstance(sentences, list) or not isinstance(labels, list) or len(sentences) != len(labels):
        raise InputError("the words and the labels must be two lists with one item for each sentence")
    for number, (words, tags) in enumerate(zip(sentences, labels, strict=True), 1):
        if not _strings(words) or not _strings(tags):
            raise InputError(f"sentence {number}: the words and the labels must be lists of strings")
        if len(words) != len(tags):
            raise InputError(f"sentence {number} has {len(words)} words but {len(tags)} labels")
    scheme = _scheme(frozenset(chain.from_iterable(labels)), types)
    return [example_from_words(words, tags, scheme) for words, tags in zip(sentences, labels, strict=True)]


def _scheme(tags: frozenset[str], types: Sequence[str]) -> Scheme:
    """Tags that are listed types are bare IO labels, even if they look prefixed, as "B-cell" does."""
    if tags.isdisjoint(types):
        return scheme_of(tags)
    return {tag: (tag, False, False) for tag in tags - OUTSIDE}


def _strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
