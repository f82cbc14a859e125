"""PSDC (Dong et al. 2023): a span detector, then a typer with prototypes from two masked views."""

import json
import os
import random
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .adapter import frozen_twin
from .base import EpisodeOutput, FewShotTagger, reader
from .caching import RowCache
from .configuration import PSDCConfig, check_names
from .decoding import OUTSIDE, TAG_COUNTS, decode
from .episodes import pack_episode, typing_losses
from .examples import Episode, Example, InputError, check_examples, supported_types, types_of
from .explaining import Explainer, entity_vectors, worth_showing
from .fitting import FitSettings, Fitted, LastTuning, Tuner, default_steps, set_prototypes, side_by_side
from .handler import EndpointHandler  # noqa: F401 - transformers copies only the files that this one imports.
from .loading import build_encoder, from_package
from .losses import detector_loss, mean_cross_entropy
from .masking import Passage, sometimes_masked, to_passages
from .matching import choice_logits, closeness
from .pieces import BETWEEN_WORDS, INSIDE_WORD
from .pipeline import FewShotNERPipeline
from .prototypes import blend, pool, pool_ranges
from .review import review_examples
from .saving import model_code
from .starter import fingerprint, load_starter
from .tagging import Block, Found
from .tuning import seeded
from .windows import Encode

_MERGING = threading.Lock()
_REFRESH_MEGABYTES = 512


