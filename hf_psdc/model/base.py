"""What all few-shot methods share: take in a support set, then tag texts; learn from episodes; save and load."""

import copy
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar, overload

import torch
from huggingface_hub import HfApi
from safetensors import SafetensorError
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast
from transformers.utils import ModelOutput

from .caching import RowCache
from .card import render_card
from .configuration import FewShotConfig, check_names
from .examples import Episode, Example, InputError, PredictedEntity, check_examples, types_of
from .loading import HUB_OPTIONS, build_encoder, explained, from_package, load_encoder
from .pieces import AT_SPACE, BETWEEN_WORDS, Splitter
from .saving import CARD, replacing_model
from .starter import fingerprint
from .tagging import Block, Found, Tagger
from .texts import as_texts
from .tuning import restored, seeded, tune, tuned_at_test_time
from .windows import Encode, encode_rows

Model = TypeVar("Model", bound="FewShotTagger")


@dataclass
class EpisodeOutput(ModelOutput):
    """What `forward` returns.

    Args:
        loss: The weighted sum of the parts, as a mean over the episodes.
        parts: Each loss before weighting, by name.
        logits: For a single episode, the scores of what the method classifies in the query. In PSDC that is
            a row for each entity and a column for each type, sorted.
    """

    loss: Tensor | None = None
    parts: dict[str, Tensor] | None = None
    logits: Tensor | None = None


