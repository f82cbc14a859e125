"""PSDC (Dong et al. 2023): a span detector, then a typer with prototypes from two masked views."""

import json
import os
import random
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .base import EpisodeOutput, FewShotTagger, reader
from .configuration import PSDCConfig, check_names
from .decoding import TAG_COUNTS, decode
from .episodes import pack_episode, typing_losses
from .examples import Episode, Example, InputError, check_examples, types_of
from .fitting import FitSettings, Fitted, Tuner, default_steps, masked_prototypes, name_as_example, side_by_side
from .handler import EndpointHandler  # noqa: F401 - transformers copies only the files that this one imports.
from .loading import build_encoder, from_package
from .losses import detector_loss, mean_cross_entropy
from .masking import Passage, sometimes_masked, to_passages
from .pieces import BETWEEN_WORDS, INSIDE_WORD
from .pipeline import FewShotNERPipeline
from .prototypes import as_bags, blend, pool, type_logits, with_rejection
from .review import review_examples
from .starter import fingerprint, load_starter
from .tagging import Block, Found
from .tuning import seeded
from .windows import Encode

_MERGING = threading.Lock()


class PSDCForFewShotNER(FewShotTagger):
    """A named-entity tagger that learns its types from a few labelled sentences.

    Example:
        >>> model = PSDCForFewShotNER.from_starter("base")
        >>> model.fit(read_examples("examples.txt")).predict("Ada left Turin.")
    """

    config_class = PSDCConfig

    def __init__(self, config: PSDCConfig) -> None:
        super().__init__(config)
        width = config.encoder_config.hidden_size
        self.detector_encoder = None if config.shared_encoder else build_encoder(config.encoder_config)
        self.detector = nn.Linear(width, config.detector_heads * TAG_COUNTS[config.tagging_scheme])
        self.set_source_types(config.source_types)
        self.fitted: Fitted | None = None
        if config.types:
            self.fitted = Fitted(config, self.encoders, len(config.types), config.fit_state.get("rank", 0))
        self._merged: tuple[object, list[nn.Module]] | None = None
        self._other_encoder: Encode | None = None
        self.register_load_state_dict_post_hook(_forget_merged)
        self.post_init()

    @classmethod
    def from_starter(
        cls, name: str = "base", *, encoder: str | os.PathLike[str] | None = None, **settings: Any
    ) -> "PSDCForFewShotNER":
        """A model that has learned what entities look like, ready for `fit`. Its encoder comes from the Hub.

        Args:
            name: The starter.
            encoder: A local copy of the starter's encoder, for machines with no network.
            **settings: As for `from_encoder`.
        """
        return load_starter(cls, name, encoder, **settings)

    @property
    def encoders(self) -> list[nn.Module]:
        """The detector's encoder and the typer's, or the one that they share."""
        return [self.encoder] if self.detector_encoder is None else [self.detector_encoder, self.encoder]

    def fit(
        self,
        examples: Iterable[Mapping[str, Any]],
        *,
        seed: int = 0,
        steps: int | None = None,
        progress: bool = True,
        summary: bool = True,
        **settings: Any,
    ) -> "PSDCForFewShotNER":
        """Learn the entity types in `examples`, in place of any learned before. The base weights stay as they are.

        Args:
            examples: Texts with all their entities, as `read_examples` gives them, in any order; or a dataset or
                data frame that it reads.
            seed: The same seed gives the same model on the same hardware.
            steps: Tuning steps. By default they grow with the examples; 0 leaves the encoder untuned.
            progress: Show a progress bar on standard error.
            summary: With `progress`, end by naming the types and their mentions.
            **settings: Fields of `FitSettings`, such as `learning_rate` and `rank`.

        Returns:
            The model itself.
        """
        if steps is not None and steps < 0:
            raise InputError(f"steps must be 0 or more, not {steps}")
        check_names(FitSettings, settings)
        recipe = FitSettings(**settings)
        if hasattr(examples, "column_names") or hasattr(examples, "columns"):
            examples = from_package("formats.reading").read_examples(examples)
        checked = sorted(check_examples(examples), key=json.dumps)
        mentions, inside_words = review_examples(checked, self.splitter, self.config.types)
        types = list(mentions)
        passages = self._passages(checked)
        random.Random(0).shuffle(passages)
        steps = default_steps(passages, recipe) if steps is None else steps
        rank = recipe.rank if steps else 0
        with seeded(seed, self.device), torch.enable_grad():
            fitted = Fitted(self.config, self.encoders, len(types), rank).to(self.device)
            tuner = Tuner(self, fitted, types, recipe)
            tuner.start(passages)
            if steps:
                tuner.tune(passages, steps, random.Random(seed), progress)
        state = {"mentions": mentions, "steps": steps, "seed": seed, "rank": rank, "inside_words": inside_words}
        self._adopt(fitted, passages, types, state)
        if progress and summary:
            learned = ", ".join(f"{name!r} ({count})" for name, count in mentions.items())
            print(f"Learned from {len(checked)} examples, with these mentions: {learned}", file=sys.stderr)
        return self.eval()

    def set_support(self, examples: Sequence[Example]) -> None:
        if not examples:
            self.fitted, self._merged, self.config.types, self.config.fit_state = None, None, [], {}
            return
        types = types_of(examples)
        with seeded(0, self.device):
            fitted = Fitted(self.config, self.encoders, len(types), rank=0).to(self.device)
        tags = fitted.detector.out_features
        fitted.detector.load_state_dict({name: value[:tags] for name, value in self.detector.state_dict().items()})
        self._adopt(fitted, self._passages(examples), types, {})

    def _adopt(self, fitted: Fitted, passages: list[Passage], types: list[str], state: dict[str, Any]) -> None:
        """Build the prototypes, and only then replace what the model knew."""
        fitted.requires_grad_(False).to(self.dtype)
        encoders = self._merge(fitted)
        if self.config.names_as_examples:
            passages = self._passages(map(name_as_example, types)) + passages
        fitted.prototypes = masked_prototypes(self, reader(encoders[-1]), passages, types).to(self.dtype)
        self.fitted, self.config.types, self.config.fit_state = fitted, types, state
        self._merged, self._other_encoder = (self._merge_key(), encoders), None

    def _passages(self, examples: Iterable[Example]) -> list[Passage]:
        return to_passages(examples, self.splitter, self.window_width, self.config.tagging_scheme)

    def _merge(self, fitted: Fitted) -> list[nn.Module]:
        return [adapter.merged(encoder) for adapter, encoder in zip(fitted.adapters, self.encoders, strict=True)]

    def _merge_key(self) -> object:
        return self.device, self.dtype, self.config.encoder_config._attn_implementation

    def merged_encoders(self) -> list[nn.Module]:
        """The encoders with the fitted change folded in. They are kept until the weights change or move."""
        assert self.fitted is not None
        with _MERGING:
            if self._merged is None or self._merged[0] != self._merge_key():
                self._merged = (self._merge_key(), self._merge(self.fitted))
            return self._merged[1]

    def tagging_encoder(self) -> Encode:
        return self._other_encoder or side_by_side(self.merged_encoders())

    def use_encoder(self, encode: Encode) -> None:
        """Tag with a stand-in for the merged encoders, such as an ONNX graph, until the next `fit`."""
        self._other_encoder = encode

    def fit_digest(self) -> str:
        """Tells one fit from another. The prototypes in it depend on the base weights too."""
        return fingerprint(self.fitted.state_dict().values() if self.fitted else [])

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_merged": None}

    def _min_gap(self) -> int:
        return INSIDE_WORD if self.config.fit_state.get("inside_words") else BETWEEN_WORDS

    def find_entities(self, block: Block) -> list[Found]:
        assert self.fitted is not None
        head, width = self.fitted.detector, self.fitted.detector.in_features
        logits = functional.linear(block.hidden[:, :width], head.weight.float(), head.bias.float())
        starts, stops, confidence = decode(logits.float().cpu().numpy(), block.may_start, block.may_end, block.is_first)
        chances = with_rejection(self.span_logits(block, starts, stops), self.config.rejection_threshold).softmax(-1)
        best, labels = (values.cpu().numpy() for values in chances.max(-1))
        types = self.config.types
        spans = zip(starts.tolist(), stops.tolist(), labels.tolist(), (best * confidence).tolist(), strict=True)
        return [Found(start, stop, types[label], score) for start, stop, label, score in spans if label < len(types)]

    def span_logits(self, block: Block, starts: np.ndarray, stops: np.ndarray) -> Tensor:
        """The blended logit of each type for each range of pieces (Eq. 9)."""
        assert self.fitted is not None
        bags = as_bags([np.arange(start, stop) for start, stop in zip(starts, stops, strict=True)])
        vectors = pool(block.hidden[:, -self.fitted.prototypes.shape[-1] :], bags, len(starts))
        return blend(type_logits(vectors, self.fitted.prototypes, self.config), self.config)

    @torch.no_grad()
    def type_spans(self, examples: Sequence[Example]) -> list[list[str]]:
        texts = [self.splitter(example["text"]) for example in examples]
        firsts = np.cumsum([0, *(len(pieces.ids) for pieces in texts)])
        spans = [
            first + np.array(pieces.covering(entity["start"], entity["end"]))
            for example, pieces, first in zip(examples, texts, firsts, strict=False)
            for entity in example["entities"]
        ]
        best = iter(
            self.span_logits(self.tagger().read(texts), *np.array(spans).T).argmax(-1).tolist() if spans else []
        )
        return [[self.config.types[next(best)] for _ in example["entities"]] for example in examples]

    def prepare_episode(self, episode: Episode, *, detect_support: bool = True) -> dict[str, Any]:
        support, query = self._passages(episode["support"]), self._passages(episode["query"])
        types = sorted(episode["types"])
        absent = set(types) - {mention.label for passage in support for mention in passage.mentions}
        if absent or not types:
            raise InputError(f"the support has no mention of {', '.join(sorted(absent)) or 'any type'}")
        return pack_episode(support, query, types, self.splitter, self.config, detect_support=detect_support)

    def set_source_types(self, types: list[str]) -> None:
        width = self.config.encoder_config.hidden_size
        self.config.source_types = types
        self.source_head = nn.Linear(width, len(types), bias=False).to(self.detector.weight) if types else None

    def prepare_supervised(self, examples: Sequence[Example], corpus: int = 0) -> dict[str, Any]:
        mask_id, chance = self.splitter.mask_id, self.config.warmup_masking
        passages = [sometimes_masked(passage, mask_id, chance) for passage in self._passages(examples)]
        packed = pack_episode(passages, [], self.config.source_types, self.splitter, self.config, views=False)
        return {**packed, "supervised": True, "head": min(corpus, self.config.detector_heads - 1)}

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        config, ids, lengths = self.config, episode["input_ids"], episode["lengths"]
        hidden = pieces = functional.dropout(
            self.encode(reader(self.encoder), ids, lengths), config.dropout, self.training
        )
        if self.detector_encoder is not None:
            plain = lengths[: episode["plain_rows"]]
            pieces = self.encode(reader(self.detector_encoder), ids[: sum(plain)], plain)
            pieces = functional.dropout(pieces, config.dropout, self.training)
        places, sentences = episode["tag_places"]
        tag_logits = self.detector(pieces.index_select(0, places).to(self.dtype))
        tag_logits = tag_logits.unflatten(1, (config.detector_heads, -1))[:, episode.get("head", 0)]
        parts = {"detector": detector_loss(tag_logits, episode["tags"], sentences, config.max_loss_weight)}

        if episode.get("supervised"):
            assert self.source_head is not None
            spans = functional.normalize(pool(hidden, episode["spans"], len(episode["span_types"])), dim=-1)
            logits = config.logit_scale * spans @ functional.normalize(self.source_head.weight.float(), dim=-1).T
            parts["supervised"] = mean_cross_entropy(logits, episode["span_types"])
        else:
            typing, logits = typing_losses(hidden, episode, config)
            parts.update(typing)
        weights = {
            "detector": config.detector_weight,
            "instance": config.instance_weight,
            "prototype": config.prototype_weight,
        }
        loss = torch.stack([weights.get(name, config.classification_weight) * part for name, part in parts.items()])
        # Distributed training wants a gradient for every weight, the warm-up's head included.
        idle = 0 if self.source_head is None else 0 * self.source_head.weight[0, 0]
        return EpisodeOutput(loss=loss.sum() + idle, parts=parts, logits=logits)

    def _shipped_code(self) -> list[Path]:
        if type(self).__module__ != __name__:
            return []
        return [path for path in Path(__file__).parent.glob("*.py") if path.name != "__init__.py"]


def _forget_merged(model: PSDCForFewShotNER, _: object) -> None:
    model._merged = model._other_encoder = None


# A checkpoint's own copy of this file leaves the registries to transformers.
if __name__.startswith("hf_psdc."):
    AutoConfig.register(PSDCConfig.model_type, PSDCConfig, exist_ok=True)
    AutoModel.register(PSDCConfig, PSDCForFewShotNER, exist_ok=True)
    PIPELINE_REGISTRY.register_pipeline("few-shot-ner", FewShotNERPipeline, pt_model=AutoModel, type="text")
