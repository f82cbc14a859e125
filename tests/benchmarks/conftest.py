import importlib

import pytest

from tests.shared_data import ROOT


class Scripts:
    def __getattr__(self, name):
        return importlib.import_module(name)


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return Scripts()
