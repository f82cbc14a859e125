"""Models as descriptions. One is trained the first time that a job needs it, and then kept for the others."""

import hashlib
import json
import shutil
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from paper_data import Episodes, Target
from recording import environment
from torch.utils.data import ConcatDataset
from transformers import PrinterCallback, TrainerCallback

from hf_psdc import PSDCTrainer, PSDCTrainingArguments, last_checkpoint
from hf_psdc.methods import method_class
from hf_psdc.training.target_task import TargetEpisodes

# A timed run has to name a number of steps too. It gets this many a second, which no method comes near.
_STEPS_A_SECOND = 50
_WARM_UP = 0.05


@dataclass(frozen=True)
class Training:
    """A run of `minutes`, or else of `steps`. `arguments` override the method's recipe."""

    sources: tuple[Episodes, ...] | Target
    minutes: float | None = None
    steps: int | None = None
    on_sentences: bool = False
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """A method on an encoder.

    Args:
        start: A model to take weights from, wherever they have the same name. One encoder may start two.
        detector: The model that finds the spans. This one then only types them.
    """

    method: str
    encoder: str
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    training: Training | None = None
    start: "Model | None" = None
    detector: "Model | None" = None

    def lineage(self) -> list["Model"]:
        """The trained models that go into this one, each once, itself included."""
        parts = [model for part in filter(None, (self.start, self.detector)) for model in part.lineage()]
        parts += [replace(self, detector=None)] if self.training else []
        return [model for number, model in enumerate(parts) if model not in parts[:number]]

    def with_settings(self, **settings: Any) -> "Model":
        return replace(self, settings={**self.settings, **settings})


def described(description: Any) -> dict[str, Any]:
    """A description as JSON values, without the place of the data."""
    plain = asdict(description, dict_factory=lambda pairs: {k: v for k, v in pairs if not isinstance(v, Path)})
    return json.loads(json.dumps(plain))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def folder_of(model: Model, work: Path) -> Path:
    return work / "models" / f"{model.method.replace(':', '-')}-{digest(described(model))[:12]}"


def training_record(model: Model, work: Path) -> dict[str, Any]:
    return json.loads((folder_of(model, work) / "training.json").read_bytes())


def obtain(model: Model, work: Path, device: str) -> Any:
    """The model, ready to be scored. Jobs that run at once wait for the one that trains it."""
    if model.training is None:
        return _build(model, work, device)
    folder = folder_of(model, work)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not (folder / "training.json").exists():
            built = _build(model, work, device)
            record = _train(built, model.training, model.seed, folder / "run")
            built.save_pretrained(folder)
            shutil.rmtree(folder / "run", ignore_errors=True)
            draft = folder / "training.part"
            draft.write_text(json.dumps({"method": model.method, **record, "environment": environment()}))
            draft.replace(folder / "training.json")
    return method_class(model.method).from_pretrained(folder).to(device)


def _build(model: Model, work: Path, device: str) -> Any:
    kind = method_class(model.method)
    built = kind.from_encoder(model.encoder, preset=model.preset, seed=model.seed, **model.settings)
    if model.start:
        start = obtain(model.start, work, device)
        if getattr(built, "detector_encoder", None) is not None:
            built.detector_encoder.load_state_dict(start.encoder.state_dict())
        built.load_state_dict(start.state_dict(), strict=False)
    return built.to(device)


class Timer(TrainerCallback):
    """Times a run. Given `minutes`, it ends the run then, and warms up and decays the rates by the time gone.

    On a CPU the time is the main thread's processor time, so a run is not charged for waiting on other work.
    """

    def __init__(self, minutes: float | None, device: torch.device) -> None:
        self.limit = None if minutes is None else 60 * minutes
        self.clock = time.thread_time if device.type == "cpu" else time.monotonic
        self.started = self.clock()

    @property
    def seconds(self) -> float:
        return self.clock() - self.started

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.started = self.clock()

    def on_pre_optimizer_step(self, *_: Any, optimizer: Any, **__: Any) -> None:
        if self.limit:
            gone = self.seconds / self.limit
            for group in optimizer.param_groups:
                group["lr"] = group["initial_lr"] * max(0.0, min(gone / _WARM_UP, (1 - gone) / (1 - _WARM_UP)))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop |= self.limit is not None and self.seconds >= self.limit


def _train(built: Any, training: Training, seed: int, folder: Path) -> dict[str, Any]:
    sources, minutes = training.sources, training.minutes
    steps = training.steps if minutes is None else 1 + int(60 * minutes * _STEPS_A_SECOND)
    timed = {"save_strategy": "no", "lr_scheduler_type": "constant", "warmup_steps": 0}
    options = {
        **built.recipe,
        **({"save_steps": 500, "save_total_limit": 1} if minutes is None else timed),
        "max_steps": steps,
        "supervised_steps": steps if training.on_sentences else 0,
        **training.arguments,
    }
    args = PSDCTrainingArguments(
        str(folder), seed=seed, use_cpu=built.device.type == "cpu", disable_tqdm=True, logging_steps=25, **options
    )
    episodes: Any
    sentences: list[Any] | None
    if isinstance(sources, Target):
        task = sources.task(seed)
        episodes, sentences = TargetEpisodes(task, built.config.target_probability, 20_000), task.source
    else:
        episodes = ConcatDataset([source.load(seed) for source in sources])  # type: ignore[misc]
        # Without a corpus, a warm-up takes the sentences of the episodes, which show each type equally.
        takes_corpus = built.supervised_share == 1
        sentences = [example for source in sources for example in source.sentences()] if takes_corpus else None
    timer = Timer(minutes, built.device)
    trainer = PSDCTrainer(built, args, train_dataset=episodes, supervised_dataset=sentences, callbacks=[timer])
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=last_checkpoint(folder))
    return {
        "arguments": {name: value for name, value in options.items() if name not in ("max_steps", "supervised_steps")},
        "steps": trainer.state.global_step,
        "seconds": round(timer.seconds, 1),
        "losses": [round(entry["loss"], 4) for entry in trainer.state.log_history if "loss" in entry],
    }
