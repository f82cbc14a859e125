"""From episodes of examples to the batches that a model's `forward` takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.base import FewShotTagger
from ..model.examples import Episode, types_of


@dataclass
class DataCollatorForSemanticDecoupling:
    """Builds each episode's plain, class-specific and all-masked views, with the model's own masking code.

    Identical views are stored once, and nothing is padded: the model groups rows by length as it encodes them.

    Args:
        model: The model that the batches are for.
        with_supports: Also give each support set on its own, under `supports`, for MAML's inner steps.
    """

    model: FewShotTagger
    with_supports: bool = False

    def __call__(self, items: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
        batch: dict[str, list[Any]] = {"episodes": [], "supports": []}
        for item in items:
            support = None
            if "sentences" in item:
                prepared = self.model.prepare_supervised(item["sentences"], item["corpus"])
            else:
                types = item.get("types") or types_of(item["support"])
                episode = Episode(support=item["support"], query=item["query"], types=types)
                prepared = self.model.prepare_episode(episode, detect_support=not self.with_supports)
                if self.with_supports:
                    support = self.model.prepare_episode({**episode, "query": []})
            batch["episodes"].append(prepared)
            batch["supports"].append(support)
        return batch if self.with_supports else {"episodes": batch["episodes"]}
