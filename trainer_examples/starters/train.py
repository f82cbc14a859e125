"""Train a starter: a long supervised stage on several corpora, then realistic episodes with all of PSDC's losses.

    python trainer_examples/starters/train.py base --data DATA --work runs/base

Run again after a kill, it goes on from the last checkpoint.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from sources import CREDIT, SHARES, load_sources
from torch import nn

from hf_psdc import EpisodeSampler, PSDCForFewShotNER, PSDCTrainer, PSDCTrainingArguments, last_checkpoint

_BATCH = 12
_SENTENCES = 28_000


@dataclass(frozen=True)
class Recipe:
    encoder: str
    supervised_steps: int
    episodes: int
    learning_rate: float
    lora_rank: int


RECIPES = {
    "base": Recipe("FacebookAI/roberta-base", 1400, 40, 1e-3, 16),
    "small": Recipe("sentence-transformers/all-MiniLM-L6-v2", 3200, 100, 3e-4, 0),
    "multilingual": Recipe("FacebookAI/xlm-roberta-base", 900, 30, 1e-3, 16),
}


def train(recipe: Recipe, data: Path, work: Path) -> PSDCForFewShotNER:
    corpora = load_sources(data, min(_SENTENCES, round(1.07 * _BATCH * recipe.supervised_steps)), seed=0)
    model = PSDCForFewShotNER.from_encoder(
        recipe.encoder,
        detector_heads=len(corpora),
        context_pooling="mask",
        logit_scale=16.0,
        rejection_threshold=5.0,
        classification_weight=0.5,
        warmup_masking=0.15,
        dropout=0.0,
    )
    # A run this short sees a sentence once or twice, so dropout would only slow it down.
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
    model.config.provenance.update(license="cc-by-sa-4.0", credit=CREDIT, datasets=["DFKI-SLT/few-nerd"])
    args = PSDCTrainingArguments(
        output_dir=str(work),
        max_steps=recipe.supervised_steps + recipe.episodes,
        supervised_steps=recipe.supervised_steps,
        supervised_sentences=_BATCH,
        per_device_train_batch_size=1,
        learning_rate=recipe.learning_rate,
        head_learning_rate=2e-3,
        warmup_steps=0.03,
        lora_rank=recipe.lora_rank,
        lora_alpha=recipe.lora_rank or None,
        logging_steps=20,
        save_steps=100,
        save_total_limit=2,
    )
    episodes = EpisodeSampler(corpora["few-nerd"], 5, 1, count=recipe.episodes, realistic=True, query_size=6)
    trainer = PSDCTrainer(model, args, train_dataset=episodes, supervised_dataset=corpora, supervised_weights=SHARES)
    trainer.train(resume_from_checkpoint=last_checkpoint(work))
    trainer.save_model()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--work", type=Path, required=True, help="a folder for checkpoints and the whole model")
    options = parser.parse_args()
    train(RECIPES[options.name], options.data, options.work)


if __name__ == "__main__":
    main()
