"""What sets each of PSDC's rivals apart, in numbers that can be worked out on paper."""

import math

import pytest
import torch
from torch import tensor
from torch.testing import assert_close

from hf_psdc import InputError
from hf_psdc.methods import container, esd
from hf_psdc.methods.l_tapnet_cdt import projected_targets
from hf_psdc.methods.words import Span
from hf_psdc.model.tuning import tune
from tests.tiny import SUPPORT, found, marked, same_weights, weights_of

LINE = {"a": [0, 0], "b": [4, 0], "c": [3, 0], "q": [4, 1]}


def logits(model, support, query):
    return model(support=[marked(support)], query=[marked(query)]).logits.tolist()


def test_protobert_measures_to_the_mean_of_each_tag_and_o_is_one_of_them(placed):
    assert logits(placed("protobert", LINE), "a b [c](x)", "q") == [[-5, -2]]  # O lies at (2, 0).


def test_nnshot_measures_to_the_nearest_word_of_each_tag(placed):
    assert logits(placed("nnshot", LINE), "a b [c](x)", "q") == [[-1, -2]]


def test_few_nerds_methods_sum_the_last_layers_at_a_words_first_piece(new):
    model = new("protobert", layers=2)
    states = model.encoder(**model.tokenizer("zq Oslo", return_tensors="pt"), output_hidden_states=True).hidden_states
    words = model.embed(model.labelled([marked("zq Oslo")], []).sentences)
    assert_close(words, (states[1] + states[2])[0, [1, 3]])


def test_simbert_goes_by_angle_and_keeps_touching_entities_apart(placed):
    vectors = {"o": [1, 1], "b": [100, 0], "i": [0, 9], "q": [1, 0], "r": [0, 1]}
    model = placed("simbert", vectors)
    assert logits(model, "o [b i](x)", "q") == [pytest.approx([math.sqrt(0.5), 1, 0])]
    assert found(model.learn([marked("o [b i](x)")]).predict("q q r o r")) == [("q", "x"), ("q r", "x"), ("r", "x")]


@pytest.mark.parametrize("divide, expected", [(False, [0.28, 0.12]), (True, [0.14, 0.12])])
def test_the_matching_network_sums_over_a_tags_words(placed, divide, expected):
    model = placed("matching-network", LINE, divide_by_count=divide, initial_scale=0.01)
    assert logits(model, "b c [c](x)", "q")[0][:2] == pytest.approx(expected)  # 0.01 x (16 + 12), and 0.01 x 12.


def test_structshot_counts_moves_without_types_and_shares_them_out(new):
    model = new("structshot", tau=1.0)
    model.count_transitions(model.labelled([marked("a [b c](x) [d](y) e e")], ["x", "y"]))
    # With one added to each: the start has O 2, I 1; O has O 2, I 2; I has O 2, itself 2, another 2.
    start, between, _ = (part.exp() for part in model.decoding_moves(3))
    assert_close(start, tensor([6, 1, 1, 1]) / 9)
    assert_close(between[:2], torch.stack([tensor([3, 1, 1, 1]) / 6, tensor([2, 2, 1, 1]) / 6]))
    model.config.tau = 0.5
    assert_close(model.decoding_moves(1).start.exp(), tensor([2**0.5, 1]) / (1 + 2**0.5))


def test_structshot_mends_an_entity_that_nnshot_breaks(placed):
    vectors = {"o": [0, 0], "a": [3, 0], "b": [3, 3], "q": [3, 1.6]}
    support, structshot = [marked("o [a](x) o [b](y)")], placed("structshot", vectors, tau=1.0)
    structshot.count_transitions(structshot.labelled([marked("[a a a a a a](x)")], ["x"]))
    assert len(placed("nnshot", vectors).learn(support).predict("a q a")) == 3
    assert found(structshot.learn(support).predict("a q a")) == [("a q a", "x")]


def test_containers_distance_is_the_mean_of_two_kl_divergences():
    # N(0, 1) and N(2, 4): (1/4 + 1 - 1 + ln 4) / 2 one way, (4 + 4 - 1 - ln 4) / 2 the other.
    assert_close(container.divergences(tensor([[0.0], [2]]), tensor([[1.0], [4]])), tensor([[0, 1.8125], [1.8125, 0]]))


def test_containers_loss_skips_words_that_are_alone_in_their_tag():
    distances = tensor([[0, 0, math.log(3)], [0, 0, 0], [math.log(3), 0, 0]])
    expected = (math.log2(4 / 3) + math.log2(2)) / 2
    assert container.contrastive_loss(distances, tensor([1, 1, 0])).item() == pytest.approx(expected)


