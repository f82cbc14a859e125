"""Train a few-shot tagger on episodes.

    accelerate launch trainer_examples/run_episodic.py --encoder google-bert/bert-base-uncased \\
        --dataset_name few-nerd --dataset_config inter --n_way 5 --k_shot 1 --max_steps 1000 --output_dir model

`--config FILE` reads the same options from YAML, and flags override it. The same command, run again after a kill,
goes on from the last checkpoint.
"""

import argparse
import hashlib
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import DatasetCard
from transformers import HfArgumentParser
from transformers.hf_argparser import HfArg

from hf_psdc import (
    EpisodeSampler,
    InputError,
    PSDCTrainer,
    PSDCTrainingArguments,
    holds_episodes,
    last_checkpoint,
    load_corpus,
    load_episodes,
    load_method,
)


@dataclass
class RunArguments:
    encoder: str = HfArg(default="google-bert/bert-base-uncased", help="An encoder, or a checkpoint to train further.")
    method: str | None = HfArg(default=None, help="A method's name, or package.module:Class. PSDC by default.")
    preset: str | None = HfArg(default=None, help="A named group of the method's settings, such as `paper`.")
    settings: str = HfArg(default="{}", help="Fields of the method's config, as JSON.")
    train_file: list[str] = HfArg(default_factory=list, help="Files of labelled sentences, or of fixed episodes.")
    train_weights: list[float] = HfArg(default_factory=list, help="Each sentence file's share of the episodes.")
    eval_file: str | None = HfArg(default=None, aliases=["--validation_file"], help="The same, to evaluate on.")
    dataset_name: str | None = HfArg(default=None, help="A dataset folder or Hub id, in place of the files.")
    dataset_config: str | None = HfArg(default=None, aliases=["--dataset_config_name"], help="The dataset's config.")
    tag_column: str | None = HfArg(default=None, help="The column with the tags, where there are several.")
    encoding: str = HfArg(default="utf-8", help="The encoding of the files.")
    realistic: bool = HfArg(default=False, help="Sample entity-free sentences and entities of other types too.")
    skip_unlabelled_names: bool = HfArg(default=False, help="Leave out training sentences that seem to hold one.")
    train_episodes: int = HfArg(default=20_000, help="Sampled episodes in an epoch.")
    eval_episodes: int = HfArg(default=200, help="The most episodes to evaluate on.")
    license: str | None = HfArg(default=None, help="The licence for the card, where the data passes one on.")


def parse_arguments() -> tuple[RunArguments, PSDCTrainingArguments]:
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--config", type=Path, help="A YAML file with values for the other options.")
    known, rest = early.parse_known_args()
    parser = HfArgumentParser([RunArguments, PSDCTrainingArguments], parents=[early])
    if known.config:
        values = yaml.safe_load(known.config.read_text(encoding="utf-8"))
        if unknown := values.keys() - {action.dest for action in parser._actions}:
            raise InputError(f"{known.config}: unknown options {', '.join(sorted(unknown))}")
        if isinstance(values.get("train_file"), str):
            values["train_file"] = [values["train_file"]]
        parser.set_defaults(**values)
    return parser.parse_args_into_dataclasses(rest)[:2]


def without_unlabelled_names(examples: list[Any]) -> list[Any]:
    """The sentences with no rare capitalised word outside their entities.

    Few-NERD's splits show the other splits' types as non-entities, which teaches a detector to miss just those.
    """

    def capitalised(example: Any) -> list[str]:
        words = re.finditer(r"(?<= )[A-Z]\w+", example["text"])
        return [w[0] for w in words if not any(e["start"] <= w.start() < e["end"] for e in example["entities"])]

    counts = Counter(word for example in examples for word in capitalised(example))
    return [example for example in examples if all(counts[word] > len(examples) / 500 for word in capitalised(example))]


