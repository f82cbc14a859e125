import json
import runpy
import subprocess
import sys

import pytest
from accelerate.commands.config.config_args import load_config_from_file
from safetensors.torch import load_file

from hf_psdc import PSDCForFewShotNER, PSDCTrainer, PSDCTrainingArguments, load_method, read_episodes, write_examples
from hf_psdc.formats.episodes import write_episodes
from hf_psdc.training.sampler import EpisodeSampler
from tests.processes import launch_two
from tests.shared_data import ROOT
from tests.stand_in_hub import stand_in_hub
from tests.tiny import SUPPORT, corpus, same_weights

SCRIPT = ROOT / "trainer_examples" / "run_episodic.py"


@pytest.fixture
def files(tmp_path):
    write_examples(corpus(), tmp_path / "train.conll")
    write_episodes(EpisodeSampler(corpus(), 2, 1, count=5, seed=1), tmp_path / "dev.jsonl")
    return tmp_path / "train.conll", tmp_path / "dev.jsonl"


def test_two_processes_end_with_equal_weights_and_evaluate_as_one_does(encoders, files, tmp_path):
    out = tmp_path / "out"
    options = (
        "--use_cpu --n_way 2 --max_steps 14 --supervised_steps 8 --inner_steps 1 --logging_steps 7 "
        "--learning_rate 1e-2 --head_learning_rate 0.2 --per_device_train_batch_size 2 --gradient_accumulation_steps 2"
    )
    command = [
        ROOT / "tests/training/two_ranks.py",
        SCRIPT,
        *options.split(),
        "--encoder",
        encoders(),
        "--output_dir",
        out,
    ]
    command += ["--train_file", files[0], "--eval_file", files[1], "--settings", '{"tuning_steps": 2}']
    done = launch_two(*command, precision="bf16")
    assert "world size: 2" in done.stderr
    assert json.loads((out / "rank-1.json").read_text()) == "bf16"
    model = PSDCForFewShotNER.from_pretrained(out)
    assert all(same_weights(load_file(out / f"rank-{rank}.safetensors"), model) for rank in (0, 1))

    alone = PSDCTrainer(model, PSDCTrainingArguments(str(tmp_path), use_cpu=True)).evaluate(read_episodes(files[1]))
    together = json.loads((out / "eval_results.json").read_text())
    scores = [name for name in alone if name.endswith(("f1", "precision", "recall", "accuracy"))]
    assert len(scores) == 6 and alone["eval_f1"] > 0
    assert [together[name] for name in scores] == [alone[name] for name in scores]


@pytest.mark.parametrize("config", sorted((ROOT / "trainer_examples/configs").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_shipped_config_trains_from_fixed_episodes(encoders, files, tmp_path, monkeypatch, config):
    options = "--max_steps 2 --supervised_steps 0 --per_device_train_batch_size 1 --use_cpu --eval_episodes 1"
    paths = ["--config", config, "--encoder", encoders(), "--output_dir", tmp_path / "out"]
    paths += ["--train_file", files[1], "--eval_file", files[1]]
    monkeypatch.setattr(sys, "argv", ["run_episodic.py", *options.split(), *map(str, paths)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    trained = load_method(tmp_path / "out").config
    assert trained.provenance["training"]["max_steps"] == 2
    assert trained.shared_encoder == (not config.stem.startswith("paper"))


def test_the_same_command_again_changes_nothing_and_another_is_refused(encoders, files, tmp_path, monkeypatch):
    def train(*options):
        paths = ["--encoder", encoders(), "--output_dir", tmp_path / "out", "--train_file", files[1]]
        fixed = "--max_steps 2 --per_device_train_batch_size 1 --use_cpu --lr_scheduler_type constant"
        monkeypatch.setattr(sys, "argv", ["run_episodic.py", *fixed.split(), *map(str, paths), *options])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return load_method(tmp_path / "out")

    assert same_weights(train(), train())
    with pytest.raises(SystemExit, match="a run with other settings"):
        train("--learning_rate", "0.01")


@pytest.mark.parametrize("name, processes", [("one_gpu", 1), ("multi_gpu", 4), ("multi_node", 16)])
def test_accelerate_reads_the_launch_configs(name, processes):
    assert load_config_from_file(str(ROOT / f"trainer_examples/launch/{name}.yaml")).num_processes == processes


def test_a_pushed_model_and_a_pushed_trainer_load_by_id_without_the_package(tagger, saved, tmp_path):
    push = f"""
from hf_psdc import PSDCForFewShotNER, PSDCTrainer, PSDCTrainingArguments
model, support = PSDCForFewShotNER.from_pretrained({str(saved)!r}), {SUPPORT!r}
model.push_to_hub("me/tagger")
args = PSDCTrainingArguments("out", max_steps=2, save_steps=1, push_to_hub=True, hub_model_id="me/trained")
args.hub_token = "hf_secret"
trainer = PSDCTrainer(model, args, train_dataset=[dict(support=support, query=support)])
trainer.train()
trainer.push_to_hub(license="mit", dataset_tags="me/data")
"""
    with stand_in_hub(tmp_path) as hub:
        done = subprocess.run([sys.executable, "-c", push], env=hub.env, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        cards = [hub.repos["models", name]["README.md"].decode() for name in ("me/tagger", "me/trained")]
        snippets = [card.split("```python\n")[1].split("```")[0] for card in cards]
        printed = hub.run_without_package(f"{snippets[1]}{snippets[0]}print(model.predict({SUPPORT[0]['text']!r}))")
    assert printed.splitlines()[-1] == str(tagger.predict(SUPPORT[0]["text"]))
    assert not any(
        b"hf_secret" in content or name.endswith(".bin") for name, content in hub.repos["models", "me/trained"].items()
    )
    assert "license: mit" in cards[1] and "- me/data" in cards[1]
