import runpy
import shutil

import pytest
import torch

from hf_psdc import InputError, PSDCForFewShotNER, PSDCTrainer, PSDCTrainingArguments, read_examples
from hf_psdc.model import starter
from tests.shared_data import ROOT
from tests.tiny import corpus, found, save_encoder

pack = runpy.run_path(str(ROOT / "trainer_examples/starters/pack.py"))["pack"]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_packed_starter_gives_back_the_trained_model_on_its_own_encoder_alone(encoders, tmp_path, monkeypatch, rank):
    model = PSDCForFewShotNER.from_encoder(encoders(), beta=0.7)
    options = {"max_steps": 3, "per_device_train_batch_size": 1, "n_way": 2, "learning_rate": 1e-2, "use_cpu": True}
    trainer = PSDCTrainer(
        model, PSDCTrainingArguments(str(tmp_path / "run"), lora_rank=rank, **options), None, corpus()
    )
    trainer.train()
    trainer.save_model()
    pack(tmp_path / "run", tmp_path / "shelf" / "tiny", rank, encoder=str(encoders()))
    monkeypatch.setattr(starter, "_shelf", lambda: tmp_path / "shelf")

    for encoder in (None, shutil.copytree(encoders(), tmp_path / "copy")):
        loaded = PSDCForFewShotNER.from_starter("tiny", encoder=encoder)
        torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=1e-3, rtol=0)
        assert loaded.config.beta == 0.7
    with pytest.raises(InputError, match="are not those"):
        PSDCForFewShotNER.from_starter("tiny", encoder=save_encoder("bert", tmp_path / "other", seed=1))


def test_an_unknown_starter_lists_the_known_ones():
    with pytest.raises(InputError, match="choose from base, multilingual, small"):
        PSDCForFewShotNER.from_starter("huge")


def test_the_starters_add_under_40_mb():
    assert 0 < sum(path.stat().st_size for path in ROOT.glob("hf_psdc/starters/*/*.safetensors")) < 40e6


@pytest.mark.real_weights
def test_the_small_starter_tags_new_names_without_tuning():
    examples = read_examples(ROOT / "examples/restaurants.txt")
    model = PSDCForFewShotNER.from_starter("small").fit(examples, steps=0)
    assert {("Bologna", "city"), ("12 euros", "price")} <= set(found(model.predict("In Bologna it costs 12 euros.")))
