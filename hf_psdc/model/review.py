"""What `fit` checks in a user's examples, and tells them, before it starts."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

from .examples import Example, InputError, InputWarning
from .pieces import INSIDE_WORD, Splitter

_FEW_MENTIONS = 3


def review_examples(
    examples: Sequence[Example], splitter: Splitter, earlier_types: Sequence[str]
) -> tuple[dict[str, int], bool]:
    """Count each type's mentions, and say whether any of them starts or ends inside a word."""
    mentions: Counter[str] = Counter()
    named: set[str] = set()
    inside_words, widened, unreadable = [], [], []
    for example in examples:
        pieces = splitter(example["text"])
        for entity in example["entities"]:
            named.add(entity["label"])
            first, stop = pieces.covering(entity["start"], entity["end"])
            text = example["text"][entity["start"] : entity["end"]]
            if first == stop:
                unreadable.append(text)
                continue
            mentions[entity["label"]] += 1
            if pieces.starts[first] < entity["start"] or pieces.ends[stop - 1] > entity["end"]:
                widened.append(text)
            if INSIDE_WORD in (pieces.gaps[first], pieces.gaps[stop]):
                inside_words.append(text)

    if not named:
        raise InputError(f"none of the {len(examples)} examples has an entity: label at least one mention of each type")
    if absent := named - mentions.keys():
        raise InputError(
            f"there is no mention that the encoder can read of {_listed(sorted(absent))}: label at least one"
        )
    looked_for = {name for example in examples for name in example.get("types", [])}
    notices = {
        "These types were looked for but have no mention, so they are not learned": sorted(looked_for - named),
        "These spans start or end inside a word, so the model may now find entities inside words too": inside_words,
        "These types look like tags or link targets, and are learned as types all the same": sorted(
            name for name in mentions if re.fullmatch(r"O|[BI]-.+|.+\.(md|html?)", name)
        ),
        "The encoder reads nothing in these spans, so they are left out": unreadable,
        "These spans start or end inside one of the encoder's word pieces, so they are widened to it": widened,
        f"These types have fewer than {_FEW_MENTIONS} mentions, and about five work much better": sorted(
            name for name, count in mentions.items() if count < _FEW_MENTIONS
        ),
    }
    for notice, items in notices.items():
        if items:
            warnings.warn(f"{notice}: {_listed(items, 20)}", InputWarning, stacklevel=3)
    if dropped := sorted(set(earlier_types) - named):
        message = f"This fit replaces the last one, and drops the types that it has no examples of: {_listed(dropped)}"
        warnings.warn(message, InputWarning, stacklevel=3)
    return dict(sorted(mentions.items())), bool(inside_words)


def _listed(items: Iterable[str], limit: int | None = None) -> str:
    quoted = [repr(item) for item in items]
    shown = quoted[:limit]
    return ", ".join(shown) + (f" and {len(quoted) - len(shown)} more" if len(shown) < len(quoted) else "")
