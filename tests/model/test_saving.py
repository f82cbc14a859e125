import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import transformers
from safetensors.torch import load_file, save_file

from hf_psdc import InputError, InputWarning, PSDCForFewShotNER, load_method
from hf_psdc.model import saving
from tests.tiny import DRUGS, SUPPORT, fit, found, save_encoder

TEXT = SUPPORT[0]["text"]
WITHOUT_PACKAGE = """
import json, sys
sys.modules["hf_psdc"] = None
from transformers import AutoModel, AutoTokenizer, pipeline
text, drugs = json.loads(sys.argv[1])
model = AutoModel.from_pretrained("moved", trust_remote_code=True)
results = [model.predict(text), pipeline("few-shot-ner", model="moved", trust_remote_code=True)([text, ""])]
results.append(AutoTokenizer.from_pretrained("moved", trust_remote_code=True).tokenize("Ada left"))
model.fit(drugs, steps=40, learning_rate=1e-2, head_learning_rate=1e-2).save_pretrained("moved")
results.append(AutoModel.from_pretrained("moved", trust_remote_code=True).predict(drugs[0]["text"]))
sys.path.append("moved")
from handler import EndpointHandler
results.append(EndpointHandler("moved")({"inputs": [drugs[0]["text"]], "parameters": {"threshold": 0.01}}))
print(json.dumps(results))
"""


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "copy")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_moved_model_tags_and_fits_offline_without_the_package_or_its_encoder(tmp_path):
    model = fit(PSDCForFewShotNER.from_encoder(save_encoder("bert", tmp_path / "encoder")), SUPPORT[:5], steps=60)
    model.save_pretrained(tmp_path / "first")
    shutil.rmtree(tmp_path / "encoder")
    (tmp_path / "first").rename(tmp_path / "moved")
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    command = [sys.executable, "-c", WITHOUT_PACKAGE, json.dumps([TEXT, DRUGS])]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    predicted, piped, tokens, refitted, (handled,) = json.loads(done.stdout)
    assert predicted == model.predict(TEXT) and len(predicted) == 2
    assert piped == [[{**e, "entity_group": e["label"], "word": e["text"]} for e in predicted], []]
    assert tokens == ["ada", "left"]
    assert found(refitted) == found(handled) == [("aspirin", "drug")]


def test_the_auto_class_and_the_pipeline_use_the_installed_package(tagger, saved):
    model = transformers.AutoModel.from_pretrained(saved)
    assert type(model) is PSDCForFewShotNER
    pipe = transformers.pipeline("few-shot-ner", model=model, device="cpu")
    assert [entity["word"] for entity in pipe(TEXT)] == ["Ada Lovelace", "Turin"]
    assert list(pipe(iter([TEXT]), threshold=1.0)) == [[]]


def test_the_folder_holds_safetensors_and_text_with_a_version_and_no_local_path(saved, encoders):
    files = contents(saved)
    del files["model.safetensors"]
    assert not any(str(encoders().parent) in content.decode("utf-8") for content in files.values())
    assert json.loads(files["config.json"])["format_version"] == 1


def test_saving_again_keeps_other_files_and_an_edited_readme(folder, new_model):
    (folder / "notes.txt").write_text("mine")
    (folder / "README.md").write_text("my words")
    model = fit(new_model(), DRUGS)
    for _ in range(2):
        with pytest.warns(InputWarning, match="MODEL_CARD.md"):
            model.save_pretrained(folder)
    assert [(folder / name).read_text() for name in ("notes.txt", "README.md")] == ["mine", "my words"]
    assert PSDCForFewShotNER.from_pretrained(folder).config.types == ["drug"]


@pytest.mark.parametrize("name", ["config.json", "pipeline.py"])
def test_a_file_of_the_users_is_never_replaced(tagger, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"holds {name}"):
        tagger.save_pretrained(tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


def test_a_full_disk_leaves_the_earlier_model(folder, new_model, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(OSError, match="No space"):
        new_model().save_pretrained(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("earlier", [True, False])
def test_a_kill_between_any_two_moves_leaves_what_was_there(tmp_path, monkeypatch, earlier):
    def save(folder, version, *extra):
        with saving.replacing_model(folder) as incoming:
            for name in ("config.json", "model.safetensors", "README.md", *extra):
                (incoming / name).write_text(version)

    folder, snapshots, replace = tmp_path / "model", [], Path.replace
    folder.mkdir()
    if earlier:
        save(folder, "old", "old-only.txt")
    before = contents(folder)

    def photographed(source, target):
        snapshots.append(shutil.copytree(folder, tmp_path / str(len(snapshots))))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", photographed)
        save(folder, "new", "new-only.txt")
    assert len(snapshots) >= 5 and not (folder / "old-only.txt").exists()
    for snapshot in snapshots:
        saving.undo_interrupted_save(snapshot)
        shutil.rmtree(snapshot / ".psdc-incoming")
        (snapshot / ".psdc-lock").unlink(missing_ok=True)
        assert contents(snapshot) == before


def edit_config(**changes):
    def edit(folder):
        path = folder / "config.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))

    return edit


def drop_prototypes(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({k: v.clone() for k, v in weights.items() if k != "fitted.prototypes"}, folder / "model.safetensors")


@pytest.mark.parametrize(
    "damage, cause",
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "model.safetensors").unlink(), "damaged or incomplete"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "damaged or incomplete"),
        (lambda folder: os.truncate(folder / "config.json", 50), "damaged or incomplete"),
        (lambda folder: os.truncate(folder / "model.safetensors", 5000), "damaged or incomplete"),
        (lambda folder: os.truncate(folder / "tokenizer.json", 500), "damaged or incomplete"),
        (drop_prototypes, "lack fitted.prototypes"),
        (edit_config(types=["only"]), "do not suit config.json"),
        (edit_config(format_version=2), "format version 2.*Upgrade"),
        (edit_config(model_type="bert"), "only with its own method"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(folder, damage, cause):
    damage(folder)
    with pytest.raises(InputError, match=f"copy.*{cause}"):
        PSDCForFewShotNER.from_pretrained(folder)


def test_an_encoder_without_its_tokenizer_is_refused(encoders, tmp_path):
    shutil.copytree(encoders(), tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(InputError, match="no tokenizer files"):
        PSDCForFewShotNER.from_encoder(tmp_path / "bare")


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"beta": 7}, "0..1"),
        ({"betta": 0.7}, "no setting betta"),
        ({"context_view": "false"}, "type bool"),
        ({"shared_encoder": False}, "cannot change"),
    ],
)
def test_settings_given_to_a_checkpoint_are_checked(saved, settings, cause):
    with pytest.raises(InputError, match=cause):
        load_method(saved, **settings)


def test_an_encoder_that_cannot_be_fetched_is_explained(tmp_path):
    with pytest.raises(InputError, match="some/encoder.*network connection"):
        PSDCForFewShotNER.from_encoder("some/encoder", local_files_only=True, cache_dir=tmp_path)
