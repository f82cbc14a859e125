import pytest
import torch

from hf_psdc import PSDCForFewShotNER
from tests.tiny import DRUGS, SUPPORT, fit, spans

pytestmark = pytest.mark.filterwarnings("ignore::hf_psdc.InputWarning")


@pytest.mark.parametrize("preset", [None, "paper"])
def test_an_untuned_model_refreshes_to_what_an_untuned_fit_gives(new_model, preset):
    refreshed = new_model(preset=preset).refresh(SUPPORT[:2]).refresh(SUPPORT)
    fitted = fit(new_model(preset=preset), SUPPORT, steps=0)
    assert refreshed.config.fit_state == fitted.config.fit_state
    assert torch.allclose(refreshed.fitted.prototypes, fitted.fitted.prototypes, atol=1e-4)
    assert torch.allclose(refreshed.fitted.likeness, fitted.fitted.likeness, atol=1e-4)


def test_only_new_examples_are_encoded(new_model):
    model, rows = new_model().refresh(SUPPORT), []
    model.merged_encoders()[0].register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
    model.refresh(SUPPORT)
    assert rows == []
    model.refresh([*SUPPORT, DRUGS[0]])
    assert sum(rows) == 2  # As it stands, which is its class-specific view too, and with its one entity masked.


def test_a_refresh_keeps_the_tuning_takes_a_new_type_and_can_be_saved(new_model, tmp_path):
    model = fit(new_model(), SUPPORT, steps=60)
    tuned, likeness = model.fitted.adapters, model.fitted.likeness.tolist()
    model.refresh(SUPPORT + DRUGS)
    assert model.config.types == ["city", "drug", "person"] and model.fitted.adapters is tuned
    assert model.fitted.likeness.tolist() == pytest.approx([likeness[0], sum(likeness) / 2, likeness[1]])
    assert spans(model.predict(SUPPORT[0]["text"])) == SUPPORT[0]["entities"]
    model.save_pretrained(tmp_path)
    assert PSDCForFewShotNER.from_pretrained(tmp_path).predict(DRUGS[0]["text"]) == model.predict(DRUGS[0]["text"])
