"""TransferBERT, a baseline in Hou et al. 2020, "Few-shot Slot Tagging with Collapsed Dependency Transfer and
Label-enhanced Task-adaptive Projection Network".

An ordinary BIO tagger is trained on the source data. Each support set gets a new linear head, and is tuned on.

Departures: the steps and rates of that tuning are not published, so they are ours.
"""

from typing import Any, ClassVar

from .head_tagger import HeadTagger, HeadTaggerConfig


class TransferBERTConfig(HeadTaggerConfig):
    model_type = "transferbert"

    tuning_steps: int = 10
    tuning_learning_rate: float = 5e-5


class TransferBERT(HeadTagger):
    config_class = TransferBERTConfig
    recipe: ClassVar[dict[str, Any]] = {
        "learning_rate": 5e-5,
        "head_learning_rate": 1e-3,
        "per_device_train_batch_size": 1,
        "supervised_sentences": 32,
        "warmup_steps": 0.1,
    }
