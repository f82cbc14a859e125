"""The usual way to a tagger, as a peer: fine-tune all of an `AutoModelForTokenClassification` on BIO tags."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer, get_linear_schedule_with_warmup

from hf_psdc.model.examples import Entity, Example, types_of

_IGNORED = -100


class FineTuning:
    """Has PSDC's `fit` and `predict`. A word takes the tag of its first piece, as is the custom.

    On the dev files of music and bc5cdr, the defaults beat 80 steps at a rate of 1e-4, and at one of 4e-5.
    """

    def __init__(self, encoder: str) -> None:
        self.encoder, self.tokenizer = encoder, AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)

    def fit(
        self,
        examples: Sequence[Example],
        *,
        seed: int,
        steps: int = 160,
        learning_rate: float = 5e-5,
        head_learning_rate: float = 2e-3,
        **_: Any,
    ) -> "FineTuning":
        torch.manual_seed(seed)
        self.tags = ["O", *(f"{prefix}-{name}" for name in types_of(examples) for prefix in "BI")]
        model = self.model = AutoModelForTokenClassification.from_pretrained(self.encoder, num_labels=len(self.tags))
        model.get_input_embeddings().requires_grad_(False)
        groups = [
            {"params": model.base_model.parameters(), "lr": learning_rate},
            {"params": model.classifier.parameters(), "lr": head_learning_rate},
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        rng = random.Random(seed)
        size = min(4, len(examples))
        order = [example for _ in range(steps) for example in rng.sample(examples, len(examples))]
        model.train()
        for step in range(steps):
            batch = order[size * step : size * (step + 1)]
            inputs, words = self._encode([example["text"] for example in batch])
            labels = torch.full_like(inputs["input_ids"], _IGNORED)
            for row, example in enumerate(batch):
                for place, start, end in words[row]:
                    labels[row, place] = self.tags.index(_tag_of(start, end, example["entities"]))
            with torch.autocast("cpu", enabled=torch.get_float32_matmul_precision() == "medium"):
                loss = model(**inputs, labels=labels).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        model.eval()
        return self

    @torch.no_grad()
    def predict(self, texts: Iterable[str]) -> list[list[Entity]]:
        ranked = sorted(enumerate(texts), key=lambda pair: len(pair[1]))
        found: dict[int, list[Entity]] = {}
        for first in range(0, len(ranked), 16):
            numbers, batch = zip(*ranked[first : first + 16], strict=True)
            inputs, words = self._encode(list(batch))
            for number, best, own in zip(numbers, self.model(**inputs).logits.argmax(-1).tolist(), words, strict=True):
                found[number] = _entities([(self.tags[best[place]], start, end) for place, start, end in own])
        return [found[number] for number in range(len(found))]

    def _encode(self, texts: list[str]) -> tuple[Any, list[list[tuple[int, int, int]]]]:
        """The inputs, and for each word the place of its first piece, its start and its end."""
        inputs = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        rows = []
        for text, encoding in zip(texts, inputs.encodings, strict=True):
            words: list[tuple[int, int, int]] = []
            for place, (start, end) in enumerate(encoding.offsets):
                if piece := text[start:end].lstrip():
                    start = end - len(piece)
                    if words and (start < words[-1][2] or _is_one_word(text[max(0, start - 1) : start + 1])):
                        words[-1] = (*words[-1][:2], end)
                    else:
                        words.append((place, start, end))
            rows.append(words)
        return inputs, rows


def _is_one_word(pair: str) -> bool:
    """Punctuation is a word of its own, and so is each piece of Chinese."""
    return pair.isalnum() and max(pair) < "\u2e80"


def _tag_of(start: int, end: int, entities: list[Entity]) -> str:
    for entity in entities:
        if start < entity["end"] and entity["start"] < end:
            return f"{'B' if start <= entity['start'] else 'I'}-{entity['label']}"
    return "O"


def _entities(words: list[tuple[str, int, int]]) -> list[Entity]:
    entities: list[Entity] = []
    before = "O"
    for tag, start, end in words:
        if tag.startswith("I-") and tag[2:] == before[2:]:
            entities[-1]["end"] = end
        elif tag != "O":
            entities.append(Entity(start=start, end=end, label=tag[2:]))
        before = tag
    return entities
