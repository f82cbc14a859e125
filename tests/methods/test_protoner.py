import json
import math

import pytest
import torch

from hf_psdc import InputError, load_method, write_examples
from hf_psdc.methods.protoner import ProtoNERConfig
from hf_psdc.methods.recurrent import read_padded
from hf_psdc.model.examples import types_of
from hf_psdc.training.target_task import TargetEpisodes, TargetTask
from tests.methods.conftest import SMALL
from tests.tiny import corpus, found, marked, same_weights

PLANE = {"a": [0, 0], "b": [2, 0], "near": [1, 1], "edge": [3, 0], "o": [1, 0], "far": [9, 9]}


@pytest.fixture
def on_a_plane(placed):
    def on_a_plane(**settings):
        model = placed("protoner", PLANE, **settings)
        model.projection = torch.nn.Identity()
        return model

    return on_a_plane


def fifths(size):
    """A corpus in which one sentence in five holds each of `x` and `y`, never together."""
    return [marked(f"{n} " + ["[a](x)", "[b](y)", "c", "d", "e"][n % 5]) for n in range(size)]


def holding(examples):
    return sum(bool(example["entities"]) for example in examples)


@pytest.mark.parametrize("outside", ["o", "far"])
def test_o_has_one_logit_wherever_its_words_lie(on_a_plane, outside):
    output = on_a_plane(crf=False)(support=[marked(f"[a](x) {outside} [b](x)")], query=[marked("near edge")])
    expected = torch.tensor([[0.0474, 0.9526, 0], [0.5, 0.5, 0]])  # B lies at (1, 0), 1 and 4 away; there is no I.
    torch.testing.assert_close(output.logits.softmax(1), expected, atol=1e-4, rtol=0)


def test_a_word_whose_tag_the_support_lacks_is_left_out_of_the_loss(on_a_plane):
    output = on_a_plane(crf=False)(support=[marked("[a](x) o [b](x)")], query=[marked("[edge far](x)")])
    assert output.loss.item() == pytest.approx(math.log(2))


def test_to_tags_merge_touching_entities_and_bio_tags_do_not(on_a_plane):
    support = [marked("[a far](x)")]
    assert found(on_a_plane().learn(support).predict("a far a")) == [("a far", "x"), ("a", "x")]
    support = [marked("[a o](x)")]
    assert found(on_a_plane(tagging_scheme="TO").learn(support).predict("a o a far")) == [("a o a", "x")]


def test_several_types_are_tagged_at_once(on_a_plane):
    model = on_a_plane().learn([marked("[a](x) o [far](y)")])
    assert found(model.predict("far edge a")) == [("far", "y"), ("a", "x")]


def test_spelling_tells_apart_what_the_encoder_cannot_and_batches_change_nothing(new):
    model = new("protoner")
    lower, upper, longer = (model.labelled([marked(text)], []).sentences for text in ("ada left", "ADA left", "a b c"))
    assert not torch.allclose(model.embed(lower), model.embed(upper))
    torch.testing.assert_close(model.embed(lower + longer)[:2], model.embed(lower))


def test_the_in_domain_set_keeps_the_types_frequency():
    task = TargetTask(fifths(50), fifths(500), "x")
    assert (holding(task.in_domain), len(task.in_domain), len(task.held_out)) == (20, 100, 400)
    assert (types_of(task.source), types_of(task.in_domain + task.held_out)) == (["y"], ["x"])
    assert not {e["text"] for e in task.in_domain} & {e["text"] for e in task.held_out}
    with pytest.raises(InputError, match="'z' is in 0 of the held-out sentences.*x, y"):
        TargetTask([], fifths(500), "z")


@pytest.mark.parametrize("probability", [0, 0.3, 1])
def test_a_step_is_on_the_target_with_probability_p_and_queries_keep_the_frequency(probability):
    episodes = TargetEpisodes(TargetTask(fifths(500), fifths(500), "x"), probability, 200)[:]
    on_target, on_source = ([e for e in episodes if e["types"] == [name]] for name in "xy")
    assert len(on_target) / 200 == pytest.approx(probability, abs=0.07 if 0 < probability < 1 else 0)
    assert all((len(e["support"]), holding(e["query"]), len(e["query"])) == (10, 10, 50) for e in on_target)
    assert all((holding(e["support"]), len(e["query"])) == (40, 60) for e in on_source)
    assert sum(holding(e["query"]) for e in on_source) == pytest.approx(12 * len(on_source), rel=0.1)
    assert not any({s["text"] for s in e["support"]} & {q["text"] for q in e["query"]} for e in episodes)


@pytest.mark.parametrize(
    "variant, warm_steps, has_head, has_crf",
    [
        ("base", None, True, True),
        ("baseproto", 0, False, False),
        ("protonet", 0, False, False),
        ("warmbase", 2, True, True),
        ("warmproto", 1, False, False),
        ("warmproto-crf", 1, False, True),
        ("warmprotozero", 1, False, False),
    ],
)
def test_each_variant_trains_into_a_tagger_of_its_target(
    new, run_episodic, tmp_path, variant, warm_steps, has_head, has_crf
):
    write_examples(corpus(24), tmp_path / "data.conll")
    settings = {**SMALL["protoner"], **({"tuning_steps": 2} if has_head else {})}
    options = f"--method protoner --preset {variant} --target_type drug --target_sentences 2 --max_steps 2".split()
    files = ["--train_file", tmp_path / "data.conll", "--eval_file", tmp_path / "data.conll"]
    run_episodic(*options, *files, "--settings", json.dumps(settings), "--output_dir", tmp_path / "out")
    model, untrained = load_method(tmp_path / "out"), new("protoner", seed=42)
    assert (model.config.types, model.head is not None, model.crf is not None) == (["drug"], has_head, has_crf)
    assert model.config.provenance.get("training", {}).get("supervised_steps") == warm_steps
    assert same_weights(model.encoder, untrained.encoder) and not same_weights(model.recurrent, untrained.recurrent)
    assert "eval_f1" in json.loads((tmp_path / "out" / "eval_results.json").read_text())


def test_the_variants_with_prototypes_differ_in_p():
    chances = {name: ProtoNERConfig(**preset).target_probability for name, preset in ProtoNERConfig.presets.items()}
    assert [chances[name] for name in ("baseproto", "protonet", "warmproto", "warmprotozero")] == [1, 0.5, 0.5, 0]


@pytest.mark.parametrize("layers", [1, 2])
def test_the_padded_lstm_gives_the_states_and_gradients_of_a_packed_one(layers):
    torch.manual_seed(0)
    lstm, sentences = torch.nn.LSTM(3, 4, layers, bidirectional=True), [torch.randn(n, 3) for n in (5, 2, 1)]
    apart = torch.cat([lstm(words)[0] for words in sentences])
    padded = torch.cat([own[: len(words)] for own, words in zip(read_padded(lstm, sentences), sentences, strict=True)])
    torch.testing.assert_close(padded, apart)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), lstm.parameters()) for x in (padded, apart)))
