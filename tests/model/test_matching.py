from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_psdc import InputError, PSDCConfig
from hf_psdc.model.matching import choice_logits, closeness, find_separators, likeness
from hf_psdc.model.prototypes import pool_ranges
from tests.tiny import SUPPORT, fit, spans

AXES = torch.eye(3)
STARTER_LIKE = {"ridge": 0.3, "rejection_margin": 0.3, "guidance": 0.45, "names_as_examples": True}
pytestmark = pytest.mark.filterwarnings("ignore::hf_psdc.InputWarning")


def test_separators_of_unrelated_mentions_are_those_mentions_shrunk_by_the_penalty():
    assert torch.allclose(find_separators(5 * AXES[:2], torch.tensor([0, 1]), 2, ridge=0.25), 0.8 * AXES[:2])


def test_separators_count_the_other_types_mark_against_a_type():
    mentions = torch.tensor([[0.8, 0.6, 0.0], [0.8, 0.0, 0.6]])
    separators = find_separators(mentions, torch.tensor([0, 1]), 2, ridge=1e-4)
    assert torch.allclose(mentions @ separators.T, torch.eye(2), atol=5e-3)
    assert separators[0, 2] < 0 < separators[0, 1]


def test_likeness_leaves_each_mention_out_and_leans_on_the_other_types():
    # Type 0's two mentions have a cosine of 1, type 1's of 0, and type 2 has nothing to compare.
    vectors, labels = AXES[[0, 0, 1, 2, 0]], torch.tensor([0, 0, 1, 1, 2])
    shared = (2 + 0.55) / 5
    assert likeness(vectors, labels, 3).tolist() == pytest.approx([(2 + 4 * shared) / 6, 4 * shared / 6, shared])


def test_each_type_has_its_own_bar():
    known = AXES[:2], torch.tensor([1.0, 0.5])
    vectors = torch.tensor([[0.6, 0.0, 0.8], [0.0, 0.6, 0.8]])
    assert closeness(vectors, *known, PSDCConfig(rejection_margin=0.2)).tolist() == pytest.approx([-2, 3], abs=1e-5)
    assert closeness(vectors, *known, PSDCConfig(rejection_threshold=5.0)).tolist() == pytest.approx([1, 1], abs=1e-5)
    assert closeness(vectors, *known, PSDCConfig(rejection_threshold=None)).isposinf().all()


def test_the_separators_choose_only_when_ridge_is_set():
    fitted = SimpleNamespace(prototypes=AXES[:2].expand(2, 2, 3), separators=AXES[1:].expand(2, 2, 3))
    assert choice_logits(AXES[1:2], fitted, PSDCConfig()).tolist() == [[0, 10]]
    assert choice_logits(AXES[1:2], fitted, PSDCConfig(ridge=1.0)).tolist() == [[10, 0]]


def test_guidance_turns_a_doubtful_detector_toward_what_looks_like_the_examples(new_model):
    model = fit(new_model(**STARTER_LIKE), SUPPORT[:5], steps=60)
    assert spans(model.predict(SUPPORT[0]["text"])) == SUPPORT[0]["entities"]
    model.fitted.detector.bias[0] += 30
    assert model.predict(SUPPORT[0]["text"]) == []
    model.config.guidance = 20.0
    regained = [(entity["start"], entity["label"]) for entity in model.predict(SUPPORT[0]["text"])]
    assert regained == [(0, "person"), (18, "city")]


def test_the_paper_preset_has_none_of_the_additions(new_model):
    config = new_model(preset="paper").config
    assert not any(getattr(config, name) for name in STARTER_LIKE)


@pytest.mark.parametrize(
    "wrong, cause",
    [
        ({"ridge": 0}, "above 0"),
        ({"ridge": 1, "similarity": "dot"}, "cosine"),
        ({"guidance": 1, "rejection_threshold": None}, "guidance needs"),
    ],
)
def test_settings_that_cannot_work_are_refused(wrong, cause):
    with pytest.raises(InputError, match=cause):
        PSDCConfig(**wrong)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5))))
def test_a_range_of_counting_numbers_pools_to_its_middle(ranges):
    starts, sizes = np.array(ranges, np.int64).reshape(-1, 2).T
    assert pool_ranges(torch.arange(15.0)[:, None], starts, starts + sizes)[:, 0].tolist() == list(
        starts + (sizes - 1) / 2
    )


def test_ridge_switched_on_after_a_fit_without_it_changes_no_type(tagger, saved):
    text = "Ada Lovelace left Turin."
    assert type(tagger).from_pretrained(saved, ridge=0.3).predict(text) == tagger.predict(text)
