import re
import shutil

import pytest

from hf_psdc import PSDCForFewShotNER
from tests.shared_data import ROOT
from tests.tiny import found, marked

pytestmark = pytest.mark.real_weights


def test_the_quick_start_runs_as_written(tmp_path, monkeypatch, capsys):
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    printed = [line.rsplit(" ", 3)[0] for line in capsys.readouterr().out.splitlines()]
    assert printed == ["pumpkin ravioli dish", "Osteria Luna restaurant", "Bologna city", "12 euros price"]
    assert (tmp_path / "tagger" / "model.safetensors").is_file()


def test_lower_case_common_nouns_are_recovered_under_the_defaults():
    examples = [marked("We crossed [the old bridge](place) at dawn."), marked("She waited by [the mill](place).")]
    model = PSDCForFewShotNER.from_starter().fit(examples)
    tagged = model.predict([examples[0]["text"], "They met near the harbour."])
    assert list(map(found, tagged)) == [[("the old bridge", "place")], [("the harbour", "place")]]
