"""The settings of episodic training."""

from dataclasses import dataclass, field
from typing import Any

from transformers import TrainingArguments

from ..model.examples import InputError


def _option(default: object, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass
class PSDCTrainingArguments(TrainingArguments):
    """`TrainingArguments` with the paper's defaults, and the settings of episodic training. A sample is an episode."""

    learning_rate: float = _option(3e-5, "The peak learning rate of AdamW.")
    warmup_steps: float = _option(0.01, "Steps of linear warm-up; under 1, a share of all steps.")
    weight_decay: float = _option(0.01, "Weight decay, on all but biases and layer norms.")
    per_device_train_batch_size: int = _option(32, "Episodes for each update and device. They run one at a time.")
    remove_unused_columns: bool = _option(False, "Must stay off: the collator reads whole episodes.")
    dataloader_pin_memory: bool = _option(False, "Pin batches in memory. Packed episodes are too small to gain.")

    metric_for_best_model: str | None = _option(None, "The metric that picks the best model; `f1` by default.")

    n_way: int = _option(5, "Types in an episode that is sampled from sentences.")
    k_shot: int = _option(1, "Each type has K to 2K mentions in a sampled support set.")
    head_learning_rate: float | None = _option(None, "A rate of its own for the layers outside the encoders.")
    freeze_embeddings: bool = _option(True, "Leave the encoders' embeddings as they are.")
    lora_rank: int = _option(0, "Above 0, train LoRA adapters of this rank in place of the encoders' weights.")
    lora_alpha: float | None = _option(None, "LoRA's alpha. Twice the rank by default.")
    inner_steps: int = _option(0, "Above 0, use first-order MAML, with this many steps on each support set.")
    inner_learning_rate: float | None = _option(None, "The rate of MAML's inner steps. `learning_rate` by default.")
    supervised_steps: int | None = _option(
        None, "The first steps, out of `max_steps`, that train on plain sentences. By default, as the method has it."
    )
    supervised_sentences: int = _option(16, "The sentences that take the place of each episode in those steps.")

    def __post_init__(self) -> None:
        for name in ("lora_rank", "inner_steps", "supervised_steps"):
            if (getattr(self, name) or 0) < 0:
                raise InputError(f"{name} must be 0 or more, not {getattr(self, name)}")
        if (self.supervised_steps or 0) > max(0, self.max_steps):
            raise InputError(f"supervised_steps are part of max_steps, so set that to {self.supervised_steps} or more")
        if self.remove_unused_columns:
            raise InputError("remove_unused_columns would strip the episodes before the collator reads them")
        if self.train_sampling_strategy not in ("random", "sequential"):
            raise InputError("episodes have no single length: train_sampling_strategy must be random or sequential")
        if self.load_best_model_at_end and self.metric_for_best_model is None:
            self.metric_for_best_model = "f1"
        super().__post_init__()

    @property
    def episodes_per_step(self) -> int:
        return self.per_device_train_batch_size * self.gradient_accumulation_steps * self.world_size
