"""The check on what `predict` is given."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .examples import InputError


def as_texts(texts: Iterable[Any], is_split_into_words: bool) -> Iterator[str]:
    """Each text as a string. Whether a list holds words or sentences is never guessed."""
    # Iterating over a table or a mapping would quietly tag its column names.
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise InputError(f"expected an iterable of texts, such as a list or one column, not {type(texts).__name__}")
    for number, text in enumerate(texts, 1):
        if is_split_into_words:
            if isinstance(text, str) or not isinstance(text, Iterable):
                raise InputError(f"text {number} is not a list of words. For one sentence, pass [words].")
            words = list(text)
            if not all(isinstance(word, str) for word in words):
                raise InputError(f"text {number} has a word that is not a string")
            yield " ".join(words)
        elif isinstance(text, str):
            yield text
        else:
            hint = " For lists of words, pass is_split_into_words=True." if isinstance(text, list | tuple) else ""
            raise InputError(f"text {number} is {type(text).__name__}, not a string.{hint}")
