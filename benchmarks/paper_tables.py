"""The papers' tables, measured again.

    python benchmarks/paper_tables.py run --table 2 --data DATA --work runs/tables --out benchmarks/table_2.json

1  PSDC beside MAML-ProtoNet on BERT, with one detector: Few-NERD INTER 5-way 1~2-shot
2  all eleven systems on equal terms: INTER and INTRA 5-way 1~2-shot
3  the PSDC models of table 2 on the other six Few-NERD cells; PSDC and MAML-ProtoNet on Cross-NER
4  PSDC's four ablations on INTER, with one detector
5  ProtoNER's seven variants; BIO against TO; 10 sentences against 20

By default the runs are cut to a few processor hours a table. `--full` takes the papers' encoder, batches, seeds and
whole test sets instead, with the steps that schedules.py lists, and needs a GPU. On a cluster, give each task of a job
array its own `--job NUMBER`, and `collect` at the end.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import published
from jobs import Job, execute, new_parser
from paper_data import (
    CROSS_NER,
    Episodes,
    Target,
    cross_ner,
    cross_ner_name,
    cross_ner_sources,
    few_nerd,
    for_a_short_run,
    has_ontonotes,
    target,
)
from schedules import (
    BERT,
    MINILM,
    SHORT_SETTINGS,
    TWO_STAGE,
    bare,
    in_one_stage,
    trained,
    with_shared_detector,
    without_warm_up,
)
from systems import Model

from hf_psdc.methods import METHODS
from hf_psdc.methods.protoner import ProtoNERConfig

_TRAIN_EPISODES = 20_000
_CROSS_NER_TUNING_STEPS = 40
# MAML-ProtoNet's code reports F1 with this threshold and without. PSDC's paper does not say which it takes.
_THRESHOLD = 2.5
# The paper gives no beta. Its preset weighs the two views equally, and this is the library's default.
_BETA = 0.9
_ABLATIONS: dict[str, dict[str, Any]] = {
    "psdc": {},
    "no class-specific view": {"class_specific_view": False},
    "no context view": {"context_view": False},
    "no prototype contrast": {"prototype_weight": 0.0},
    "no instance contrast": {"instance_weight": 0.0},
}
# A short table 4 repeats its first seed with typers that take this many times the episodes in place of the warm-up.
_COLD_FACTOR = 3
# Each variant is set against the one that ProtoNER's paper discusses it with.
_RIVALS = {
    "baseproto": "base",
    "protonet": "base",
    "warmbase": "protonet",
    "warmproto": "warmbase",
    "warmproto-crf": "warmproto",
    "warmprotozero": "base",
}
# The first also has the rows for TO and for fewer sentences.
_FEW_NERD_TARGETS = ["organization-sportsteam", "location-GPE", "person-politician"]


def _source(options: argparse.Namespace, mode: str, *cell: int) -> Episodes:
    """A full run trains for each cell. A short one has one model, trained at 5-way 1~2-shot."""
    if options.full:
        return few_nerd(options.data, mode, "train", _TRAIN_EPISODES, *cell)
    return for_a_short_run(few_nerd(options.data, mode, "train", _TRAIN_EPISODES))


def _few_nerd_job(
    options: argparse.Namespace, system: str, model: Model, cell: tuple[str, int, int], count: int | None = None
) -> Job:
    mode, n_way, k_shot = cell
    setting = f"{mode.upper()} {n_way}-way {k_shot}~{2 * k_shot}-shot"
    test = few_nerd(options.data, mode, "test", count or options.episodes, n_way, k_shot)
    versus = None if system == "psdc" else ("psdc", setting)
    return Job(system, setting, model, test, published=published.FEW_NERD.get((system, *cell)), versus=versus)


def _on_one_detector(options: argparse.Namespace, systems: dict[str, tuple[str, dict[str, Any]]]) -> Iterator[Job]:
    source = _source(options, "inter")
    for seed, (system, (method, settings)) in product(options.seeds, systems.items()):
        model = bare(method, options.encoder, seed).with_settings(**settings)
        model = with_shared_detector(model, (source,), options.minutes, options.stage_episodes)
        yield _few_nerd_job(options, system, model, ("inter", 5, 1))


def beside_maml_protonet(options: argparse.Namespace) -> Iterator[Job]:
    jobs = list(_on_one_detector(options, {method: (method, {}) for method in TWO_STAGE}))
    yield from jobs
    for job in jobs:
        versus = job.versus and ("psdc, threshold", job.setting)
        note = f"spans with no logit of {_THRESHOLD} are dropped: MAML-ProtoNet's value, tuned here for neither"
        yield replace(job, system=f"{job.system}, threshold", versus=versus, threshold=_THRESHOLD, notes=(note,))
    for job in (job for job in jobs if job.system == "psdc"):
        model = replace(job.model.with_settings(beta=_BETA), training=None, start=replace(job.model, detector=None))
        note = f"the same weights, with `beta` at the library's default of {_BETA} in place of the preset's 0.5"
        yield Job(f"psdc, beta {_BETA}", job.setting, model, job.test, versus=("psdc", job.setting), notes=(note,))


def equal_terms(options: argparse.Namespace) -> Iterator[Job]:
    for seed, mode, method in product(options.seeds, ("inter", "intra"), METHODS):
        if method != "protoner":
            source = _source(options, mode)
            model = trained(bare(method, options.encoder, seed), (source,), options.minutes)
            yield _few_nerd_job(options, method, model, (mode, 5, 1))


def other_settings(options: argparse.Namespace) -> Iterator[Job]:
    data = options.data
    for seed, (mode, n_way, k_shot) in product(options.seeds, published.FEW_NERD_CELLS):
        if (n_way, k_shot) != (5, 1):
            source = _source(options, mode, n_way, k_shot)
            count = options.episodes if options.full else max(1, options.episodes * 5 // (n_way * k_shot))
            model = trained(bare("psdc", options.encoder, seed), (source,), options.minutes)
            yield _few_nerd_job(options, "psdc", model, (mode, n_way, k_shot), count)
    domains = [domain for domain in CROSS_NER if (data / cross_ner_name(domain, "test")).is_file()]
    for seed, domain, method in product(options.seeds, domains, TWO_STAGE):
        model = trained(bare(method, options.encoder, seed), cross_ner_sources(data, domain), options.minutes)
        test = cross_ner(data, domain, "test", options.episodes if options.full else max(1, options.episodes // 6))
        versus = None if method == "psdc" else ("psdc", domain)
        paper = published.CROSS_NER[method][domain]
        notes = [f"both stages take {_CROSS_NER_TUNING_STEPS} steps on each support set"]
        if not (data / cross_ner_name(domain, "train")).is_file():
            notes.append("the other domain's test episodes stand in for its training episodes")
        yield Job(method, domain, model, test, "episode_f1", paper, versus, _CROSS_NER_TUNING_STEPS, notes=(*notes,))


def ablations(options: argparse.Namespace) -> Iterator[Job]:
    jobs = []
    for job in _on_one_detector(options, {system: ("psdc", settings) for system, settings in _ABLATIONS.items()}):
        # Tuning fifteen typers on every support set would cost more than training them.
        jobs.append(replace(job, published=published.ABLATIONS[job.system], tuning_steps=None if options.full else 0))
    yield from jobs
    if options.minutes:
        for job in jobs[: len(_ABLATIONS)]:
            setting = f"{job.setting}, no warm-up"
            model = without_warm_up(job.model, options.minutes, _COLD_FACTOR)
            yield replace(job, setting=setting, model=model, versus=job.versus and ("psdc", setting))


def _protoner(options: argparse.Namespace, variant: str, task: Target, seed: int, scheme: str) -> Model:
    settings = {"tagging_scheme": scheme, **(SHORT_SETTINGS["protoner"] if options.minutes else {})}
    model = Model("protoner", options.encoder, variant, settings, seed)
    config = ProtoNERConfig(**ProtoNERConfig.presets[variant])
    if config.warm_up:
        # The warm-up sees none of the target's sentences, so one serves every variant and every number of them.
        tagger, source = replace(model, preset="warmbase"), replace(task, shown=2, count=None)
        model = replace(model, start=in_one_stage(tagger, source, options.minutes, on_sentences=True))
    return model if config.classifier == "linear" else in_one_stage(model, replace(task, count=None), options.minutes)


def protoner_variants(options: argparse.Namespace) -> Iterator[Job]:
    names = options.types or (["GPE", "DATE", "ORG"] if has_ontonotes(options.data) else _FEW_NERD_TARGETS)
    for seed, name in product(options.seeds, names):
        rows = [(variant, variant, "BIO", options.sentences) for variant in ProtoNERConfig.presets]
        if name == names[0]:
            fewer = options.sentences // 2
            for variant in ("warmbase", "warmproto"):
                rows.append((f"{variant}, TO", variant, "TO", options.sentences))
                rows.append((f"{variant}, {fewer} sentences", variant, "BIO", fewer))
        for system, variant, scheme, shown in rows:
            task = target(options.data, name, shown, None if options.full else options.episodes)
            rival = variant if system != variant else _RIVALS.get(variant)
            steps = options.tagger_steps if ProtoNERConfig.presets[variant].get("classifier") == "linear" else None
            model = _protoner(options, variant, task, seed, scheme)
            paper, versus = published.ONTONOTES.get((system, name)), (rival, name) if rival else None
            yield Job(system, name, model, task, published=paper, versus=versus, tuning_steps=steps)


class Table(NamedTuple):
    """A list of jobs, and the sizes of its short form."""

    jobs: Callable[[argparse.Namespace], Iterator[Job]]
    encoder: str
    minutes: float
    episodes: int
    seeds: int
    stage_episodes: int = 100


TABLES = {
    1: Table(beside_maml_protonet, BERT, 60.0, 300, 1, stage_episodes=60),
    2: Table(equal_terms, MINILM, 5.0, 200, 1),
    3: Table(other_settings, MINILM, 5.0, 150, 1),
    4: Table(ablations, MINILM, 5.0, 300, 3),
    5: Table(protoner_variants, MINILM, 3.0, 2000, 1),
}


def make_jobs(options: argparse.Namespace) -> list[Job]:
    table = TABLES[options.table]
    if options.full:
        table = table._replace(encoder=BERT, episodes=5000, seeds=4 if options.table == 5 else 5)
    options.minutes = options.minutes or (None if options.full else table.minutes)
    options.encoder, options.episodes = options.encoder or table.encoder, options.episodes or table.episodes
    options.stage_episodes = options.stage_episodes or table.stage_episodes
    options.seeds = options.seeds or range(table.seeds)
    return list(table.jobs(options))


def main(arguments: list[str] | None = None) -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--table", type=int, choices=TABLES, required=True)
    parser.add_argument("--full", action="store_true", help="the papers' settings")
    parser.add_argument("--minutes", type=float, help="the training time of a model, or of a shared warm-up")
    parser.add_argument("--stage-episodes", type=int, help="tables 1 and 4: episodes after the warm-up")
    parser.add_argument("--episodes", type=int, help="test episodes, fewer where they are large; in table 5, sentences")
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--encoder")
    parser.add_argument("--types", nargs="+", help="table 5: the target types")
    parser.add_argument("--sentences", type=int, default=20, help="table 5: sentences that hold the target type")
    parser.add_argument("--tagger-steps", type=int, help="table 5: the steps of Base and WarmBase on those sentences")
    execute(parser.parse_args(arguments), make_jobs)


if __name__ == "__main__":
    main()
