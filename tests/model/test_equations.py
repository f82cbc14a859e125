"""The paper's equations, on numbers that can be checked by hand."""

import math

import pytest
import torch

from hf_psdc import InputError, PSDCConfig
from hf_psdc.model.losses import detector_loss, instance_contrast, mean_cross_entropy, prototype_contrast
from hf_psdc.model.masking import to_passages, view_of
from hf_psdc.model.prototypes import blend, build_prototypes, type_logits, with_rejection
from tests.tiny import marked

PLAIN = PSDCConfig(similarity="dot", logit_scale=1.0)


def tensor(*rows):
    return torch.tensor(rows, dtype=torch.float)


@pytest.mark.parametrize(
    "line, view, pooling, text, positions",
    [
        ("[Al](person) saw [New York](city)", "class_specific", "sentence", "al saw [MASK] [MASK]", [0]),
        ("[Al](person) saw [New York](city)", "context", "sentence", "[MASK] saw [MASK] [MASK]", [1]),
        ("[Al](person) saw [New York](city)", "context", "mask", "[MASK] saw [MASK] [MASK]", [0]),
        ("[Al](person) saw [Ada](person)", "class_specific", "sentence", "al saw ada", [0]),
        ("[New York](city)", "context", "sentence", "[MASK] [MASK]", [0, 1]),
    ],
)
def test_the_views_of_the_first_entity(tagger, line, view, pooling, text, positions):
    (passage,) = to_passages([marked(line)], tagger.splitter, 30, "BIO")
    ids, pooled = view_of(passage, passage.mentions[0], view, tagger.splitter.mask_id, pooling)
    assert (tagger.tokenizer.decode(ids), pooled.tolist()) == (text, positions)


def test_a_prototype_is_the_mean_of_its_type():
    prototypes = build_prototypes(tensor([1, 0], [0, 4], [3, 2]), torch.tensor([0, 1, 0]), 2, PLAIN)
    assert prototypes.tolist() == [[2, 1], [0, 4]]


def test_the_most_similar_prototype_wins():
    logits = type_logits(tensor([1, 0]), tensor([1, 0], [0, 1]), PLAIN)
    assert logits.tolist() == [[1, 0]]
    assert mean_cross_entropy(logits, torch.tensor([0])).item() == pytest.approx(0.3133, abs=1e-4)


def test_layer_norm_similarity_is_ten_times_the_inner_product_over_the_width():
    config = PSDCConfig(similarity="layer_norm")
    prototypes = build_prototypes(tensor([5, 1], [0, 2]), torch.tensor([0, 1]), 2, config)
    assert type_logits(tensor([9, 3]), prototypes, config)[0].tolist() == pytest.approx([10, -10], abs=1e-3)


@pytest.mark.parametrize("beta, winner", [(0.34, 0), (0.33, 1)])
def test_the_first_type_wins_the_blend_when_beta_passes_a_third(beta, winner):
    assert blend(tensor([[2, 0]], [[0, 1]]), PSDCConfig(beta=beta)).argmax().item() == winner


def test_both_contrasts():
    anchor, others = tensor([3, 0]), tensor([2, 0], [0, 5])
    assert instance_contrast(anchor, others, torch.tensor([[True, False]]), 0.5) == pytest.approx(0.1269, abs=1e-4)
    assert prototype_contrast(anchor, others, torch.tensor([0]), 0.5) == pytest.approx(0.1269, abs=1e-4)


def test_a_negative_that_is_left_out_does_not_count():
    positive, left_out = torch.tensor([[True, False, False]]), torch.tensor([[False, False, True]])
    loss = instance_contrast(tensor([3, 0]), tensor([2, 0], [0, 5], [2, 0]), positive, 0.5, left_out)
    assert loss == pytest.approx(0.1269, abs=1e-4)


def test_the_detector_adds_each_sentences_worst_piece():
    logits, tags = tensor([1, 1], [1, 3], [1, 1]).log(), torch.tensor([0, 0, 0])
    mean, worst = math.log(2 * 4 * 2) / 3, math.log(4 * 2) / 2
    assert detector_loss(logits, tags, torch.tensor([0, 0, 1]), 2.0) == pytest.approx(mean + 2 * worst)


def test_rejection_wins_only_under_the_threshold():
    assert with_rejection(tensor([2, 1], [1, 3]), 2.5).argmax(1).tolist() == [2, 1]
    assert with_rejection(tensor([-9, -8]), None).argmax(1).tolist() == [1]


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"beta": 2}, "beta"),
        ({"tagging_scheme": "IO"}, "BIOES, BIO"),
        ({"class_specific_view": False, "context_view": False}, "both off"),
        ({"temperature": 0}, "temperature"),
    ],
)
def test_the_config_checks_itself(settings, cause):
    with pytest.raises(InputError, match=cause):
        PSDCConfig(**settings)
