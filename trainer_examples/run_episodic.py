"""Train a few-shot tagger on episodes.

    accelerate launch trainer_examples/run_episodic.py --encoder google-bert/bert-base-uncased \\
        --dataset_name few-nerd --dataset_config inter --n_way 5 --k_shot 1 --max_steps 1000 --output_dir model

`--method` picks the system, and with it the defaults of the training options. `--config FILE` reads options from YAML,
and flags override both. The same command, run again after a kill, goes on from the last checkpoint.
"""

import argparse
import hashlib
import json
import sys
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
from hf_psdc.methods import find_method, parse_settings
from hf_psdc.training.corpora import without_unlabelled_names
from hf_psdc.training.target_task import TargetEpisodes, TargetTask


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


@dataclass
class TargetArguments:
    target_type: str | None = HfArg(default=None, help="Train protoner for this one type, as its paper does.")
    target_sentences: int = HfArg(default=20, help="Sentences of that type to learn from, out of the evaluation data.")


def parse_arguments() -> tuple[RunArguments, TargetArguments, PSDCTrainingArguments]:
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--config", type=Path, help="A YAML file with values for the other options.")
    known, rest = early.parse_known_args()
    parser = HfArgumentParser([RunArguments, TargetArguments, PSDCTrainingArguments], parents=[early])
    values = {}
    if known.config:
        values = yaml.safe_load(known.config.read_text(encoding="utf-8"))
        if unknown := values.keys() - {action.dest for action in parser._actions}:
            raise InputError(f"{known.config}: unknown options {', '.join(sorted(unknown))}")
        if isinstance(values.get("train_file"), str):
            values["train_file"] = [values["train_file"]]
        parser.set_defaults(**values)
    chosen = parser.parse_known_args(rest)[0]
    parser.set_defaults(**{**find_method(chosen.encoder, chosen.method).recipe, **values})
    return parser.parse_args_into_dataclasses(rest)[:3]


def place_of(run: RunArguments, sources: list[str], split: str) -> dict[str, Any]:
    return {"config": run.dataset_config if run.dataset_name in sources else None, "split": split}


def load_corpora(run: RunArguments, sources: list[str], split: str) -> dict[str, list[Any]]:
    place = place_of(run, sources, split)
    corpora = {
        source: load_corpus(source, tag_column=run.tag_column, encoding=run.encoding, **place) for source in sources
    }
    if split == "train" and run.skip_unlabelled_names:
        corpora = {source: without_unlabelled_names(examples) for source, examples in corpora.items()}
    return corpora


def load_split(
    run: RunArguments, args: PSDCTrainingArguments, sources: list[str], split: str
) -> tuple[Sequence[Any], dict[str, list[Any]]]:
    """Episodes, and the corpora that they are sampled from, if they are."""
    count, seed = (run.train_episodes, args.seed) if split == "train" else (run.eval_episodes, 0)
    place = place_of(run, sources, split)
    if holds_episodes(sources[0], **place):
        limit = None if split == "train" else count
        return [episode for source in sources for episode in load_episodes(source, limit=limit, **place)], {}
    corpora = load_corpora(run, sources, split)
    weights = run.train_weights if split == "train" and run.train_weights else None
    sampler = EpisodeSampler(
        corpora, args.n_way, args.k_shot, count=count, seed=seed, weights=weights, realistic=run.realistic
    )
    return sampler, corpora


def load_data(
    model: Any, run: RunArguments, target: TargetArguments, args: PSDCTrainingArguments, eval_source: str | None
) -> dict[str, Any]:
    """The trainer's datasets."""
    sources = run.train_file or [str(run.dataset_name)]
    if target.target_type is None:
        train, corpora = load_split(run, args, sources, "train")
        data: dict[str, Any] = {"train_dataset": train}
        data["eval_dataset"] = load_split(run, args, [eval_source], "validation")[0] if eval_source else None
        if model.supervised_share and corpora:
            weights = dict(zip(corpora, run.train_weights, strict=True)) if run.train_weights else None
            data.update(supervised_dataset=corpora, supervised_weights=weights)
        return data
    if not hasattr(model.config, "target_probability"):
        raise InputError(f"--target_type is for protoner, not {model.config.model_type}")
    assert eval_source is not None
    source = [example for corpus in load_corpora(run, sources, "train").values() for example in corpus]
    pool = load_corpora(run, [eval_source], "validation")[eval_source]
    task = TargetTask(source, pool, target.target_type, sentences=target.target_sentences, seed=args.seed)
    return {
        "train_dataset": TargetEpisodes(task, model.config.target_probability, run.train_episodes),
        "eval_dataset": [task.test_episode(with_empties=model.uses_head)],
        "supervised_dataset": task.source,
    }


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


def resume_point(facts: dict[str, Any], options: list[Any], args: PSDCTrainingArguments) -> str | None:
    """The checkpoint to go on from. Unless it is asked for by name, it must come from this same command."""
    schedule = ("max_steps", "num_train_epochs", "supervised_steps", "train_batch_size", "gradient_accumulation_steps")
    recipe = ("learning_rate", "head_learning_rate", "inner_steps", "lora_rank", "n_way", "k_shot", "seed")
    facts["run"] = hashlib.sha256(
        repr([*options, *(getattr(args, name) for name in schedule + recipe)]).encode()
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
    run, target, args = parse_arguments()
    if bool(run.train_file) == bool(run.dataset_name):
        raise InputError("give either --train_file or --dataset_name")
    if args.should_log:
        print(f"world size: {args.world_size}", file=sys.stderr)

    eval_source = run.eval_file
    if eval_source is None and (args.do_eval or args.eval_strategy != "no" or target.target_type):
        if run.dataset_name is None:
            raise InputError(f"{'--target_type' if target.target_type else 'evaluation'} needs --eval_file")
        eval_source = run.dataset_name
    with args.main_process_first(desc="loading"):
        settings = parse_settings(run.settings) if isinstance(run.settings, str) else run.settings
        model = load_method(run.encoder, run.method, preset=run.preset, seed=args.seed, **settings)
        data = load_data(model, run, target, args, eval_source)

    describe_data(model.config.provenance, run, eval_source)
    checkpoint = resume_point(model.config.provenance, [run, target] if target.target_type else [run], args)
    trainer = PSDCTrainer(model=model, args=args, **data)
    if not model.trains and args.should_log:
        print(f"with these settings, {model.config.model_type} learns nothing from the training data", file=sys.stderr)
    trainer.train(resume_from_checkpoint=checkpoint)
    if data["eval_dataset"]:
        metrics = trainer.evaluate()
        trainer.save_metrics("eval", metrics, combined=False)
    if target.target_type:
        model.learn(data["eval_dataset"][0]["support"], seed=args.seed)
    trainer.save_model()
    trainer.accelerator.end_training()


if __name__ == "__main__":
    try:
        main()
    except (InputError, yaml.YAMLError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
