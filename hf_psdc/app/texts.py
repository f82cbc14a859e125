"""The texts on offer: each only once, and a bounded sample of a file of any size."""

import warnings
from collections.abc import Container, Iterable

from ..model.examples import InputWarning
from .examples_file import Fields, digest

MAX_TEXTS = 20_000
MAX_CHARACTERS = 20_000


def sample_texts(records: Iterable[Fields], labelled: Container[str], limit: int = MAX_TEXTS) -> dict[str, Fields]:
    """Records that are still to be labelled, by id and in their order. Of too many, those with the lowest ids.

    Ids are digests, so that is a uniform sample, and the same one after a restart.
    """
    kept: dict[str, Fields] = {}
    highest: str | None = None
    too_long = 0
    for record in records:
        if len(record["text"]) > MAX_CHARACTERS:
            too_long += 1
        elif record["text"].strip():
            key = digest(record["text"])
            if key not in labelled and (highest is None or key <= highest):
                kept.setdefault(key, record)
            if len(kept) == 2 * limit:
                kept, highest = _lowest(kept, limit)
    if too_long:
        _warn(f"texts of over {MAX_CHARACTERS:,} characters left out: {too_long:,}. Split them into paragraphs")
    if highest or len(kept) > limit:
        kept, _ = _lowest(kept, limit)
        _warn(f"there are more than {limit:,} different texts, so the page offers a random sample of that size")
    return kept


def _lowest(records: dict[str, Fields], count: int) -> tuple[dict[str, Fields], str]:
    highest = sorted(records)[count - 1]
    return {key: record for key, record in records.items() if key <= highest}, highest


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=1)
