"""One HTML page on how a tagger does. It has no scripts, and fetches nothing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..display import as_html, colours_of
from ..formats.files import StrPath, replacing
from ..model.examples import Entity, check_examples
from .mention_map import mention_map
from .mistakes import KINDS, Outcome, confusions, outcomes
from .scoring import score_examples

MAX_SHOWN = 300
# Characters shown on either side of a mistake.
_CONTEXT = 160


def write_report(
    model: Any,
    examples: Iterable[Mapping[str, Any]],
    path: StrPath,
    *,
    predicted: Sequence[Sequence[Entity]] | None = None,
    title: str = "Evaluation",
) -> None:
    """Write scores by type, a confusion matrix, the mistakes in their sentences, and a map of the mentions.

    Args:
        model: A fitted model. The map needs a PSDC one.
        examples: Labelled examples that it was not fitted on.
        path: The HTML file. It quotes the examples.
        predicted: The model's entities for each example, if they are at hand.
        title: The page's heading.
    """
    gold = check_examples(examples)
    predicted = model.predict(example["text"] for example in gold) if predicted is None else predicted
    scores, found = score_examples(gold, predicted), list(outcomes(gold, predicted))
    colours = colours_of([*model.config.types, *scores["by_type"]])
    mistakes = {kind: [outcome for outcome in found if outcome.kind == kind] for kind in KINDS}
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        title=title,
        texts=len(gold),
        scores=scores,
        colours=colours,
        confusions=confusions(found),
        mistakes={kind: _summary(group, colours) for kind, group in mistakes.items()},
        points=mention_map(model, gold) if hasattr(model, "span_logits") else [],
    )
    with replacing(path) as file:
        file.write(page)


def _summary(group: list[Outcome], colours: Mapping[str, str]) -> dict[str, Any]:
    """The mistakes of one kind, with those of the commonest types first."""

    def types(outcome: Outcome) -> tuple[str, ...]:
        return tuple(dict.fromkeys(entity["label"] for entity in (*outcome.gold[:1], *outcome.predicted[:1])))

    counts = Counter(map(types, group))
    # Too many are thinned evenly, so that the rarer types are not the ones cut off.
    shown = sorted(group, key=lambda outcome: (-counts[types(outcome)], types(outcome)))
    if len(shown) > MAX_SHOWN:
        shown = [shown[index * len(shown) // MAX_SHOWN] for index in range(MAX_SHOWN)]
    return {"count": len(group), "commonest": counts.most_common(5), "shown": [_quoted(o, colours) for o in shown]}


def _quoted(outcome: Outcome, colours: Mapping[str, str]) -> dict[str, str]:
    """The passage around a mistake as HTML, once for each side that has an entity there."""
    entities = [*outcome.gold, *outcome.predicted]
    left = max(0, min(entity["start"] for entity in entities) - _CONTEXT)
    right = max(entity["end"] for entity in entities) + _CONTEXT
    before, after = "…" * (left > 0), "…" * (right < len(outcome.text))

    def passage(side: list[Entity]) -> str:
        moved = [{**entity, "start": entity["start"] - left, "end": entity["end"] - left} for entity in side]
        return before + as_html(outcome.text[left:right], moved, colours) + after

    return {name: passage(side) for name, side in (("gold", outcome.gold), ("model", outcome.predicted)) if side}
