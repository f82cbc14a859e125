"""Why a model found what it found: each view's opinion, the next best type, and the most similar labelled mentions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .examples import Example
from .fitting import MENTIONS_PER_PROTOTYPE
from .matching import choice_logits
from .prototypes import pool_ranges, type_logits


def worth_showing(examples: Sequence[Example]) -> list[Example]:
    """The text and entities of enough examples to show every type well."""
    seen: Counter[str] = Counter()
    chosen: list[Example] = []
    for example in examples:
        labels = [entity["label"] for entity in example["entities"]]
        if any(seen[label] < MENTIONS_PER_PROTOTYPE for label in labels):
            seen.update(labels)
            entities: Any = [{"start": e["start"], "end": e["end"], "label": e["label"]} for e in example["entities"]]
            chosen.append({"text": example["text"], "entities": entities})
    return chosen


@torch.no_grad()
def entity_vectors(model: Any, examples: Sequence[Any]) -> Tensor:
    """The typer's vector for each entity of each example, in its plain sentence."""
    width = model.fitted.prototypes.shape[-1]
    texts = [model.splitter(example["text"]) for example in examples]
    firsts = np.cumsum([0, *(len(pieces.ids) for pieces in texts)])
    spans = [
        first + np.array(pieces.covering(entity["start"], entity["end"]))
        for example, pieces, first in zip(examples, texts, firsts, strict=False)
        for entity in example["entities"]
    ]
    if not (spans and firsts[-1]):
        return torch.zeros(len(spans), width, device=model.device)
    return pool_ranges(model.tagger().read(texts).hidden[:, -width:], *np.array(spans).T)


class Explainer:
    """Explains the predictions of one fit. It encodes the labelled examples once, when it is first asked."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._vectors: Tensor | None = None

    def explain(self, model: Any, text: str, nearest: int) -> list[dict[str, Any]]:
        entities, config = model.predict(text), model.config
        vectors = entity_vectors(model, [{"text": text, "entities": entities}])
        similarities = type_logits(vectors, model.fitted.prototypes, config) / config.logit_scale
        chances = choice_logits(vectors, model.fitted, config).softmax(-1).tolist()
        explained = []
        for index, entity in enumerate(entities):
            views = [dict(zip(config.views, _rounded(column), strict=True)) for column in similarities[:, index].T]
            types = [
                {"label": name, "probability": round(chance, 4), "views": scores}
                for name, chance, scores in zip(config.types, chances[index], views, strict=True)
            ]
            own = types.pop(config.types.index(entity["label"]))
            runner_up = max(types, key=lambda other: other["probability"], default=None)
            similar = self._nearest(model, vectors[index], nearest)
            explained.append({**entity, **own, "runner_up": runner_up, "nearest": similar})
        return explained

    def _nearest(self, model: Any, vector: Tensor, count: int) -> list[dict[str, Any]]:
        if not count:
            return []
        if self._vectors is None:
            self._vectors = entity_vectors(model, self._examples).cpu()
        similarities = _rounded(functional.cosine_similarity(self._vectors, vector.cpu()[None]))
        mentions = [
            {**entity, "text": example["text"][entity["start"] : entity["end"]], "example": example["text"]}
            for example in self._examples
            for entity in example["entities"]
        ]
        ranked = sorted(zip(mentions, similarities, strict=True), key=lambda pair: -pair[1])
        return [{**mention, "similarity": similarity} for mention, similarity in ranked[:count]]


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 4) for value in values.tolist()]