class PSDCForFewShotNER(FewShotTagger):
    """A named-entity tagger that learns its types from a few labelled sentences.

    Example:
        >>> model = PSDCForFewShotNER.from_starter("base")
        >>> model.fit(read_examples("examples.txt")).predict("Ada left Turin.")
    """

    config_class = PSDCConfig
    can_fit: ClassVar[bool] = True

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
        self._last_tuning: LastTuning | None = None
        self._explainer: Explainer | None = None
        self.register_load_state_dict_post_hook(_forget_derived)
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
        keep_examples: bool = False,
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
            keep_examples: Store the examples' text in the model, so that `explain` can show them after loading too.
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
        steps = default_steps(passages, recipe, self.config.least_fit_steps) if steps is None else steps
        rank = recipe.rank if steps else 0
        with seeded(seed, self.device), torch.enable_grad():
            fitted = Fitted(self.config, self.encoders, len(types), rank).to(self.device)
            tuner = Tuner(self, fitted, types, recipe)
            tuner.start(passages, side_by_side([frozen_twin(encoder) for encoder in self.encoders]), self.detector)
            if steps:
                tuner.tune(passages, steps, random.Random(seed), progress)
        encoders = self._merge(fitted.requires_grad_(False).to(self.dtype))
        set_prototypes(self, fitted, reader(encoders[-1]), passages, types)
        shown = worth_showing(checked)
        state = {"mentions": mentions, "steps": steps, "seed": seed, "rank": rank, "inside_words": inside_words}
        self._adopt(fitted, encoders, types, {**state, "examples": shown} if keep_examples else state, shown)
        if progress and summary:
            learned = ", ".join(f"{name!r} ({count})" for name, count in mentions.items())
            print(f"Learned from {len(checked)} examples, with these mentions: {learned}", file=sys.stderr)
        return self.eval()

    def refresh(self, examples: Iterable[Mapping[str, Any]]) -> "PSDCForFewShotNER":
        """Take in a growing list of examples quickly, in place of the earlier ones, on the encoder as last tuned.

        Only examples that the last call did not have are encoded. Of a long list, the latest count. It stores no
        example text in the model.
        """
        checked = check_examples(examples)[::-1]
        mentions, inside_words = review_examples(checked, self.splitter, ())
        types, passages = list(mentions), self._passages(checked)
        state = {name: self.config.fit_state.get(name, 0) for name in ("steps", "seed", "rank")}
        state.update(mentions=mentions, inside_words=inside_words)
        with seeded(0, self.device):
            fitted = Fitted(self.config, self.encoders, len(types), rank=0).to(self.device)
        encoders = self.merged_encoders() if self.fitted else self._merge(fitted)
        if self._last_tuning is None:
            tuned = self.fitted if state["steps"] else None
            known = dict(zip(self.config.types, tuned.likeness.tolist(), strict=True)) if tuned else {}
            head = (tuned or self).detector
            self._last_tuning = LastTuning(RowCache(_REFRESH_MEGABYTES).around(side_by_side(encoders)), head, known)
        last = self._last_tuning
        with torch.enable_grad():
            Tuner(self, fitted, types, FitSettings()).start(passages, last.encoder, last.detector)
        if last.likeness:
            usual = mean(last.likeness.values())
            fitted.likeness.copy_(torch.tensor([last.likeness.get(name, usual) for name in types]))
        fitted.requires_grad_(False).to(self.dtype)
        fitted.adapters = (self.fitted or fitted).adapters
        set_prototypes(self, fitted, last.encoder, passages, types)
        self._adopt(fitted, encoders, types, state, worth_showing(checked))
        self._last_tuning = last
        return self.eval()

    def explain(self, text: str, *, nearest: int = 3) -> list[dict[str, Any]]:
        """The entities of `text` as `predict` gives them, each with the evidence for it.

        Each also has `probability`, of its type among the types; `views`, its similarity to that type's prototype in
        each view; `runner_up`, the same for the next best type; and the `nearest` labelled mentions. A loaded model
        has those only if it was fitted with `keep_examples=True`.
        """
        if not isinstance(text, str) or nearest < 0:
            raise InputError("explain takes one text, and a `nearest` of 0 or more")
        self._explainer = self._explainer or Explainer(self.config.fit_state.get("examples", []))
        return self._explainer.explain(self, text, nearest)

    def set_support(self, examples: Sequence[Example]) -> None:
        if not examples:
            self.fitted, self.config.types, self.config.fit_state = None, [], {}
            _forget_derived(self)
            return
        types = types_of(examples)
        with seeded(0, self.device):
            fitted = Fitted(self.config, self.encoders, len(types), rank=0).to(self.device)
        tags = fitted.detector.out_features
        fitted.detector.load_state_dict({name: value[:tags] for name, value in self.detector.state_dict().items()})
        encoders = self._merge(fitted.requires_grad_(False).to(self.dtype))
        fitted.likeness.copy_(set_prototypes(self, fitted, reader(encoders[-1]), self._passages(examples), types))
        self._adopt(fitted, encoders, types, {}, examples)

    def _adopt(
        self,
        fitted: Fitted,
        encoders: list[nn.Module],
        types: list[str],
        state: dict[str, Any],
        shown: Sequence[Example],
    ) -> None:
        """Replace what the model knew. This comes last, so that an interrupted fit leaves the earlier one."""
        _forget_derived(self)
        self.fitted, self.config.types, self.config.fit_state = fitted, types, state
        self._merged, self._explainer = (self._merge_key(), encoders), Explainer(shown)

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
                self._merged, self._last_tuning = (self._merge_key(), self._merge(self.fitted)), None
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
        return {**super().__getstate__(), "_merged": None, "_last_tuning": None, "_explainer": None}

    def _min_gap(self) -> int:
        return INSIDE_WORD if self.config.fit_state.get("inside_words") else BETWEEN_WORDS

    def find_entities(self, block: Block) -> list[Found]:
        assert self.fitted is not None
        config, head, width = self.config, self.fitted.detector, self.fitted.detector.in_features
        logits = functional.linear(block.hidden[:, :width], head.weight.float(), head.bias.float())
        known = blend(self.fitted.prototypes, config), self.fitted.likeness
        if config.guidance:
            logits[:, OUTSIDE] -= config.guidance * closeness(block.hidden[:, -width:], *known, config)
        starts, stops, confidence = decode(logits.float().cpu().numpy(), block.may_start, block.may_end, block.is_first)
        vectors = pool_ranges(block.hidden[:, -width:], starts, stops)
        chances, labels = choice_logits(vectors, self.fitted, config).softmax(-1).max(-1)
        close = closeness(vectors, *known, config)
        scores = (chances * close.sigmoid()).cpu().numpy() * confidence
        spans = zip(*(values.tolist() for values in (starts, stops, labels, scores, close >= 0)), strict=True)
        return [Found(start, stop, config.types[label], score) for start, stop, label, score, kept in spans if kept]

    def span_logits(self, block: Block, starts: np.ndarray, stops: np.ndarray) -> Tensor:
        """The blended logit of each type for each range of pieces (Eq. 9)."""
        assert self.fitted is not None
        vectors = pool_ranges(block.hidden[:, -self.fitted.detector.in_features :], starts, stops)
        return choice_logits(vectors, self.fitted, self.config)

    def type_spans(self, examples: Sequence[Example]) -> list[list[str]]:
        best = iter(choice_logits(entity_vectors(self, examples), self.fitted, self.config).argmax(-1).tolist())
        return [[self.config.types[next(best)] for _ in example["entities"]] for example in examples]

    def prepare_episode(self, episode: Episode, *, detect_support: bool = True) -> dict[str, Any]:
        support, query = self._passages(episode["support"]), self._passages(episode["query"])
        types = supported_types(episode)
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
        return model_code() if type(self).__module__ == __name__ else []


def _forget_derived(model: PSDCForFewShotNER, *_: object) -> None:
    model._merged = model._other_encoder = model._last_tuning = model._explainer = None


# A checkpoint's own copy of this file leaves the registries to transformers.
if __name__.startswith("hf_psdc."):
    AutoConfig.register(PSDCConfig.model_type, PSDCConfig, exist_ok=True)
    AutoModel.register(PSDCConfig, PSDCForFewShotNER, exist_ok=True)
    PIPELINE_REGISTRY.register_pipeline("few-shot-ner", FewShotNERPipeline, pt_model=AutoModel, type="text")
