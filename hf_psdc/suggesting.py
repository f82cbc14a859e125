"""Which texts to label next: those with many likely entities that the model is unsure of and has not seen the like of.

Each span that the detector finds, or nearly finds, is worth the chance that it is an entity, times the model's doubt,
times its novelty. A text is worth the sum of its spans. Once it is chosen, spans like its own are no longer novel.
"""

import hashlib
import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .model.examples import Example, InputError, check_examples
from .model.texts import as_texts

if TYPE_CHECKING:
    from torch import Tensor

    from .model.tagging import Block

POOL_SIZE = 500
# A document is judged by its first pieces.
_READ_PIECES = 256
# A text longer than this costs more to label than a sentence, and has to be worth that much more.
_SENTENCE_PIECES = 64
# Taken off the detector's logit for "outside", to bring out the spans that it nearly found.
_LENIENCE = 1.0
# Novelty is 1 less this power of the cosine to the nearest labelled span, so only close likenesses count.
_LIKENESS_POWER = 3

Value = TypeVar("Value")


def suggest(
    model: Any,
    texts: Iterable[str],
    count: int = 10,
    *,
    examples: Iterable[Mapping[str, Any]] = (),
    pool: int = POOL_SIZE,
    seed: int = 0,
    progress: bool = False,
) -> list[Example]:
    """The texts that a fitted model would learn most from, best first, each with its predicted entities.

    Args:
        model: A fitted `PSDCForFewShotNER`.
        texts: Texts to choose from, in any number. Blank and repeated ones are passed over.
        count: How many to choose. They are chosen as a set, so they do not repeat each other.
        examples: What is labelled already. Those texts are left out, and texts like them count for less.
        pool: The most texts that the model reads. Of more, it reads a random sample.
        seed: Decides that sample.
        progress: Show a progress bar on standard error.
    """
    from tqdm.auto import tqdm

    if count < 1 or pool < 1:
        raise InputError(f"count and pool must be at least 1, not {min(count, pool)}")
    if not model.config.types:
        raise InputError("the model knows no entity types yet: fit it on some labelled examples first")
    suggester = Suggester(model)
    known = dict.fromkeys(example["text"] for example in check_examples(examples))
    fresh = ((text, None) for text in as_texts(texts, False) if text not in known)
    candidates, labelled = list(sample(fresh, max(pool, count), seed)), list(sample(known.items(), POOL_SIZE, seed))
    wanted = [*candidates, *labelled]
    with tqdm(desc="Reading", total=len(wanted), unit="text", leave=False, disable=None if progress else True) as bar:
        for first in range(0, len(wanted), 64):
            suggester.read(portion := wanted[first : first + 64])
            bar.update(len(portion))
    chosen = suggester.choose(candidates, labelled, count)
    return [{"text": text, "entities": entities} for text, entities in zip(chosen, model.predict(chosen), strict=True)]


def sample(items: Iterable[tuple[str, Value]], size: int, seed: int) -> dict[str, Value]:
    """A uniform sample of the distinct texts that are not blank, each with its first value, in constant memory."""
    kept: dict[str, Value] = {}
    heap: list[tuple[bytes, str]] = []
    for text, value in items:
        if text.strip() and text not in kept:
            kept[text] = value
            heapq.heappush(heap, (hashlib.blake2b(f"{seed} {text}".encode(errors="replace")).digest()[:8], text))
            if len(heap) > size:
                del kept[heapq.heappop(heap)[1]]
    return kept


class _Spans(NamedTuple):
    """For each span: a unit vector, its chance of being an entity times the model's doubt, and the text it is in."""

    vectors: "Tensor"
    stakes: "Tensor"
    owners: "Tensor"


