"""Train a few-shot tagger on episodes.

    accelerate launch trainer_examples/run_episodic.py --encoder google-bert/bert-base-uncased \\
        --dataset_name few-nerd --dataset_config inter --n_way 5 --k_shot 1 --max_steps 1000 --output_dir model

`--config FILE` reads the same options from YAML, and flags override it. The same command, run again after a kill,
goes on from the last checkpoint.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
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
    n_way: int = HfArg(default=5, help="Types in a sampled episode.")
    k_shot: int = HfArg(default=1, help="Each type has K to 2K mentions in a sampled support set.")
    realistic: bool = HfArg(default=False, help="Sample entity-free sentences and entities of other types too.")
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
        parser.set_defaults(**values)
    return parser.parse_args_into_dataclasses(rest)[:2]


def load_split(run: RunArguments, sources: list[str], split: str, count: int, seed: int) -> Sequence[Any]:
    place: dict[str, Any] = {"config": run.dataset_config if run.dataset_name in sources else None, "split": split}
    if holds_episodes(sources[0], **place):
        limit = None if split == "train" else count
        return [episode for source in sources for episode in load_episodes(source, limit=limit, **place)]
    corpora = {source: load_corpus(source, tag_column=run.tag_column, **place) for source in sources}
    weights = run.train_weights if split == "train" and run.train_weights else None
    return EpisodeSampler(
        corpora, run.n_way, run.k_shot, count=count, seed=seed, weights=weights, realistic=run.realistic
    )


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
        train = load_split(run, run.train_file or [str(run.dataset_name)], "train", run.train_episodes, args.seed)
        held_out = load_split(run, [eval_source], "validation", run.eval_episodes, 0) if eval_source else None
        settings = json.loads(run.settings) if isinstance(run.settings, str) else run.settings
        model = load_method(run.encoder, run.method, preset=run.preset, seed=args.seed, **settings)

    facts = model.config.provenance
    facts["datasets"] = [Path(name).name if Path(name).exists() else name for name in filter(None, [run.dataset_name])]
    facts["eval_data"] = " ".join(filter(None, [Path(eval_source or "").name, run.dataset_config]))
    facts["license"] = run.license or facts.get("license")

    trainer = PSDCTrainer(model=model, args=args, train_dataset=train, eval_dataset=held_out)
    trainer.train(resume_from_checkpoint=args.resume_from_checkpoint or last_checkpoint(args.output_dir))
    if held_out:
        metrics = trainer.evaluate()
        trainer.save_metrics("eval", metrics, combined=False)
    trainer.save_model()
    trainer.accelerator.end_training()


if __name__ == "__main__":
    try:
        main()
    except (InputError, json.JSONDecodeError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
