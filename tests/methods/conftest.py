import runpy
import sys

import pytest

from hf_psdc import load_method
from tests.shared_data import ROOT

SMALL = {
    "protoner": {"lstm_size": 8, "lstm_layers": 1, "character_lstm_size": 4, "prototype_size": 8},
    "esd": {"span_size": 16, "dropout": 0.0},
    "container": {"gaussian_size": 8},
}


@pytest.fixture
def new(encoders):
    """Gives an untrained, small model of a method."""
    return lambda method, **settings: load_method(encoders(), method, **{**SMALL.get(method, {}), **settings})


@pytest.fixture
def placed(new):
    """Gives a model in which each word has the vector that `vectors` lists, so that scores can be worked out."""
    import torch

    def placed(method, vectors, **settings):
        model = new(method, **settings)
        model.embed = lambda sentences: torch.tensor(
            [vectors[w] for s in sentences for w in s.words], dtype=torch.float
        )
        return model

    return placed


@pytest.fixture
def run_episodic(monkeypatch, encoders):
    def run_episodic(*options):
        arguments = ["--encoder", encoders(), "--use_cpu", "--disable_tqdm", "true", "--save_strategy", "no", *options]
        monkeypatch.setattr(sys, "argv", ["run_episodic.py", *map(str, arguments)])
        runpy.run_path(str(ROOT / "trainer_examples" / "run_episodic.py"), run_name="__main__")

    return run_episodic