class Suggester:
    """Keeps texts' vectors, so that choosing again after `model.refresh` needs no encoding. A `fit` outdates them."""

    def __init__(self, model: Any) -> None:
        if not hasattr(model, "span_logits"):
            raise InputError(f"only PSDC models suggest texts, and this is a {model.config.model_type} model")
        self.model = model
        self._blocks: dict[str, Block | None] = {}

    def unread(self, texts: Iterable[str]) -> list[str]:
        return [text for text in dict.fromkeys(texts) if text not in self._blocks]

    def keep_only(self, texts: Iterable[str]) -> None:
        for text in self._blocks.keys() - set(texts):
            del self._blocks[text]

    def read(self, texts: Iterable[str]) -> None:
        """Encode those of `texts` that are new."""
        import torch

        from .model.pieces import Pieces
        from .model.tagging import Block

        heads = {}
        for text in self.unread(texts):
            ids, starts, ends, gaps, breaks = self.model.splitter(text)
            self._blocks[text] = None
            if size := min(len(ids), _READ_PIECES):
                heads[text] = Pieces(ids[:size], starts[:size], ends[:size], gaps[: size + 1], breaks[breaks < size])
        if heads:
            with torch.no_grad():
                hidden, *flags = self.model.tagger().read(list(heads.values()))
            stop = 0
            for text, pieces in heads.items():
                start, stop = stop, stop + len(pieces.ids)
                self._blocks[text] = Block(hidden[start:stop].clone(), *(flag[start:stop] for flag in flags))

    def choose(self, candidates: Sequence[str], labelled: Sequence[str], count: int) -> list[str]:
        """The best `count` of the candidates that have been read, best first."""
        import torch

        offers = {text: block for text in candidates if (block := self._blocks.get(text))}
        texts = list(offers)
        if not texts:
            return []
        with torch.no_grad():
            spans = self._spans([*offers.values(), *filter(None, map(self._blocks.get, labelled))])
        offered = spans.owners < len(texts)
        vectors, owners, stakes = spans.vectors[offered], spans.owners[offered], spans.stakes[offered]
        costs = torch.tensor([len(block.ids) / _SENTENCE_PIECES for block in offers.values()]).clamp(min=1)
        likeness, known = torch.zeros(len(vectors)), spans.vectors[~offered]
        chosen: list[int] = []
        for _ in range(min(count, len(texts))):
            likeness = torch.cat([likeness[:, None], vectors @ known.T], 1).amax(1).clamp(max=1)
            worth = torch.zeros(len(texts)).index_add(0, owners, stakes * (1 - likeness**_LIKENESS_POWER)) / costs
            worth[chosen] = -1
            chosen.append(int(worth.argmax()))
            known = vectors[owners == chosen[-1]]
        return [texts[index] for index in chosen]

    def _spans(self, blocks: list["Block"]) -> _Spans:
        import numpy as np
        import torch
        from torch.nn.functional import normalize

        from .model.decoding import OUTSIDE, decode
        from .model.prototypes import as_bags, group_means, pool
        from .model.tagging import Block

        hidden, *flags = zip(*blocks, strict=True)
        block = Block(torch.cat(hidden), *map(np.concatenate, flags))
        head = self.model.fitted.detector
        logits = head(block.hidden[:, : head.in_features].to(head.weight.dtype)).float().cpu()
        inside = 1 - logits.softmax(1)[:, OUTSIDE]
        logits[:, OUTSIDE] -= _LENIENCE
        starts, stops, confidence = decode(logits.numpy(), block.may_start, block.may_end, block.is_first)
        bags = as_bags([np.arange(start, stop) for start, stop in zip(starts, stops, strict=True)])
        vectors = pool(block.hidden[:, -head.in_features :], bags, len(starts)).cpu()
        chances = group_means(inside[bags[0], None], bags[1], len(starts))[:, 0]
        sureness = self.model.span_logits(block, starts, stops).float().cpu().softmax(1).amax(1)
        doubts = 1 - sureness * torch.from_numpy(confidence).float()
        owners = torch.from_numpy(np.cumsum(block.is_first)[starts] - 1)
        return _Spans(normalize(vectors - vectors.mean(0), dim=1), chances * doubts, owners)