class FewShotTagger(PreTrainedModel):
    """The base class of every method.

    A method supplies `prepare_episode` and `episode_loss` to train, and `set_support` and `find_entities` to tag.

    Attributes:
        recipe: The training arguments that `run_episodic.py` gives the method, unless it is told otherwise.
        can_fit: Whether it has PSDC's `fit` and `refresh`. Every method has `learn`.
        support_changes_encoder: False promises that `set_support` leaves the encoder's outputs as they are, so that
            episodes without tuning can share them.
    """

    config_class: ClassVar[type[FewShotConfig]] = FewShotConfig
    recipe: ClassVar[dict[str, Any]] = {}
    can_fit: ClassVar[bool] = False
    support_changes_encoder: ClassVar[bool] = True
    base_model_prefix = "encoder"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True

    def __init__(self, config: FewShotConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(config.encoder_config)
        self._tokenizer: Any = None
        self._splitter: Splitter | None = None
        self._row_cache: RowCache | None = None

    @property
    def trains(self) -> bool:
        """Whether the method learns anything from source data."""
        return True

    @property
    def trains_encoder(self) -> bool:
        return self.trains

    @property
    def supervised_share(self) -> float:
        """The share of a training run, from its start, that takes plain sentences in place of episodes."""
        return 0.0

    def tuned_weights(self) -> list[Tensor]:
        """The weights that tuning on a support set may change."""
        return tuned_at_test_time(self)

    def tune_on(self, support: Sequence[Example], steps: int) -> None:
        """Tune in place on a support set, which is its own query."""
        prepared = self.prepare_episode(Episode(support=list(support), query=[], types=types_of(support)))
        tune(self, [(self.tuned_weights(), self.config.tuning_learning_rate)], [prepared] * steps)

    def prepare_episode(self, episode: Episode, *, detect_support: bool = True) -> dict[str, Any]:
        """An episode as CPU tensors and plain values. With an empty query, the support is its own query.

        `detect_support` is False when the weights were just tuned on the support, so only the query should count.
        """
        raise NotImplementedError

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        """The loss on what `prepare_episode` gave, once that is on the model's device."""
        raise NotImplementedError

    def set_support(self, examples: Sequence[Example]) -> None:
        """Take in checked examples, without tuning, in place of any earlier ones. An empty list only forgets."""
        raise NotImplementedError

    def find_entities(self, block: Block) -> list[Found]:
        """The entities in a block of encoded pieces, in order."""
        raise NotImplementedError

    def set_source_types(self, types: list[str]) -> None:
        """Add what the supervised warm-up needs to classify among `types`; with none, remove it again."""
        if types:
            raise InputError(f"the method {self.config.model_type} has no supervised warm-up stage")

    def prepare_supervised(self, examples: Sequence[Example], corpus: int = 0) -> dict[str, Any]:
        """Plain sentences of one source corpus, in the form that `episode_loss` takes during the warm-up."""
        raise NotImplementedError

    def type_spans(self, examples: Sequence[Example]) -> list[list[str]] | None:
        """The best type for each given span, whose own label is not read. None if the method has no typing stage."""
        return None

    def forward(
        self,
        support: Iterable[Mapping[str, Any]] | None = None,
        query: Iterable[Mapping[str, Any]] = (),
        episodes: Sequence[dict[str, Any]] | None = None,
    ) -> EpisodeOutput:
        """The training loss of one episode, given as `support` and `query` examples, or of a collated batch."""
        if support is not None:
            shown = check_examples(support)
            episodes = [
                self.prepare_episode(Episode(support=shown, query=check_examples(query), types=types_of(shown)))
            ]
        if not episodes:
            raise InputError("forward takes `support` and `query`, or `episodes` from the data collator")
        outputs = [self.episode_loss(self._on_device(episode)) for episode in episodes]
        if len(outputs) == 1:
            return outputs[0]
        names = dict.fromkeys(name for output in outputs for name in output["parts"])
        parts = {name: torch.stack([o["parts"][name] for o in outputs if name in o["parts"]]).mean() for name in names}
        return EpisodeOutput(loss=torch.stack([output["loss"] for output in outputs]).mean(), parts=parts)

    @contextmanager
    def adapted(self: Model, support: Sequence[Example], *, steps: int | None = None, seed: int = 0) -> Iterator[Model]:
        """The papers' test protocol: tune on `support`, take it in, and on leaving put everything back as it was."""
        steps = self.config.tuning_steps if steps is None else steps
        with restored(self, self.tuned_weights() if steps else []):
            yield self.learn(support, steps=steps, seed=seed)

    def learn(self: Model, support: Iterable[Mapping[str, Any]], *, steps: int | None = None, seed: int = 0) -> Model:
        """Like `adapted`, but for good. Unlike PSDC's `fit`, tuning here changes the model's own weights."""
        steps = self.config.tuning_steps if steps is None else steps
        if steps < 0:
            raise InputError(f"steps must be 0 or more, not {steps}")
        examples = check_examples(support)
        if not types_of(examples):
            raise InputError("the support has no entities")
        self.set_support([])
        if steps or self.support_changes_encoder:
            self._row_cache = None
        with seeded(seed, self.device):
            if steps:
                self.tune_on(examples, steps)
            self.eval()
            with torch.no_grad():
                self.set_support(examples)
        return self

    @contextmanager
    def remembering(self, megabytes: int = 1024) -> Iterator[None]:
        """Encode each sentence only once while this lasts. The weights must not change in that time."""
        outer = self._row_cache
        self._row_cache = outer or RowCache(megabytes)
        try:
            yield
        finally:
            self._row_cache = outer

    @overload
    def predict(self, texts: str, **options: Any) -> list[PredictedEntity]: ...
    @overload
    def predict(self, texts: Iterable[Any], **options: Any) -> list[list[PredictedEntity]]: ...
    def predict(self, texts: Any, **options: Any) -> Any:
        """Find the entities in a text, or in each of an iterable of texts.

        Args:
            texts: A string of any length, or a list, generator, pandas or `datasets` column of them.
            **options: `threshold`, `is_split_into_words` and `batch_size`, as for `stream`.

        Returns:
            For each text, its entities in order, with `start`, `end`, `label`, `text` and `score`. Offsets count code
            points in the text as it was given.
        """
        if isinstance(texts, str):
            return next(self.stream([texts], **options))
        return list(self.stream(texts, **options))

    def stream(
        self,
        texts: Iterable[Any],
        *,
        threshold: float = 0.0,
        is_split_into_words: bool = False,
        batch_size: int | None = None,
    ) -> Iterator[list[PredictedEntity]]:
        """Like `predict` on many texts, but lazily: memory does not grow with their number.

        Args:
            texts: An iterable of texts.
            threshold: Leave out entities whose score is under this.
            is_split_into_words: Each text is a list of words. Entities are then whole words, and offsets refer to
                the words joined by single spaces.
            batch_size: The most windows to encode at once. By default, batches are filled to a token budget.
        """
        if not self.config.types:
            raise InputError("the model knows no entity types yet: fit it on some labelled examples first")
        if not 0 <= threshold <= 1:
            raise InputError(f"the threshold must lie in 0..1, not {threshold}")
        if batch_size is not None and batch_size < 1:
            raise InputError(f"the batch size must be at least 1, not {batch_size}")
        tagged = self.tag(as_texts(texts, is_split_into_words), AT_SPACE if is_split_into_words else None, batch_size)
        return ([entity for entity in entities if entity["score"] >= threshold] for entities in tagged)

    def tag(self, texts: Iterable[str], min_gap: int | None, batch_size: int | None) -> Iterator[list[PredictedEntity]]:
        """The entities of each checked text. The arguments are those of `Tagger`."""
        return self.tagger(min_gap, batch_size).tag(texts)

    def tagger(self, min_gap: int | None = None, batch_size: int | None = None) -> Tagger:
        """The windowing and batching around `find_entities`."""
        encode = self.tagging_encoder()
        if self._row_cache is not None:
            encode = self._row_cache.around(encode)
        gap = min_gap or self._min_gap()
        return Tagger(self.splitter, self.window_width, self.device, encode, self.find_entities, gap, batch_size)

    def tagging_encoder(self) -> Encode:
        """The function that gives `find_entities` its vectors."""
        self.eval()
        return reader(self.encoder)

    def fit_digest(self) -> str:
        """Tells one tagger from another."""
        known = [self.config.settings(), self.config.types, getattr(self.config, "support", None)]
        text = fingerprint(self.state_dict().values()) + json.dumps(known, sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()

    def _min_gap(self) -> int:
        return BETWEEN_WORDS

    def encode(self, encoder: Encode, ids: Tensor, lengths: Sequence[int]) -> Tensor:
        """A vector for each id of packed rows."""
        return encode_rows(encoder, ids.to(self.device), lengths, self.splitter.pad_id)

    def _on_device(self, episode: dict[str, Any]) -> dict[str, Any]:
        return {name: value.to(self.device) if torch.is_tensor(value) else value for name, value in episode.items()}

    @property
    def tokenizer(self) -> Any:
        return self._tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: Any) -> None:
        self._splitter, self._tokenizer = Splitter(tokenizer), tokenizer

    @property
    def splitter(self) -> Splitter:
        if self._splitter is None:
            raise InputError("the model has no tokenizer: set `model.tokenizer`, or use `from_encoder`")
        return self._splitter

    @property
    def window_width(self) -> int:
        """Pieces of text in a window. RoBERTa's kind reserve two of their positions."""
        positions = getattr(self.config.encoder_config, "max_position_embeddings", None) or self.config.max_length + 2
        return min(self.config.max_length, positions - 2) - len(self.splitter.prefix) - len(self.splitter.suffix)

    def get_input_embeddings(self) -> torch.nn.Module:
        return self.encoder.get_input_embeddings()

    @classmethod
    def from_encoder(
        cls: type[Model], encoder: str | os.PathLike[str], *, preset: str | None = None, seed: int = 0, **settings: Any
    ) -> Model:
        """Build an untrained model around a pretrained encoder.

        Args:
            encoder: A Hub id or folder that `AutoModel` and `AutoTokenizer` open.
            preset: A named group of settings, such as "paper".
            seed: Decides the initial weights of the new layers.
            **settings: Fields of the config, and Hub options such as `revision` and `token`.
        """
        hub_options = {name: settings.pop(name) for name in HUB_OPTIONS if name in settings}
        presets = cls.config_class.presets
        if preset is not None and preset not in presets:
            raise InputError(f"there is no preset {preset!r}; the presets are: {', '.join(presets) or 'none'}")
        check_names(cls.config_class, settings)
        pretrained, tokenizer, provenance = load_encoder(encoder, **hub_options)
        settings = {"provenance": provenance, **presets.get(preset or "", {}), **settings}
        config = cls.config_class(encoder_config=pretrained.config, **settings)
        with seeded(seed, torch.device("cpu")):
            model = cls(config)
        for module in model.children():
            if isinstance(module, type(pretrained)):
                module.load_state_dict(pretrained.state_dict(), strict=False)  # Only the pooler is left over.
        model.tokenizer = tokenizer
        return model.eval()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a saved model and its tokenizer from a folder or a Hub id. Options are those of transformers.

        `backend="onnx"` (int8) or `"onnx-fp32"` tags with the graphs that `hf-psdc export` added to the folder.
        """
        source = pretrained_model_name_or_path
        hub_options = {name: kwargs[name] for name in HUB_OPTIONS if name in kwargs}
        backend = kwargs.pop("backend", "torch")
        if backend != "torch":
            kwargs["dtype"] = torch.float32  # A graph has its own precision, and knows its model by float32 weights.
        wants_report = kwargs.pop("output_loading_info", False)
        with explained(source, hub_options.get("subfolder", "")):
            stored = PreTrainedConfig.get_config_dict(source, **hub_options)[0]
            if "encoder_config" not in stored or stored.get("model_type") != cls.config_class.model_type:
                advice = "To start from an encoder, use `from_encoder`, or `hf-psdc fit --base`."
                raise InputError(
                    f"this is a {stored.get('model_type')!r} model, not a {cls.config_class.model_type!r} one. "
                    + ("A checkpoint runs only with its own method." if "encoder_config" in stored else advice)
                )
            try:
                model, report = super().from_pretrained(source, *args, output_loading_info=True, **kwargs)
            except RuntimeError as error:
                raise InputError(f"the weights do not suit config.json ({str(error).splitlines()[0]})") from error
            if report["missing_keys"]:
                raise InputError(f"the model is damaged: its weights lack {min(report['missing_keys'])}")
            model.config.check()  # Options given here have replaced stored settings.
            model.tokenizer = PreTrainedTokenizerFast.from_pretrained(source, **hub_options)
            if backend != "torch":
                from_package("serving.onnx_runtime").attach(model, source, backend, **hub_options)
        return (model, report) if wants_report else model

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        *,
        push_to_hub: bool = False,
        card_examples: Sequence[Example] = (),
        **kwargs: Any,
    ) -> None:
        """Write a self-contained folder: weights, tokenizer, code and card.

        An earlier model there is replaced only once the new one is whole, and other files are left alone.

        Args:
            save_directory: The folder.
            is_main_process: In distributed runs, only the main process writes.
            push_to_hub: Also upload the model, to `repo_id` or a repository named after the folder.
            card_examples: Labelled sentences to show in the card. By default it quotes none.
        """
        if not is_main_process:
            return
        folder = Path(save_directory)
        upload = {name: kwargs.pop(name) for name in ("private", "token", "commit_message") if name in kwargs}
        repo_id = kwargs.pop("repo_id", None)
        with replacing_model(folder) as incoming:
            self._write(incoming, repo_id or folder.resolve().name, card_examples, **kwargs)
        if push_to_hub:
            self.push_to_hub(repo_id or folder.resolve().name, card_examples=card_examples, **upload)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: str | bool | None = None,
        card_examples: Sequence[Example] = (),
        **commit_options: Any,
    ) -> Any:
        """Upload weights, tokenizer, code and card in one commit. `commit_options` go to `HfApi.upload_folder`."""
        api = HfApi(token=token)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        with tempfile.TemporaryDirectory() as scratch:
            self.save_pretrained(scratch, repo_id=repo_id, card_examples=card_examples)
            return api.upload_folder(repo_id=repo_id, folder_path=scratch, **commit_options)

    def _shipped_code(self) -> list[Path]:
        """The source files that let the saved model load without this package, where it can."""
        return []

    def _write(self, folder: Path, name: str, card_examples: Sequence[Example], **kwargs: Any) -> None:
        self.splitter  # noqa: B018 - A model without a tokenizer would not be self-contained.
        try:
            super().save_pretrained(folder, **kwargs)
        except SafetensorError as error:
            raise OSError(f"{folder.parent}: the weights could not be written ({error})") from error
        config = copy.deepcopy(self.config)
        if code := self._shipped_code():
            config.auto_map = {
                "AutoConfig": f"configuration.{type(self.config).__name__}",
                "AutoModel": f"modeling.{type(self).__name__}",
            }
            config.custom_pipelines = {"few-shot-ner": {"impl": "pipeline.FewShotNERPipeline", "pt": ["AutoModel"]}}
        else:
            config.auto_map = config.custom_pipelines = None
            del config.auto_map, config.custom_pipelines
        config.save_pretrained(folder)
        for path in code:
            shutil.copyfile(path, folder / path.name)
        if code:
            (folder / "requirements.txt").write_text("torch>=2.11\ntransformers>=5.17\n", encoding="utf-8")
        self.tokenizer.save_pretrained(folder)
        (folder / CARD).write_text(
            render_card(config, name, card_examples, "fit" if self.can_fit else "learn"), encoding="utf-8"
        )


def reader(encoder: torch.nn.Module) -> Encode:
    """An encoder as a function from ids and mask to its last hidden state."""
    return lambda ids, mask: encoder(input_ids=ids, attention_mask=mask)[0]
