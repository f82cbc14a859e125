import evaluate
import pytest

import hf_psdc
from hf_psdc import InputError, score_entities

ADA, TURIN = {"start": 0, "end": 3, "label": "person"}, {"start": 9, "end": 14, "label": "city"}


@pytest.fixture
def metric(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", tmp_path / "modules")
    return evaluate.load(hf_psdc.METRIC_PATH, cache_dir=str(tmp_path), keep_in_memory=True)


def test_a_models_predictions_score_as_in_the_projects_scorer(metric):
    gold, predicted = [[], [ADA, TURIN]], [[], [{**ADA, "text": "Ada", "score": 0.9}]]
    scores = metric.compute(predictions=predicted, references=gold)
    assert scores == score_entities(gold, predicted)
    assert scores["f1"] == pytest.approx(2 / 3)


def test_tags_keep_touching_entities_apart(metric):
    scores = metric.compute(predictions=[["B-city", "I-city", "B-x"]], references=[["B-city", "B-city", "B-x"]])
    assert (scores["correct"], scores["predicted"], scores["gold"]) == (1, 2, 3)


def test_texts_can_be_added_one_at_a_time_and_in_batches(metric):
    metric.add(prediction=[], reference=[ADA])
    metric.add_batch(predictions=[[ADA], [TURIN]], references=[[ADA], []])
    assert metric.compute()["f1"] == 0.5


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([["O"]], [["O", "O"]], "text 1: .*as many tags"),
        ([[], [ADA]], [[], ["B-person"]], "text 2: give entities on both sides"),
        ([[0, 1]], [[0, 1]], "expected a list of tag names"),
        (["O"], ["O"], "expected a list of tag names"),
        ([[]], [[], []], "2 texts, but 1 predictions"),
    ],
)
def test_mismatched_input_is_refused(metric, predictions, references, message):
    with pytest.raises(InputError, match=message):
        metric.compute(predictions=predictions, references=references)
