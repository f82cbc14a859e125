"""Records of tokens with tags, as the Hub's NER datasets have them."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

from ..model.examples import InputError, as_list, quoted
from .files import Placed
from .json_values import field
from .options import Options
from .tags import UnknownTag, example_from_spans, scheme_of, spells, tagged_spans

_WORD_FIELDS = ("tokens", "words", "token", "word", "sentence", "text")
_TAG_FIELDS = ("fine_ner_tags", "ner_tags", "ner_tag", "ner_labels", "tags", "labels", "ner", "tag", "label")


def recognises(record: Any) -> bool:
    return isinstance(record, Mapping) and None not in (_find(record, _WORD_FIELDS), _find(record, _TAG_FIELDS))


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    if not records:
        return
    model = next((record for _, record in records if recognises(record)), records[0][1])
    word_field = options.column or _find(model, _WORD_FIELDS) or "tokens"
    tag_field = options.tag_column or _find(model, _TAG_FIELDS) or "ner_tags"
    names = options.class_names.get(tag_field)
    tag_lists = [_tags(record, tag_field, names, place) for place, record in records]
    try:
        scheme = scheme_of(frozenset().union(*tag_lists))
    except UnknownTag as error:
        place = next(place for (place, _), tags in zip(records, tag_lists, strict=True) if error.tag in tags)
        raise InputError(f"{place}: {error}") from None
    for (place, record), tags in zip(records, tag_lists, strict=True):
        words = words_of(record, word_field, place)
        if len(words) != len(tags):
            raise InputError(f"{place}: {len(words)} words in {word_field!r} but {len(tags)} tags in {tag_field!r}")
        text = record.get("text")
        real_text = text if isinstance(text, str) and spells(words, text) else None
        yield place, example_from_spans(words, tagged_spans(tags, scheme), real_text)


def words_of(record: Any, key: str, place: str) -> list[str]:
    words = as_list(field(record, key, place), key, place)
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"{place}: each word in {key!r} must be a string, not {quoted(word)}")
    return words


def _find(record: Any, names: Sequence[str]) -> str | None:
    """The first of `names`, in any case, that holds a flat list."""
    keys = {str(key).lower(): key for key in record} if isinstance(record, Mapping) else {}
    for name in names:
        value: Any = record[keys[name]] if name in keys else None
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple) and all(isinstance(item, str | Integral) for item in value[:1]):
            return keys[name]
    return None


def _tags(record: Any, key: str, names: Sequence[str] | None, place: str) -> list[str]:
    tags = []
    for tag in as_list(field(record, key, place), key, place):
        if isinstance(tag, str):
            tags.append(tag.strip())
        elif not isinstance(tag, Integral):
            raise InputError(f"{place}: unknown tag {quoted(tag)}: expected a name, such as O or B-city")
        elif names is None:
            raise InputError(
                f"{place}: the tag {tag} is a number, and nothing says which type it stands for. Use names, such as O "
                f"and B-city, or a dataset or Parquet file in which {key!r} is a list of ClassLabel"
            )
        elif 0 <= int(tag) < len(names):
            tags.append(names[int(tag)])
        else:
            raise InputError(f"{place}: unknown tag {tag}: the ClassLabel of {key!r} has 0 to {len(names) - 1}")
    return tags
