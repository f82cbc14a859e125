"""The model behind the page. One thread owns it and does only short jobs; fits and saves work on a copy, in another."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from ..model.examples import Example, InputError, PredictedEntity, types_of
from ..model.saving import check_destination
from ..suggesting import POOL_SIZE, Suggester
from .project import Project

# Texts are encoded ahead in portions this small, so that a request never waits long for its turn.
_PORTION_CHARACTERS = 600
# More than one text is ranked, for other tabs and for when the model is late.
_RANKED = 8
# Between full fits, the model is given only the latest examples, and the latest mentions of each type.
_LATEST_EXAMPLES, _LATEST_MENTIONS = 48, 48
Result = TypeVar("Result")


class Learner:
    """Follows a project's examples. `load` gives the model to start from, and `out` is where it is saved."""

    def __init__(self, project: Project, load: Callable[[], Any], out: Path) -> None:
        self._project, self._out = project, out
        self._quick, self._slow = ThreadPoolExecutor(1, "model"), ThreadPoolExecutor(1, "fit")
        self._lock = threading.Lock()
        self._model: Any = None
        self._suggester: Suggester | None = None
        self._learned: list[Example] | None = None
        self._knows_types = self._catching_up = self._closed = False
        self._generation = 0
        self._saved_generation: int | None = None
        self._tuned_on: int | None = None
        self._problem: str | None = None
        self._failure: str | None = None
        self._jobs: dict[str, tuple[Future[None], float]] = {}
        self.last_ranking: list[str] = []
        self.loading = self._quick.submit(self._load, load)

    @property
    def is_loaded(self) -> bool:
        return self._suggester is not None

    def close(self) -> bool:
        """Drop the jobs that are waiting. Says whether a long one, which cannot be stopped, is still running."""
        with self._lock:
            self._closed = True
        for executor in (self._slow, self._quick):
            executor.shutdown(wait=False, cancel_futures=True)
        return not self.loading.done() or any(map(self._is_running, self._jobs))

    def status(self) -> dict[str, Any]:
        """`generation` grows whenever the model's answers may have changed."""
        behind = self._learned is not self._project.examples()
        fitting = self._is_running("fit")
        return {
            "phase": "loading" if not self.is_loaded else "learning" if behind else self._phase(),
            "generation": self._generation,
            "tuned_on": self._tuned_on,
            "fit_seconds": round(time.monotonic() - self._jobs["fit"][1]) if fitting else None,
            "saving": self._is_running("save"),
            "saved": not behind and self._saved_generation == self._generation,
            "out": str(self._out),
            "error": self._failure or self._problem,
        }

    def _phase(self) -> str:
        return "ready" if self._knows_types else "empty"

    def catch_up(self) -> None:
        """In the background, learn the latest examples and encode the candidates."""
        with self._lock:
            if not (self._catching_up or self._closed):
                self._catching_up = True
                self._ask(self._take_a_step)

    def rank(self) -> "Future[list[str]]":
        """The texts to label next, best first, as the model sees them once it has learned every example."""
        return self._ask(self._rank)

    def tag(self, text: str) -> "Future[list[PredictedEntity] | None]":
        """The entities in `text`; None while the model knows no type."""
        return self._ask(lambda: self._model.predict(text) if self._learn() else None)

    def fit(self) -> None:
        """Start a full fit, unless one is running. The present model answers until it ends."""
        self._start("fit", self._fit)

    def save(self) -> None:
        """Start saving the model: at once, or after the fit that is running."""
        check_destination(self._out)
        self._start("save", self._save)

    def _ask(self, job: Callable[[], Result]) -> "Future[Result]":
        """Queue a short job. Its failure is shown on the page, since often nobody waits for its result."""

        def run() -> Result:
            try:
                return job()
            except Exception as error:
                self._problem = self._problem or f"The model cannot suggest: {_cause(error)}"
                raise

        return self._quick.submit(run)

    def _load(self, load: Callable[[], Any]) -> None:
        self._model = load()
        self._suggester = Suggester(self._model)
        self.catch_up()

    def _learn(self) -> bool:
        examples = self._project.examples()
        if examples is not self._learned and self.is_loaded:
            self._knows_types, self._problem = False, None
            if types_of(examples):
                try:
                    self._model.refresh(_latest(examples))
                    self._knows_types = True
                except Exception as error:
                    self._problem = f"The model cannot learn from the examples: {_cause(error)}"
            self._learned = examples
            self._generation += 1
        return self._knows_types

    def _wanted(self) -> tuple[list[str], list[str]]:
        labelled = [example["text"] for example in self._project.examples()[-POOL_SIZE:]]
        return self._project.candidates(POOL_SIZE), labelled

    def _take_a_step(self) -> None:
        with self._lock:
            self._catching_up = False
        # Nothing can be encoded before the model has a first type.
        if self._learn() and self._read_a_portion():
            self.catch_up()

    def _read_a_portion(self) -> bool:
        assert self._suggester is not None
        candidates, labelled = self._wanted()
        self._suggester.keep_only([*candidates, *labelled])
        portion: list[str] = []
        for text in self._suggester.unread([*candidates[:_RANKED], *labelled[-_RANKED:], *candidates, *labelled]):
            if portion and sum(map(len, [*portion, text])) > _PORTION_CHARACTERS:
                break
            portion.append(text)
        self._suggester.read(portion)
        return bool(portion)

    def _rank(self) -> list[str]:
        ranked = []
        if self._learn() and self._suggester is not None:
            candidates, labelled = self._wanted()
            ranked = self._suggester.choose(candidates, labelled, _RANKED)
        self.last_ranking = ranked
        return ranked

    def _is_running(self, name: str) -> bool:
        return name in self._jobs and not self._jobs[name][0].done()

    def _start(self, name: str, job: Callable[[], None]) -> None:
        def run() -> None:
            try:
                self.loading.result()
                job()
            except Exception as error:
                self._failure = f"The {name} failed: {_cause(error)}"

        if not types_of(self._project.examples()):
            raise InputError("accept an example with at least one entity first")
        with self._lock:
            if not self._is_running(name):
                self._failure = None
                self._jobs = {**self._jobs, name: (self._slow.submit(run), time.monotonic())}

    def _copy(self) -> tuple[Any, int]:
        """A model that shares the base weights with the page's, and nothing that changes."""
        from ..model.adapter import frozen_twin

        if not self._learn():
            raise InputError(self._problem or "no example has an entity")
        model: Any = frozen_twin(self._model)
        mentions = Counter(entity["label"] for example in self._learned or () for entity in example["entities"])
        model.config.fit_state["mentions"] = dict(sorted(mentions.items()))
        return model, self._generation

    def _fit(self) -> None:
        model, _ = self._quick.submit(self._copy).result()
        examples = self._project.examples()
        model.fit(examples, progress=False)
        # This encodes the examples here, so that the next one to be accepted does not wait for that.
        model.refresh(_latest(examples))
        self._quick.submit(self._adopt, model, examples).result()

    def _adopt(self, model: Any, examples: list[Example]) -> None:
        self._model, self._suggester = model, Suggester(model)
        self._learned, self._knows_types, self._tuned_on = examples, True, len(examples)
        self._generation += 1
        self.catch_up()

    def _save(self) -> None:
        model, generation = self._quick.submit(self._copy).result()
        model.save_pretrained(self._out)
        self._saved_generation = generation


def _latest(examples: list[Example]) -> list[Example]:
    kept: list[Example] = []
    seen: Counter[str] = Counter()
    for example in reversed(examples):
        labels = [entity["label"] for entity in example["entities"]]
        if len(kept) < _LATEST_EXAMPLES or any(seen[label] < _LATEST_MENTIONS for label in labels):
            kept.append(example)
            seen.update(labels)
    return kept[::-1]


def _cause(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    logging.getLogger(__name__).error("unexpected error in the model", exc_info=error)
    return f"{type(error).__name__}: {error}"
