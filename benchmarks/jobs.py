"""A table as a list of independent jobs, and the command line that lists, runs and collects them.

A job scores one model on one set of episodes. Its result is filed under a digest of both descriptions, so a command
that is run again does only what is missing, and tables with one work folder share their models and results.
"""

import argparse
import json
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from paper_data import Episodes, Target
from recording import add_matmul_option, write_result
from report import as_markdown
from schedules import SHORT_SETTINGS
from stages import found_spans, typed_spans
from systems import Model, described, digest, obtain, training_record

from hf_psdc import InputError, InputWarning
from hf_psdc.cli.models import pick_device
from hf_psdc.evaluation.episodes import run_episodes, summarise
from hf_psdc.evaluation.scoring import count_entities

# A target type is scored on one long query. Its interval comes from resampling blocks of this many sentences.
_BLOCK = 10
_DESCRIPTION = ("model", "test", "tuning_steps", "threshold")


@dataclass(frozen=True)
class Job:
    """One seed of one cell.

    Args:
        system: With `setting`, the cell.
        metric: "f1", which pools the episodes, or "episode_f1".
        versus: The system and setting of a cell on the same episodes, to take a paired difference from.
        tuning_steps: Steps on each support set, in place of the model's own. A separate detector keeps its own.
        threshold: Behind a separate detector, drop the spans whose best logit is under this.
        notes: Departures from the paper that the model and the data do not show.
    """

    system: str
    setting: str
    model: Model
    test: Episodes | Target
    metric: str = "f1"
    published: float | None = None
    versus: tuple[str, str] | None = None
    tuning_steps: int | None = None
    threshold: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.system}/{self.setting}/seed-{self.model.seed}".replace(",", "").replace(" ", "-")

    def description(self) -> dict[str, Any]:
        parts = {"model": described(self.model), "test": described(self.test), "tuning_steps": self.tuning_steps}
        return parts if self.threshold is None else {**parts, "threshold": self.threshold}

    def path(self, work: Path) -> Path:
        return _path_of(self.description(), work)

    def departures(self) -> list[str]:
        runs = [model.training for model in self.model.lineage() if model.training]
        sources = [
            source for run in runs for source in (run.sources if isinstance(run.sources, tuple) else [run.sources])
        ]
        notes = [f"the encoder is {Path(self.model.encoder).name}"]
        if minutes := sum(run.minutes or 0 for run in runs):
            warm = sum(run.minutes or 0 for run in runs if run.on_sentences)
            share = " on plain sentences" if warm == minutes else f", {warm:g} of them on plain sentences"
            notes.append(f"{minutes:g} minutes of training{share if warm else ''}")
            for part in self.model.lineage():
                if part.training and (steps := part.training.steps):
                    notes.append(
                        f"then {steps} episodes for each stage, one an update"
                        if part.start
                        else f"the typer instead skips the plain sentences, and takes {steps} episodes"
                    )
        elif runs:
            notes.append("the last checkpoint is scored, not the best on dev")
        for model in (*self.model.lineage(), self.model):
            short = [pair for pair in SHORT_SETTINGS.get(model.method, {}).items() if pair in model.settings.items()]
            notes += [f"trained with `{name}` at {value}" for name, value in short]
        if self.model.detector and self.tuning_steps == 0:
            notes.append("the detector is tuned on each support set, and the typer is not")
        notes += filter(None, (data.departure for data in (*sources, self.test)))
        return [*dict.fromkeys([*notes, *self.notes])]


def run_job(job: Job, work: Path, device: str) -> None:
    test, detector = job.test, job.model.detector
    model = obtain(replace(job.model, detector=None), work, device)
    spans = found_spans(detector, test, work, device) if detector and isinstance(test, Episodes) else None
    episodes: Sequence[Any]
    if isinstance(test, Target):
        episodes = [test.task(job.model.seed).test_episode(test.test_sentences(), with_empties=model.uses_head)]
    else:
        episodes = list(test.load())
    started = time.process_time()
    if spans is None or isinstance(test, Target):
        results = list(run_episodes(model, episodes, steps=job.tuning_steps, seed=job.model.seed))
    else:
        results = typed_spans(job.model, test, spans, job.tuning_steps, job.threshold, work, device)
    counts = [result.counts for result in results]
    if isinstance(test, Target):
        gold, found = results[0].gold, results[0].predicted
        counts = [count_entities(gold[i : i + _BLOCK], found[i : i + _BLOCK]) for i in range(0, len(gold), _BLOCK)]
    record = {
        **job.description(),
        "seed": job.model.seed,
        "config": model.config.settings(),
        "training": [training_record(part, work) for part in job.model.lineage()],
        "data_sha256": digest(episodes[0]["query"] if isinstance(test, Target) else episodes),
        "spans_sha256": spans and digest(spans),
        "size": f"{len(episodes[0]['query'])} sentences" if isinstance(test, Target) else f"{len(episodes)} episodes",
        "scores": summarise(results),
        "scoring_seconds": round(time.process_time() - started, 1),
        # For each episode, the entities that were correct, predicted and there to find.
        "counts": " ".join("/".join(map(str, astuple(count))) for count in counts),
    }
    write_result(job.path(work), record)


