"""What a training run leaves in the model's config, for its card."""

from typing import Any

from .arguments import PSDCTrainingArguments

_SETTINGS = (
    "learning_rate",
    "head_learning_rate",
    "warmup_steps",
    "weight_decay",
    "lora_rank",
    "inner_steps",
    "inner_learning_rate",
    "supervised_steps",
    "freeze_embeddings",
    "bf16",
    "fp16",
    "seed",
)
_METRICS = ("f1", "precision", "recall", "episode_f1", "span_f1", "typing_accuracy")


def record_training(config: Any, args: PSDCTrainingArguments) -> None:
    """Store the run's settings, and drop results that it outdates."""
    length = {"max_steps": args.max_steps} if args.max_steps > 0 else {"num_train_epochs": args.num_train_epochs}
    settings = {
        **length,
        "episodes_per_step": args.episodes_per_step,
        **{name: getattr(args, name) for name in _SETTINGS if getattr(args, name) is not None},
    }
    config.provenance = {**config.provenance, "training": settings, "results": []}


def record_results(config: Any, prefix: str, metrics: dict[str, float]) -> None:
    """Store an evaluation's scores, in place of the last ones under the same prefix."""
    name = f"{config.provenance.get('eval_data', 'held-out')} episodes ({prefix})"
    scores = {metric: metrics[f"{prefix}_{metric}"] for metric in _METRICS if f"{prefix}_{metric}" in metrics}
    others = [result for result in config.provenance.get("results", []) if result["dataset"] != name]
    config.provenance = {**config.provenance, "results": [*others, {"dataset": name, "metrics": scores}]}
