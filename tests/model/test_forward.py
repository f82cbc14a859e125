import pytest
import torch

from hf_psdc import DataCollatorForSemanticDecoupling, InputError
from tests.tiny import DRUGS, KINDS, SUPPORT, marked

QUERY = [marked("[Al](person) left [Oslo](city)"), marked("We saw [New York](city) and [Turin](city).")]
PARTS = {"detector", "class_specific", "context", "instance", "prototype"}


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}])
def test_the_loss_is_the_weighted_sum_of_its_parts_and_reaches_every_weight(new_model, settings):
    model = new_model(**settings)
    output = model(support=SUPPORT, query=QUERY)
    parts = output.parts
    assert parts.keys() == PARTS and output.logits.shape == (4, 2)
    weighted = (
        parts["detector"] + parts["class_specific"] + parts["context"] + 0.1 * (parts["instance"] + parts["prototype"])
    )
    assert output.loss.item() == pytest.approx(weighted.item())
    output.loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize(
    "setting, value, gone",
    [
        ("class_specific_view", False, "class_specific"),
        ("context_view", False, "context"),
        ("instance_weight", 0.0, "instance"),
        ("prototype_weight", 0.0, "prototype"),
    ],
)
def test_each_ablation_removes_its_part(new_model, setting, value, gone):
    model = new_model(**{setting: value})
    assert model(support=SUPPORT, query=QUERY).parts.keys() == PARTS - {gone}
    model.set_support(SUPPORT)
    assert len(model.fitted.prototypes) == (1 if setting.endswith("view") else 2)


def test_the_querys_gold_types_change_no_logit(new_model):
    model = new_model()
    relabelled = [{**e, "entities": [{**span, "label": "person"} for span in e["entities"]]} for e in QUERY]
    first, second = model(support=SUPPORT, query=QUERY), model(support=SUPPORT, query=relabelled)
    torch.testing.assert_close(first.logits, second.logits)
    assert first.loss != second.loss


def test_training_and_tagging_score_spans_alike(new_model):
    model = new_model()
    logits = model(support=SUPPORT, query=QUERY).logits
    model.set_support(SUPPORT)
    assert sum(model.type_spans(QUERY), []) == [["city", "person"][best] for best in logits.argmax(1)]


def test_a_types_name_can_count_as_one_more_mention(new_model):
    example = {"text": "We saw Al", "entities": [{"start": 7, "end": 9, "label": "OldHorse"}]}
    named, plain = new_model(names_as_examples=True), new_model()
    named.set_support([example])
    plain.set_support([marked("[old horse](OldHorse)"), example])
    torch.testing.assert_close(named.fitted.prototypes, plain.fitted.prototypes)


def test_entities_of_other_types_teach_rejection(new_model):
    output = new_model(rejection_threshold=10.0, context_view=False)(support=SUPPORT, query=DRUGS)
    expected = -torch.nn.functional.pad(output.logits, (0, 1), value=10.0).log_softmax(1)[:, 2].mean()
    torch.testing.assert_close(output.parts["class_specific"], expected)


def test_a_query_without_entities_has_a_finite_loss(new_model):
    assert new_model()(support=SUPPORT, query=[marked("It rained."), marked("")]).loss.isfinite()


def test_episodes_with_different_types_share_a_batch(new_model):
    model = new_model()
    episodes = [{"support": SUPPORT, "query": QUERY}, {"support": SUPPORT + DRUGS, "query": QUERY + DRUGS}]
    alone = torch.stack([model(**episode).loss for episode in episodes]).mean()
    for repeats in (1, 4):
        torch.testing.assert_close(model(**DataCollatorForSemanticDecoupling(model)(episodes * repeats)).loss, alone)


def test_the_collator_stores_identical_views_once_and_pads_nothing(new_model):
    model = new_model()
    episode = {
        "support": [marked("[Al](person) saw [Ada](person)")],
        "query": [marked("[Ada](person) saw [Al](person)")],
    }
    (packed,) = DataCollatorForSemanticDecoupling(model)([episode])["episodes"]
    rows = [model.tokenizer.decode(row[1:-1]) for row in packed["input_ids"].split(packed["lengths"])]
    assert rows == ["al saw ada", "ada saw al", "[MASK] saw [MASK]"]


def test_a_type_with_no_mention_in_the_support_is_named(new_model):
    with pytest.raises(InputError, match="no mention of drug"):
        new_model().prepare_episode({"support": SUPPORT, "query": DRUGS, "types": ["city", "drug"]})


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_model_does_not_attend_to_padding(new_model, kind):
    model = new_model(kind)
    model.set_support(SUPPORT)
    texts = [model.splitter("Ada left"), model.splitter("We saw Ada Lovelace. It rained.")]
    together, apart = (model.tagger(batch_size=size).read(texts).hidden for size in (2, 1))
    torch.testing.assert_close(together, apart, atol=1e-5, rtol=0)
