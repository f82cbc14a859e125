"""The stream of batches that `fit` tunes on: the user's few passages, varied so that they last longer."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from .decoding import span_tags
from .masking import IGNORED, Mention, Passage, owned_mentions


def batches(passages: Sequence[Passage], pieces: int, rng: random.Random) -> Iterator[list[Passage]]:
    """Endless shuffled batches of about `pieces` pieces, none larger than the passages themselves."""
    batch: list[Passage] = []
    while True:
        for passage in rng.sample(passages, len(passages)):
            batch.append(passage)
            if sum(len(member.ids) for member in batch) >= pieces or len(batch) == len(passages):
                yield batch
                batch = []


class MentionSwapper:
    """Replaces mentions with others of their type, which parts a type's contexts from its names."""

    def __init__(self, passages: Sequence[Passage], rate: float, scheme: str, width: int, rng: random.Random) -> None:
        self.rate, self.scheme, self.width, self.rng = rate, scheme, width, rng
        self.stock: dict[str, list[np.ndarray]] = {}
        for index, mention in owned_mentions(passages):
            self.stock.setdefault(mention.label, []).append(passages[index].ids[mention.start : mention.stop])

    def __call__(self, passage: Passage) -> Passage:
        # A mention at a window's edge may be only part of one.
        whole = {m for m in passage.mentions if (passage.tags[m.start : m.stop] != IGNORED).all()}
        ids, tags, mentions, done = [], [], [], 0
        for mention in passage.mentions:
            start = max(done, mention.start)
            new_ids, new_tags = passage.ids[start : mention.stop], passage.tags[start : mention.stop]
            if mention in whole and self.rng.random() < self.rate:
                new_ids = self.rng.choice(self.stock[mention.label])
                new_tags = span_tags(len(new_ids), [(0, len(new_ids))], self.scheme)
            ids += [passage.ids[done:start], new_ids]
            tags += [passage.tags[done:start], new_tags]
            stop = sum(map(len, ids))
            mentions.append(Mention(stop - max(1, len(new_ids)), stop, mention.label, mention.owned))
            done = mention.stop
        swapped = np.concatenate([*ids, passage.ids[done:]])
        if len(swapped) > self.width:
            return passage
        return passage._replace(ids=swapped, tags=np.concatenate([*tags, passage.tags[done:]]), mentions=mentions)