def collect(jobs: list[Job], work: Path, out: Path) -> dict[str, Any]:
    """Write the results so far into one file."""
    results: dict[str, Any] = {"jobs": [], "missing": []}
    with FileLock(work / "collect.lock"):
        for job in jobs:
            if not job.path(work).exists():
                results["missing"].append(job.name)
                continue
            record = json.loads(job.path(work).read_bytes())
            cell = {name: getattr(job, name) for name in ("name", "system", "setting", "metric", "published", "versus")}
            cell["departures"] = [*job.departures(), f"scored on {record['size']}"]
            results["jobs"].append({**cell, **{name: value for name, value in record.items() if name not in cell}})
        write_result(out, results)
    return results


def restore(work: Path, collected: Path) -> None:
    """File the collected results that the work folder lacks, so that a table can go on from its JSON alone."""
    for record in json.loads(collected.read_bytes())["jobs"]:
        path = _path_of({name: record[name] for name in _DESCRIPTION if name in record}, work)
        if not path.exists():
            path.write_text(json.dumps(record), encoding="utf-8")


def _path_of(description: dict[str, Any], work: Path) -> Path:
    return work / "jobs" / f"{digest(description)[:16]}.json"


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["list", "run", "collect"])
    parser.add_argument("--data", type=Path, required=True, help="the corpora, laid out as paper_data.py says")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the models and each job's result")
    parser.add_argument("--out", type=Path, help="the collected JSON; results.json in the work folder by default")
    parser.add_argument("--job", nargs="+", help="run only these: numbers from `list`, or the starts of names")
    parser.add_argument("--reuse", type=Path, metavar="JSON", help="count the results collected there as done")
    parser.add_argument("--device", help="a GPU by default, if there is one")
    parser.add_argument("--bf16", action="store_true", help="train and score in bfloat16 mixed precision")
    add_matmul_option(parser)
    return parser


def _chosen(jobs: list[Job], wanted: list[str] | None) -> list[Job]:
    chosen = []
    for key in wanted or [""]:
        matches = jobs[int(key) : int(key) + 1] if key.isdigit() else [job for job in jobs if job.name.startswith(key)]
        if not matches:
            raise InputError(f"there is no job {key}: `list` shows the {len(jobs)} that there are")
        chosen += matches
    return chosen


def execute(options: argparse.Namespace, make_jobs: Callable[[argparse.Namespace], list[Job]]) -> dict[str, Any] | None:
    """Do what the command line asks. Returns the results so far, unless it only lists."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        try:
            return _execute(options, make_jobs(options))
        except InputError as error:
            sys.exit(f"error: {error}")


def _execute(options: argparse.Namespace, jobs: list[Job]) -> dict[str, Any] | None:
    work, out = options.work, options.out or options.work / "results.json"
    (work / "jobs").mkdir(parents=True, exist_ok=True)
    if options.reuse:
        restore(work, options.reuse)
    if options.action == "list":
        for number, job in enumerate(jobs):
            print(number, "done" if job.path(work).exists() else "to do", job.name, sep="\t")
        return None
    out.parent.mkdir(parents=True, exist_ok=True)
    if options.action == "run":
        chosen, device = _chosen(jobs, options.job), pick_device(options.device)
        for job in chosen:
            with FileLock(job.path(work).with_suffix(".lock")):
                if not job.path(work).exists():
                    print(f"running {job.name}", file=sys.stderr)
                    # With its cache, autocast would go on using the weights from before the first update.
                    with torch.autocast(torch.device(device).type, torch.bfloat16, options.bf16, cache_enabled=False):
                        run_job(job, work, device)
                    collect(jobs, work, out)
    results = collect(jobs, work, out)
    print(as_markdown(results))
    return results
