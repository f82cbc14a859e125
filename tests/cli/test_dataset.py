import subprocess
import sys

from typer.testing import CliRunner

from hf_psdc.cli.main import app
from tests.datasets_scripts.releases import FEW_NERD, lay_out
from tests.stand_in_hub import NO_DATASET_VIEWER, stand_in_hub


def test_what_is_built_goes_to_standard_output_and_what_is_missing_to_standard_error(tmp_path):
    source = lay_out(tmp_path / "raw", FEW_NERD)
    result = CliRunner().invoke(app, ["dataset", "few-nerd", str(source), "--out", str(tmp_path / "out")])
    assert (result.exit_code, result.stdout) == (0, "inter: train 2, validation 1\ninter_5way_1shot: test 1\n")
    assert "missing for inter: inter/test.txt\n" in result.stderr
    assert "missing for supervised: supervised/train.txt" in result.stderr


_LOAD_BY_ID = """
import datasets
rows = datasets.load_dataset("me/nerd", "inter", split="train")
print(rows.features["fine_ner_tags"].feature.int2str(rows[1]["fine_ner_tags"]))
print(datasets.load_dataset("me/nerd", "inter_5way_1shot")["test"][0]["query"]["word"])
"""
_LOAD_AS_CORPUS = """
from hf_psdc import InputError
from hf_psdc.training.corpora import load_corpus
print(load_corpus("me/nerd", config="inter", split="dev")[0]["text"])
for name, config in ("me/nerd", "intra"), ("me/typo", None):
    try:
        load_corpus(name, config=config)
    except InputError as error:
        print(error)
"""


def test_a_pushed_dataset_loads_by_id_with_and_without_the_package(tmp_path):
    source, out = lay_out(tmp_path / "raw", FEW_NERD), lay_out(tmp_path / "out", {"diary.txt": "not for the Hub"})
    with stand_in_hub(tmp_path) as hub:
        push = ["-m", "hf_psdc", "dataset", "few-nerd", source, "--out", out, "--push", "me/nerd", "--private"]
        printed = subprocess.check_output([sys.executable, *push], env=hub.env, text=True)
        assert printed.endswith(f"{hub.url}/datasets/me/nerd\n")
        assert hub.private == {("datasets", "me/nerd")}
        assert set(hub.repos["datasets", "me/nerd"]) == {
            "README.md",
            "inter/train.parquet",
            "inter/validation.parquet",
            "inter_5way_1shot/test.parquet",
        }
        assert hub.run_without_package(_LOAD_BY_ID) == "['location-GPE', 'O']\n[['oslo', 'slept']]\n"
        code = NO_DATASET_VIEWER + _LOAD_AS_CORPUS
        lines = subprocess.check_output([sys.executable, "-c", code], env=hub.env, text=True).splitlines()
    assert lines[:2] == ["Dune opened", "me/nerd has no config 'intra'; choose from inter, inter_5way_1shot"]
    assert lines[2].startswith("me/typo is no file or folder, and did not load from the Hub")
