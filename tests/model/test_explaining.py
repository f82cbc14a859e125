import json
import pickle

import pytest

from hf_psdc import InputError, PSDCForFewShotNER
from tests.tiny import DRUGS, SUPPORT, fit

TEXT = SUPPORT[0]["text"]
pytestmark = pytest.mark.filterwarnings("ignore::hf_psdc.InputWarning")


def test_an_explanation_is_the_prediction_with_its_evidence(new_model):
    model = fit(new_model(), SUPPORT, steps=60)
    predicted, explained = model.predict(TEXT), model.explain(TEXT, nearest=2)
    assert len(predicted) == 2 and json.loads(json.dumps(explained)) == explained
    for entity, why in zip(predicted, explained, strict=True):
        other = why["runner_up"]
        assert entity.items() <= why.items() and {why["label"], other["label"]} == {"person", "city"}
        assert why["probability"] + other["probability"] == pytest.approx(1, abs=1e-3)
        assert list(why["views"]) == ["class_specific", "context"]
        assert 1 >= why["views"]["class_specific"] > other["views"]["class_specific"]
        itself, _ = why["nearest"]
        assert (itself["text"], itself["example"], itself["similarity"]) == (entity["text"], TEXT, 1)
    assert model.explain("") == []


def test_one_type_has_no_runner_up_and_a_new_fit_brings_new_neighbours(new_model):
    model = fit(new_model(), SUPPORT)
    model.explain(TEXT)
    why = fit(model, DRUGS, steps=60).explain(DRUGS[0]["text"])[0]
    assert why["runner_up"] is None and {mention["label"] for mention in why["nearest"]} == {"drug"}


@pytest.mark.parametrize("asked", [False, True])
def test_examples_are_stored_only_on_request(new_model, tmp_path, asked):
    model = fit(new_model(), [{**example, "note": "private"} for example in SUPPORT], steps=60, keep_examples=asked)
    model.save_pretrained(tmp_path)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("[cR]*.[jm]*"))
    assert (TEXT.encode() in stored) == (TEXT.encode() in pickle.dumps(model)) == asked and b"private" not in stored
    assert "Turin" not in (tmp_path / "README.md").read_text(encoding="utf-8")
    loaded = PSDCForFewShotNER.from_pretrained(tmp_path).explain(TEXT)
    assert loaded == [why if asked else {**why, "nearest": []} for why in model.explain(TEXT)]


def test_explain_refuses_a_list_and_an_unfitted_model(new_model):
    with pytest.raises(InputError, match="one text"):
        new_model().explain([TEXT])
    with pytest.raises(InputError, match="fit it"):
        new_model().explain(TEXT)
