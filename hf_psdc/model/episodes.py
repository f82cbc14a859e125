"""An episode as tensors, and PSDC's losses on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .configuration import PSDCConfig
from .losses import instance_contrast, mean_cross_entropy, prototype_contrast
from .masking import IGNORED, Passage, owned_mentions, view_of
from .pieces import Splitter
from .prototypes import as_bags, blend, build_prototypes, pool, type_logits, with_rejection
from .windows import Rows, joined

OTHER_TYPE = -1


def pack_episode(
    support: Sequence[Passage],
    query: Sequence[Passage],
    types: Sequence[str],
    splitter: Splitter,
    config: PSDCConfig,
    *,
    views: bool = True,
    detect_support: bool = True,
) -> dict[str, Any]:
    """Lay out an episode with no padding, and with identical rows only once. The plain rows come first.

    Args:
        views: Whether to add the masked views. The query gets them only as targets of instance contrast: what is
            classified is always the plain sentence, since masks chosen by gold type would give the types away.
        detect_support: Whether the detector's loss covers the support as well as the query.
    """
    passages = [*support, *query]
    rows = Rows(splitter)
    places = [rows.add(passage.ids) for passage in passages]
    plain_rows = len(rows)

    tagged = range(0 if detect_support else len(support), len(passages))
    targets = [np.flatnonzero(passages[index].tags != IGNORED) for index in tagged]
    mentions = owned_mentions(passages)
    numbers = {name: number for number, name in enumerate(types)}
    packed: dict[str, Any] = {
        "plain_rows": plain_rows,
        "type_count": len(types),
        "tags": joined([passages[index].tags[own] for index, own in zip(tagged, targets, strict=True)]),
        "tag_places": as_bags([places[index] + own for index, own in zip(tagged, targets, strict=True)]),
        "spans": as_bags([places[index] + np.arange(m.start, m.stop) for index, m in mentions]),
        "span_types": torch.tensor([numbers.get(m.label, OTHER_TYPE) for _, m in mentions], dtype=torch.long),
        "span_passages": torch.tensor([index for index, _ in mentions], dtype=torch.long),
        "support_size": len(support),
        "has_query": bool(query),
    }
    for view in config.views if views else ():
        bags = []
        for index, mention in mentions:
            bag = np.empty(0, np.int64)
            if mention.label in numbers and (index < len(support) or config.instance_weight):
                ids, positions = view_of(passages[index], mention, view, splitter.mask_id, config.context_pooling)
                bag = rows.add(ids) + positions
            bags.append(bag)
        packed[view] = as_bags(bags)
    packed["input_ids"], packed["lengths"] = rows.pack()
    return packed


def typing_losses(hidden: Tensor, episode: dict[str, Any], config: PSDCConfig) -> tuple[dict[str, Tensor], Tensor]:
    """The typer's unweighted losses, and the blended logits of the query's entities (the support's, with no query)."""
    labels, passages = episode["span_types"], episode["span_passages"]
    plain = pool(hidden, episode["spans"], len(labels))
    known = labels != OTHER_TYPE
    in_support = passages < episode["support_size"]
    shown = in_support & known
    asked = ~in_support if episode["has_query"] else in_support
    # Entities of other types teach rejection, where the model has it.
    taught = asked if config.rejection_threshold is not None else asked & known
    targets = labels.masked_fill(~known, episode["type_count"])

    parts, logits, instance, prototype = {}, [], [], []
    for view in config.views:
        vectors = pool(hidden, episode[view], len(labels))
        prototypes = build_prototypes(vectors[shown], labels[shown], episode["type_count"], config)
        logits.append(type_logits(plain, prototypes, config))
        parts[view] = mean_cross_entropy(
            with_rejection(logits[-1][taught], config.rejection_threshold), targets[taught]
        )
        if config.instance_weight:
            positive = labels[known, None] == labels[known]
            # Eq. 2 gives all entities of a sentence one vector, so such a negative would equal the positive.
            twins = (passages[known, None] == passages[known]) & ~positive
            left_out = twins if view == "context" and config.context_pooling == "sentence" else None
            instance.append(instance_contrast(plain[known], vectors[known], positive, config.temperature, left_out))
        if config.prototype_weight:
            anchors = asked & known
            prototype.append(prototype_contrast(plain[anchors], prototypes, labels[anchors], config.temperature))
    for name, values in (("instance", instance), ("prototype", prototype)):
        if values:
            parts[name] = torch.stack(values).mean()
    return parts, blend(torch.stack(logits), config)[asked]
