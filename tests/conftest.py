import os
import sys

# Tiny models gain nothing from threads, and parallel test processes that each spin several slow down a hundredfold.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """Gives the folder of a tiny random encoder, by architecture."""
    from tests.tiny import save_encoder

    root = tmp_path_factory.mktemp("encoders")
    return lambda kind="bert": root / kind if (root / kind).exists() else save_encoder(kind, root / kind)


@pytest.fixture
def new_model(encoders):
    from hf_psdc import PSDCForFewShotNER

    return lambda kind="bert", **settings: PSDCForFewShotNER.from_encoder(encoders(kind), **settings)


@pytest.fixture(scope="session")
def tagger(encoders):
    """A tiny model that has learned `SUPPORT` by heart. Tests must not change it."""
    from hf_psdc import PSDCForFewShotNER
    from tests.tiny import SUPPORT, fit

    return fit(PSDCForFewShotNER.from_encoder(encoders(), max_length=32), SUPPORT, steps=150)


@pytest.fixture(scope="session")
def saved(tagger, tmp_path_factory):
    """The folder of `tagger`. Tests must not change it."""
    folder = tmp_path_factory.mktemp("saved") / "tagger"
    tagger.save_pretrained(folder)
    return folder


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs `hf-psdc` in this process, in a new folder. Gives its status, output and messages."""
    from hf_psdc.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hf-psdc", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
