"""The model card that goes into every saved model."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from .examples import Example

_LIMITS = """\
- It finds flat, contiguous spans: no nested or discontinuous entities.
- It learns from few examples, so it misses entities and finds false ones, more so on text unlike those examples.
  Measure it on labelled text of your own before you rely on it, above all for redaction.
- It inherits the languages and the biases of its encoder.
- The weights were tuned on the examples, and may reveal something of them."""


def render_card(config: Any, name: str, examples: Sequence[Example] = (), verb: str = "fit") -> str:
    """The text of `README.md` for a model that loads under `name`. It quotes only the `examples` given.

    `verb` names the method that gives the model its types.
    """
    facts = config.provenance
    results = [
        EvalResult(
            task_type="token-classification",
            dataset_type=result["dataset"],
            dataset_name=result["dataset"],
            metric_type=metric,
            metric_value=round(value, 4),
        )
        for result in facts.get("results", [])
        for metric, value in result["metrics"].items()
    ]
    # A fit leaves the scores of the base true of the base alone.
    own_results = [] if config.types else results
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="token-classification",
        tags=["hf-psdc", "few-shot", "named-entity-recognition", config.model_type],
        base_model=facts.get("base_model"),
        datasets=facts.get("datasets") or None,
        license=facts.get("license"),
        model_name=name if own_results else None,
        eval_results=own_results or None,
    )
    encoder = facts.get("base_model") or f"a {config.encoder_config.model_type} encoder"
    sections = {
        "Entity types": _types(config, verb),
        "Use": _usage(config, name, verb),
        "Examples": _table(["text", "entities"], [(e["text"], _mentions(e)) for e in examples]),
        "Results" if own_results else "Results of the base, before it was fitted": _table(
            ["data", "metric", "value"], [(r.dataset_name, r.metric_type, r.metric_value) for r in results]
        ),
        "Training": _table(["setting", "value"], facts.get("training", {}).items()),
        "Settings": _table(["setting", "value"], _settings(config)),
        "Limits": _LIMITS,
        "Licence and credit": _licence(facts),
    }
    return (
        "\n\n".join(
            [
                f"---\n{metadata.to_yaml()}\n---",
                f"# {_plain(name)}",
                f"A few-shot named-entity tagger made with hf-psdc: `{config.model_type}` on {_plain(encoder)}.",
                *(f"## {title}\n\n{body}" for title, body in sections.items() if body),
            ]
        )
        + "\n"
    )


def _plain(value: object) -> str:
    """Markdown that shows `value` as text: no markup, HTML, link or line break survives."""
    return re.sub(r"[\\`*_\[\]<>|&~$#!:@]|(?<=www)\.", lambda mark: f"&#{ord(mark[0])};", " ".join(str(value).split()))


def _table(header: list[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[cell if _is_name(cell) else _plain(cell) for cell in map(str, row)] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines]) if lines else ""


def _is_name(cell: str) -> bool:
    """Underscores inside a word are not markup."""
    return bool(re.fullmatch(r"[^\W_]+(_[^\W_]+)*", cell))


def _mentions(example: Example) -> str:
    return "; ".join(f"{example['text'][e['start'] : e['end']]} ({e['label']})" for e in example["entities"])


def _types(config: Any, verb: str) -> str:
    if not config.types:
        return f"None yet. Give it a few labelled sentences with `{verb}`."
    if mentions := getattr(config, "fit_state", {}).get("mentions"):
        return _table(["type", "mentions in the examples"], mentions.items())
    return _table(["type"], [[name] for name in config.types])


def _settings(config: Any) -> list[tuple[str, object]]:
    state = getattr(config, "fit_state", {})
    return [
        *config.settings().items(),
        *((f"fit {name}", value) for name, value in state.items() if name not in ("mentions", "examples")),
    ]


def _usage(config: Any, name: str, verb: str) -> str:
    # Backticks in a folder's name could close the code block.
    source = repr(name).replace("`", "\\x60")
    if hasattr(config, "auto_map"):
        lines = ["from transformers import AutoModel", ""]
        lines.append(f"model = AutoModel.from_pretrained({source}, trust_remote_code=True)")
    else:
        lines = ["from hf_psdc import load_method", "", f"model = load_method({source})"]
    if not config.types:
        lines += [
            'entities = [{"start": 0, "end": 3, "label": "person"}, {"start": 9, "end": 14, "label": "city"}]',
            f'model.{verb}([{{"text": "Ada left Turin.", "entities": entities}}])',
        ]
    lines.append('print(model.predict("Grace Hopper moved to Arlington."))')
    return "```python\n" + "\n".join(lines) + "\n```"


def _licence(facts: dict[str, Any]) -> str:
    if licence := facts.get("license"):
        terms = f"The weights inherit the licence {_plain(licence)}."
    else:
        terms = "The encoder states no licence that could be read: check its terms before you share these weights."
    lines = [f"{terms} The terms of the data that it was trained on apply too. The code is Apache-2.0."]
    return "\n".join([*lines, *(["", *(f"- {_plain(line)}" for line in facts["credit"])] if "credit" in facts else [])])