def test_containers_tuning_stops_when_the_loss_rises(new):
    model, weight = new("container"), torch.nn.Parameter(torch.ones(1))
    model.forward = lambda episodes: type("Output", (), {"loss": weight.sum() + episodes[0]})
    tune(model, [([weight], 0.1)], [0, 0, 5, 0], stop_on_rise=True)
    assert weight.item() == pytest.approx(0.8)  # Adam moves by the rate at each of two steps.


def test_esd_sorts_other_spans_by_how_they_lie_to_an_entity():
    spans = esd.all_spans(3, 2)
    classes = dict(zip(map(tuple, spans.tolist()), esd.span_classes(spans, [Span(0, 2, 1)]).tolist(), strict=True))
    assert classes == {(0, 1): esd.WITHIN, (1, 2): esd.WITHIN, (0, 2): 4, (1, 3): esd.CROSSING, (2, 3): esd.APART}


def test_esds_prototype_leans_toward_the_query():
    queries, members = tensor([[9.0, 0], [0, 0]]), tensor([[9.0, 0], [-9, 0]])
    expected = tensor([[9 * math.tanh(1), 0], [0, 0]])  # The weights are softmax(1, -1), then even.
    assert_close(esd.attended(queries, members), expected)
    assert_close(esd.attended(queries, members.expand(2, 2, 2)), expected)


def test_esd_keeps_the_best_of_overlapping_spans():
    spans = [Span(0, 2, 0, 0.6), Span(1, 3, 1, 0.9), Span(0, 1, 0, 0.2), Span(2, 4, 0, 0.8)]
    assert esd.without_overlaps(spans) == [spans[2], spans[1]]


def test_esd_never_offers_a_long_gold_span_of_the_query_as_a_candidate(new):
    model, support = new("esd", max_span_words=2), "[Ada left Oslo](x) it rained"
    scores = logits(model, support, "[Al saw Turin](x)")
    assert scores == logits(model, support, "Al saw Turin") and len(scores) == 5 and min(map(min, scores)) > -1e3


def test_tapnet_scores_where_references_and_prototypes_line_up():
    references, prototypes = tensor([[1.0, 0, 0], [-1, 0, 0]]), tensor([[0.0, 1, 0], [0, 0, 1]])
    # The errors are (1, -1, 0) and (-1, 0, -1), whose null space is the line along (1, 1, -1).
    line = tensor([1.0, 1, -1]) / 3
    assert_close(projected_targets(prototypes, references, 0.7), torch.stack([line, -line]), atol=1e-4, rtol=0)


def test_tapnet_reads_the_types_names_and_a_query_beside_each_support_sentence(new):
    model, rows = new("l-tapnet-cdt"), []
    assert logits(model, "[Ada](city) left", "Al") != logits(model, "[Ada](cat) left", "Al")
    model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: rows.extend(ids[0].tolist()))
    model(support=[marked("[Ada](cat)"), marked("[Oslo](cat)")], query=[marked("Al")])
    assert {"[CLS] al [SEP] ada [SEP]", "[CLS] al [SEP] oslo [SEP]"} <= set(model.tokenizer.batch_decode(rows))


def test_transferbert_gets_a_new_head_for_each_support_and_learns_only_by_tuning(new):
    model, support = new("transferbert", tuning_steps=25, tuning_learning_rate=1e-3), [SUPPORT[0], SUPPORT[4]]
    weights = weights_of(model)
    with model.adapted(support):
        assert model.head.out_features == 5  # O, and B and I of two types.
        assert found(model.predict("Al saw New York")) == [("Al", "person"), ("New York", "city")]
    with model.adapted(support, steps=0):
        assert found(model.predict("Al saw New York")) != [("Al", "person"), ("New York", "city")]
    assert model.head is None and same_weights(weights, model)


def test_maml_protonets_prototypes_come_from_the_unmasked_sentence(new):
    model, support = new("maml-protonet"), [marked("[Al](x) saw [Oslo](y)")]
    hidden = model.encoder(**model.tokenizer("Al saw Oslo", return_tensors="pt"))[0][0, [1, 3]]
    cosine = torch.corrcoef(hidden)[0, 1].item()
    output = model(support=support, query=support)
    assert_close(output.logits, 10 * tensor([[1, cosine], [cosine, 1]]), atol=1e-3, rtol=0)
    with pytest.raises(InputError, match="masked prototypes"):
        model.fit(support)
    assert set(output.parts) == {"detector", "class_specific"}
    prototypes = model.learn(support, steps=0).fitted.prototypes[0]
    assert (prototypes[0] @ prototypes[1]).item() == pytest.approx(cosine, abs=1e-4)
