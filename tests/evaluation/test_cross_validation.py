import pytest

from hf_psdc import InputError, cross_validate
from hf_psdc.evaluation.cross_validation import split_folds
from hf_psdc.model.examples import types_of
from tests.tiny import SUPPORT, corpus, marked


def test_every_fold_holds_every_type_and_no_text_is_in_two():
    folds = split_folds(corpus(), 3, seed=0)
    assert sum(map(len, folds)) == 60 and all(len(types_of(fold)) == 4 for fold in folds)
    assert sum(len({example["text"] for example in fold}) for fold in folds) == len({e["text"] for e in corpus()})


def test_a_type_with_one_mention_cannot_be_scored_on_itself(new_model):
    model = new_model()
    examples = [*corpus(), marked("We flew to [Paris](rare)")]
    scores = cross_validate(model, examples, steps=40, learning_rate=1e-2, head_learning_rate=1e-2, progress=False)
    assert scores["gold"] == 61 and scores["correct"] > 15 and scores["by_type"]["rare"]["f1"] == 0
    assert model.config.types == [] and model.fitted is None


def test_one_labelled_text_is_too_few(new_model):
    with pytest.raises(InputError, match="two different texts"):
        cross_validate(new_model(), [SUPPORT[0], SUPPORT[0], marked("It rained.")])