def load_split(run: RunArguments, args: PSDCTrainingArguments, sources: list[str], split: str) -> Sequence[Any]:
    count, seed = (run.train_episodes, args.seed) if split == "train" else (run.eval_episodes, 0)
    place: dict[str, Any] = {"config": run.dataset_config if run.dataset_name in sources else None, "split": split}
    if holds_episodes(sources[0], **place):
        limit = None if split == "train" else count
        return [episode for source in sources for episode in load_episodes(source, limit=limit, **place)]
    corpora = {
        source: load_corpus(source, tag_column=run.tag_column, encoding=run.encoding, **place) for source in sources
    }
    if split == "train" and run.skip_unlabelled_names:
        corpora = {source: without_unlabelled_names(examples) for source, examples in corpora.items()}
    weights = run.train_weights if split == "train" and run.train_weights else None
    return EpisodeSampler(
        corpora, args.n_way, args.k_shot, count=count, seed=seed, weights=weights, realistic=run.realistic
    )


def describe_data(facts: dict[str, Any], run: RunArguments, eval_source: str | None) -> None:
    """Put the data's name and licence among the facts for the model card."""
    facts["eval_data"] = " ".join(filter(None, [Path(eval_source or "").name, run.dataset_config])) or "held-out"
    if name := run.dataset_name:
        is_local = Path(name).exists()
        facts["datasets"] = sorted({*facts.get("datasets", []), Path(name).name if is_local else name})
        with suppress(OSError, ValueError):  # A dataset need not have a card.
            licence = DatasetCard.load(Path(name, "README.md") if is_local else name).data.license
            facts["license"] = licence or facts.get("license")
    facts["license"] = run.license or facts.get("license")


def resume_point(facts: dict[str, Any], run: RunArguments, args: PSDCTrainingArguments) -> str | None:
    """The checkpoint to go on from. Unless it is asked for by name, it must come from this same command."""
    schedule = ("max_steps", "num_train_epochs", "supervised_steps", "train_batch_size", "gradient_accumulation_steps")
    recipe = ("learning_rate", "head_learning_rate", "inner_steps", "lora_rank", "n_way", "k_shot", "seed")
    facts["run"] = hashlib.sha256(
        repr([run, *(getattr(args, name) for name in schedule + recipe)]).encode()
    ).hexdigest()
    if args.resume_from_checkpoint or not (checkpoint := last_checkpoint(args.output_dir)):
        return args.resume_from_checkpoint
    if json.loads(Path(checkpoint, "config.json").read_bytes())["provenance"].get("run") != facts["run"]:
        raise InputError(
            f"{checkpoint} is from a run with other settings. Choose a new --output_dir, or pass "
            "--resume_from_checkpoint to go on from it all the same"
        )
    if args.should_log:
        print(f"resuming from {checkpoint}", file=sys.stderr)
    return checkpoint


def main() -> None:
    run, args = parse_arguments()
    if bool(run.train_file) == bool(run.dataset_name):
        raise InputError("give either --train_file or --dataset_name")
    if args.should_log:
        print(f"world size: {args.world_size}", file=sys.stderr)

    eval_source = run.eval_file
    if eval_source is None and (args.do_eval or args.eval_strategy != "no"):
        if run.dataset_name is None:
            raise InputError("evaluation needs --eval_file")
        eval_source = run.dataset_name
    with args.main_process_first(desc="loading"):
        train = load_split(run, args, run.train_file or [str(run.dataset_name)], "train")
        held_out = load_split(run, args, [eval_source], "validation") if eval_source else None
        settings = json.loads(run.settings) if isinstance(run.settings, str) else run.settings
        model = load_method(run.encoder, run.method, preset=run.preset, seed=args.seed, **settings)

    describe_data(model.config.provenance, run, eval_source)
    checkpoint = resume_point(model.config.provenance, run, args)
    trainer = PSDCTrainer(model=model, args=args, train_dataset=train, eval_dataset=held_out)
    trainer.train(resume_from_checkpoint=checkpoint)
    if held_out:
        metrics = trainer.evaluate()
        trainer.save_metrics("eval", metrics, combined=False)
    trainer.save_model()
    trainer.accelerator.end_training()


if __name__ == "__main__":
    try:
        main()
    except (InputError, json.JSONDecodeError, yaml.YAMLError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
