import random

import pytest
from seqeval.metrics import classification_report

from hf_psdc import InputError, score_entities
from hf_psdc.evaluation.scoring import Counts, count_entities, count_spans
from hf_psdc.formats.tags import example_from_words


def entities(*spans):
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


GOLD = [entities((0, 3, "person"), (9, 14, "city")), entities((0, 4, "city")), []]
# One is right, one has the wrong type, one ends early, and one is made up.
PREDICTED = [entities((0, 3, "person"), (9, 14, "person")), entities((0, 3, "city")), entities((0, 3, "person"))]


def test_span_and_type_must_both_match():
    scores = score_entities(GOLD, PREDICTED)
    assert (scores["precision"], scores["recall"], scores["f1"]) == pytest.approx((1 / 4, 1 / 3, 2 / 7))
    assert scores["by_type"] == {
        "city": {"precision": 0, "recall": 0, "f1": 0, "correct": 0, "predicted": 1, "gold": 2},
        "person": {"precision": 1 / 3, "recall": 1, "f1": 0.5, "correct": 1, "predicted": 3, "gold": 1},
    }


def test_span_counts_ignore_types():
    assert count_spans(GOLD, PREDICTED) == Counts(correct=2, predicted=4, gold=3)


def test_counts_of_parts_add_up_to_the_counts_of_the_whole():
    assert count_entities(GOLD[:1], PREDICTED[:1]) + count_entities(GOLD[1:], PREDICTED[1:]) == Counts(1, 4, 3)


def test_a_repeated_prediction_counts_once():
    assert count_entities(GOLD[1:2], [GOLD[1] * 2]) == Counts(1, 1, 1)


@pytest.mark.parametrize(("gold", "predicted"), [(GOLD, [[], [], []]), ([[], [], []], PREDICTED), ([], [])])
def test_an_empty_side_scores_zero(gold, predicted):
    scores = score_entities(gold, predicted)
    assert (scores["precision"], scores["recall"], scores["f1"]) == (0, 0, 0)


def test_sides_of_different_lengths_are_refused():
    with pytest.raises(InputError, match="3 texts, but predictions for 2"):
        score_entities(GOLD, PREDICTED[:2])


@pytest.mark.parametrize("seed", range(20))
def test_scores_agree_with_seqeval_on_random_tags(seed):
    rng, tags = random.Random(seed), ["O", "O", "B-x", "I-x", "B-y", "I-y", "B-z"]
    gold = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(15)]
    predicted = [[rng.choice(tags) if rng.random() < 0.3 else tag for tag in sentence] for sentence in gold]
    scores = score_entities(
        *([example_from_words(["w"] * len(row), row)["entities"] for row in side] for side in (gold, predicted))
    )
    report = classification_report(gold, predicted, output_dict=True, zero_division=0)
    for name, ours in {"micro avg": scores, **scores["by_type"]}.items():
        theirs = [report[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [ours[key] for key in ("precision", "recall", "f1", "gold")] == pytest.approx(theirs)
