"""Episodic training as a `transformers.Trainer`."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from huggingface_hub import HfApi
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import SequentialSampler
from transformers import Trainer, TrainerState
from transformers.trainer_utils import PredictionOutput, TrainOutput, speed_metrics

from ..evaluation.episodes import run_episodes, summarise
from ..formats.episodes import episodes_from_dataset
from ..model.examples import Episode, Example, InputError, types_of
from ..model.saving import check_destination, saved_files
from ..model.tuning import restored, seeded, trainable, tune
from .arguments import PSDCTrainingArguments
from .checkpoints import last_checkpoint
from .collator import DataCollatorForSemanticDecoupling
from .curriculum import Curriculum, sentences_of
from .lora import add_lora, encoders_of, merge_lora, merged_state
from .provenance import record_results, record_training
from .sampler import EpisodeSampler

# With LoRA, a checkpoint holds the merged model for anyone to load, and this file to resume from.
_TRAINABLE = "trainable.safetensors"


class PSDCTrainer(Trainer):
    """Trains PSDC, or any other few-shot method, on episodes.

    `train_dataset` and `eval_dataset` are sequences of episodes, such as an `EpisodeSampler` or what `read_episodes`
    gives; labelled sentences, such as a dataset of tokens and tags, are sampled into them.
    Evaluation tunes on each episode's support, as the model's config says, and restores the weights after it.

    Args:
        supervised_dataset: Labelled sentences for the warm-up stage, or several corpora by name. By default, the
            sentences of `train_dataset`. A model with several detector heads trains one for each corpus.
        supervised_weights: Each corpus's share of the warm-up. By default it follows their sizes.
        **kwargs: The arguments of `Trainer`.
    """

    args: PSDCTrainingArguments
    train_dataset: Any
    optimizer: Any
    control: Any

    def __init__(
        self,
        model: Any = None,
        args: PSDCTrainingArguments | None = None,
        data_collator: Any = None,
        *others: Any,
        supervised_dataset: Sequence[Example] | Mapping[str, Sequence[Example]] | None = None,
        supervised_weights: Mapping[str, float] | None = None,
        **kwargs: Any,
    ) -> None:
        if args is not None and not isinstance(args, PSDCTrainingArguments):
            raise InputError(f"args must be PSDCTrainingArguments, not {type(args).__name__}")
        super().__init__(model, args or PSDCTrainingArguments(), data_collator, *others, **kwargs)
        if self.args.n_gpu > 1:
            raise InputError("to train on several GPUs, start the script with `accelerate launch`: one process each")
        self.data_collator = data_collator or DataCollatorForSemanticDecoupling(self.model)
        self.train_dataset = self._as_episodes(self.train_dataset, 20_000)
        self._supervised = supervised_dataset
        self._supervised_weights = supervised_weights
        self._parts: dict[str, list[Tensor]] = defaultdict(list)
        self._share = 1.0
        self._was_frozen: set[Tensor] = set()

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        if self.args.should_save:
            check_destination(Path(self.args.output_dir))
        if resume_from_checkpoint is True:
            resume_from_checkpoint = last_checkpoint(self.args.output_dir)
            if resume_from_checkpoint is None:
                raise InputError(f"{self.args.output_dir} holds no whole checkpoint to resume from")
        if not self.model.trains:
            return TrainOutput(0, 0.0, {})
        with self._in_the_methods_stages():
            return self._train(resume_from_checkpoint, *args, **kwargs)

    @contextmanager
    def _in_the_methods_stages(self) -> Iterator[None]:
        """Give a method the supervised steps that it asks for, unless the arguments set them. Some take no other."""
        args, share = self.args, self.model.supervised_share
        given = args.max_steps, args.supervised_steps
        if share == 1 or args.supervised_steps is None:
            if share and args.max_steps <= 0:
                if not self.train_dataset:
                    raise InputError("with no train_dataset to count epochs by, set max_steps")
                args.max_steps = math.ceil(args.num_train_epochs * len(self.train_dataset) / args.episodes_per_step)
            args.supervised_steps = math.ceil(share * args.max_steps)
        try:
            yield
        finally:
            args.max_steps, args.supervised_steps = given

    def _train(self, resume_from_checkpoint: Any, *args: Any, **kwargs: Any) -> Any:
        episodes, own_optimizer = self.train_dataset, self.optimizer is None
        if self.args.supervised_steps:
            self.train_dataset = self._curriculum()
        self._set_up(self.model)
        try:
            if resume_from_checkpoint and self._adopt_if_finished(resume_from_checkpoint):
                return TrainOutput(self.state.global_step, 0.0, {})
            return super().train(resume_from_checkpoint, *args, **kwargs)
        finally:
            self.train_dataset = episodes
            self._tidy_up(self.model)
            if own_optimizer and (self.args.lora_rank or self.args.supervised_steps):
                self.optimizer = self.lr_scheduler = None  # They hold weights that are gone.

    def _adopt_if_finished(self, checkpoint: str) -> bool:
        """Load the last checkpoint of a finished run. The stock loop would take one step more."""
        state = TrainerState.load_from_json(Path(checkpoint, "trainer_state.json"))
        if not 0 < self.args.max_steps <= state.global_step:
            return False
        self.state = state
        self._load_from_checkpoint(checkpoint)
        if self.args.load_best_model_at_end and state.best_model_checkpoint:
            self._load_best_model()
        return True

    def call_model_init(self, trial: Any = None) -> Any:
        model = super().call_model_init(trial)
        if getattr(self, "is_in_train", False):
            self._set_up(model)
        return model

    def _as_episodes(self, data: Any, count: int) -> Any:
        """Episodes as they are, from a dataset's episode config, or sampled from labelled sentences."""
        if data is None or not len(data) or ("support" in data[0] and not hasattr(data, "column_names")):
            return data
        if "support" in data[0]:
            return episodes_from_dataset(data)
        return EpisodeSampler(data, self.args.n_way, self.args.k_shot, count=count, seed=self.args.seed)

    @property
    def _supervised_items(self) -> int:
        return (self.args.supervised_steps or 0) * self.args.episodes_per_step

    def _corpora(self) -> Mapping[str, Sequence[Example]]:
        if self._supervised is None:
            count = self._supervised_items * self.args.supervised_sentences
            self._supervised = sentences_of(self.train_dataset or [], count)
        return self._supervised if isinstance(self._supervised, Mapping) else {"the corpus": self._supervised}

    def _curriculum(self) -> Curriculum:
        args = self.args
        if args.supervised_steps != args.max_steps and not self.train_dataset:
            raise InputError("the steps after supervised_steps need a train_dataset of episodes")
        return Curriculum(
            self._corpora(),
            self._supervised_weights,
            self.train_dataset or [],
            supervised=self._supervised_items,
            total=args.max_steps * args.episodes_per_step,
            batch_size=args.supervised_sentences,
            seed=args.seed if args.data_seed is None else args.data_seed,
        )

    def _set_up(self, model: Any) -> None:
        args = self.args
        if args.lora_rank and not model.trains_encoder:
            raise InputError(f"{model.config.model_type} keeps its encoder frozen, so LoRA has nothing to train")
        model.set_support([])  # Training outdates the prototypes.
        record_training(model.config, args)
        self._was_frozen = {weight for weight in model.parameters() if not weight.requires_grad}
        with seeded(args.seed, model.device):
            corpora = self._corpora().values() if args.supervised_steps else []
            model.set_source_types(types_of(example for corpus in corpora for example in corpus))
            if args.lora_rank:
                add_lora(model, args.lora_rank, args.lora_alpha)
        for encoder in encoders_of(model) if args.freeze_embeddings else []:
            getattr(encoder, "embeddings", encoder.get_input_embeddings()).requires_grad_(False)
        for encoder in [] if model.trains_encoder else encoders_of(model):
            encoder.requires_grad_(False)
        if isinstance(self.data_collator, DataCollatorForSemanticDecoupling):
            self.data_collator.model, self.data_collator.with_supports = model, args.inner_steps > 0

    def _tidy_up(self, model: Any) -> None:
        merge_lora(model)
        model.set_source_types([])
        for weight in model.parameters():
            weight.requires_grad_(weight not in self._was_frozen)

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        if isinstance(self.train_dataset, Curriculum):
            return SequentialSampler(self.train_dataset)
        return super()._get_train_sampler(train_dataset)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and self.args.head_learning_rate is not None:
            inside = {weight for encoder in encoders_of(self.model) for weight in encoder.parameters()}
            for group in list(optimizer.param_groups):
                heads = [weight for weight in group["params"] if weight not in inside]
                group["params"] = [weight for weight in group["params"] if weight in inside]
                optimizer.add_param_group({**group, "params": heads, "lr": self.args.head_learning_rate})
        return optimizer

    def training_step(self, model: nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        """Run the batch an episode at a time: memory stays that of one, and MAML needs it so."""
        episodes = inputs["episodes"]
        supports = inputs.get("supports", [None] * len(episodes))
        self._share = 1 / len(episodes)
        losses = []
        for index, (episode, support) in enumerate(zip(episodes, supports, strict=True)):
            syncing = nullcontext() if index == len(episodes) - 1 else self.accelerator.no_sync(model)
            with syncing, self._inner_loop(support):
                losses.append(super().training_step(model, {"episodes": [episode]}))
        return torch.stack(losses).sum()

    @contextmanager
    def _inner_loop(self, support: dict[str, Any] | None) -> Iterator[None]:
        """First-order MAML: the query's gradient is taken at the tuned weights, and applied to the original ones."""
        weights = trainable(self.model) if support else []
        with restored(self.model, weights):
            if support:
                rate = self.args.inner_learning_rate or self.args.learning_rate
                tune(self.model, [(weights, rate)], [support] * self.args.inner_steps)
            yield

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Any:
        outputs = model(**inputs)
        for name, part in outputs.parts.items():
            self._parts[name].append(part.detach())
        loss = outputs.loss * self._share
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            ranks = gather_object([{name: torch.stack(parts).tolist() for name, parts in self._parts.items()}])
            for name in sorted({name for rank in ranks for name in rank}):
                values = [value for rank in ranks for value in rank.get(name, [])]
                logs[f"loss_{name}"] = sum(values) / len(values)
            self._parts.clear()
        super().log(logs, *args, **kwargs)

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: list[str] | None = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Pooled `f1`, `precision` and `recall`, mean `episode_f1`, `span_f1`, and `typing_accuracy` on gold spans."""
        episodes = self.eval_dataset if eval_dataset is None else eval_dataset
        episodes = self.eval_dataset[episodes] if isinstance(episodes, str) else episodes
        if isinstance(episodes, Mapping):
            each = [self.evaluate(part, None, f"{metric_key_prefix}_{name}") for name, part in episodes.items()]
            return {name: value for metrics in each for name, value in metrics.items()}
        metrics = self.predict(episodes, metric_key_prefix=metric_key_prefix).metrics
        record_results(self.model.config, metric_key_prefix, metrics)
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(
        self, test_dataset: Sequence[Episode], ignore_keys: list[str] | None = None, metric_key_prefix: str = "test"
    ) -> PredictionOutput:
        """For each episode, the entities found in each query text; the gold ones as `label_ids`; and the metrics."""
        if not test_dataset:
            raise InputError("there are no episodes to evaluate on")
        test_dataset = self._as_episodes(test_dataset, 200)
        started = time.time()
        with self.accelerator.split_between_processes(list(range(len(test_dataset)))) as mine:
            # With fewer episodes than processes, the spare processes are handed the last one again.
            indices = mine if self.args.process_index < len(test_dataset) else []
            results = list(run_episodes(self.model, test_dataset, seed=self.args.seed, indices=indices))
        results = gather_object(results)
        predicted, gold = [result.predicted for result in results], [result.gold for result in results]
        metrics = summarise(results)
        if self.compute_metrics is not None:
            metrics.update(self.compute_metrics(PredictionOutput(predicted, gold, None)))
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        metrics.update(speed_metrics(metric_key_prefix, started, num_samples=len(results)))
        return PredictionOutput(predicted, gold, metrics)

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Tensor] | None = None) -> None:
        if not self.args.should_save:
            return
        folder = Path(output_dir or self.args.output_dir)
        has_lora = self.is_in_train and self.args.lora_rank > 0
        state = merged_state(self.model) if has_lora else state_dict
        self.model.save_pretrained(folder, state_dict=state, repo_id=self.hub_model_id or self.args.hub_model_id)
        if has_lora and folder != Path(self.args.output_dir):
            weights = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
            save_file(weights, folder / _TRAINABLE)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        if self.args.lora_rank:
            self.model.load_state_dict(load_file(Path(resume_from_checkpoint, _TRAINABLE)), strict=False)
        else:
            super()._load_from_checkpoint(resume_from_checkpoint, model)

    def _load_best_model(self) -> None:
        self._load_from_checkpoint(self.state.best_model_checkpoint)
        best = type(self.model.config).from_pretrained(self.state.best_model_checkpoint)
        self.model.config.provenance = best.provenance

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        # The stock method leaves out the code and tokenizer, and uploads a pickle of the arguments, token included.
        args, checkpoint = self.args, Path(checkpoint_folder)
        if not self.is_world_process_zero() or args.hub_strategy == "end":
            return
        self.callback_handler.on_push_begin(args, self.state, self.control)
        upload = partial(
            HfApi(token=args.hub_token).upload_folder,
            repo_id=self.hub_model_id,
            revision=args.hub_revision,
            commit_message=f"Training in progress, step {self.state.global_step}",
        )
        upload(folder_path=checkpoint, allow_patterns=saved_files(checkpoint))
        if args.hub_strategy != "every_save":
            upload(
                folder_path=checkpoint,
                path_in_repo="last-checkpoint" if args.hub_strategy == "checkpoint" else checkpoint.name,
            )

    def create_model_card(self, license: str | None = None, dataset_tags: Any = None, **_: Any) -> None:
        """Save the model with its card, adding a licence or the Hub ids of its datasets."""
        given = {"license": license, "datasets": [dataset_tags] if isinstance(dataset_tags, str) else dataset_tags}
        self.model.config.provenance.update({name: value for name, value in given.items() if value})
        self._save()
