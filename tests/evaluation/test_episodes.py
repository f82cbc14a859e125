import pytest

from hf_psdc.evaluation.episodes import EpisodeResult, labels_whole_words, run_episode, summarise
from hf_psdc.evaluation.scoring import Counts
from tests.tiny import DRUGS, SUPPORT, marked, same_weights, weights_of

EPISODE = {"support": SUPPORT[:3], "query": SUPPORT[3:6] + DRUGS, "types": ["person", "city"]}


def test_pooled_and_mean_f1_differ_as_they_should():
    a, b, c = ({"start": n, "end": n + 1, "label": "x"} for n in range(3))
    results = [
        EpisodeResult([[a, b, c]], [[a, b, c]], Counts(3, 3, 3)),
        EpisodeResult([[a]], [[{**a, "label": "y"}]], Counts(0, 1, 1)),
    ]
    expected = {"f1": 0.75, "precision": 0.75, "recall": 0.75, "episode_f1": 0.5, "span_f1": 1, "typing_accuracy": 0.75}
    assert summarise(results) == pytest.approx(expected)


def test_changing_or_removing_the_querys_labels_changes_no_prediction(new_model):
    model = new_model(tuning_steps=20, tuning_learning_rate=1e-2)
    blank = [{**example, "entities": []} for example in EPISODE["query"]]
    wrong = [{**example, "entities": [{"start": 0, "end": 2, "label": "city"}]} for example in EPISODE["query"]]
    first, *others = (
        run_episode(model, {**EPISODE, "query": query}, whole_words=False).predicted
        for query in (EPISODE["query"], blank, wrong)
    )
    assert any(first) and others == [first, first]


def test_an_episode_leaves_the_model_as_it_was_and_other_types_unscored(tagger):
    weights, predicted = weights_of(tagger), tagger.predict(SUPPORT[0]["text"])
    result = run_episode(tagger, EPISODE, steps=2)
    assert same_weights(weights, tagger) and tagger.predict(SUPPORT[0]["text"]) == predicted
    assert result.counts.gold == result.typed.gold == 4


def test_whole_words_are_read_from_the_support_alone():
    assert labels_whole_words([{"support": [marked("[Al](x) saw [Oslo](y)")], "query": [marked("[Al](x).")]}])
    assert not labels_whole_words([{"support": [marked("[Al](x).")], "query": []}])
