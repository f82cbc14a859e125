import pytest
import torch

from hf_psdc import InputError, InputWarning, PSDCForFewShotNER
from tests.tiny import DRUGS, KINDS, SUPPORT, fit, found, marked, same_weights, spans, weights_of

TEXTS = [example["text"] for example in SUPPORT]
ENTITIES = [example["entities"] for example in SUPPORT]
pytestmark = pytest.mark.filterwarnings("ignore::hf_psdc.InputWarning")


@pytest.mark.parametrize("kind, preset", [*((kind, None) for kind in KINDS), ("bert", "paper")])
def test_every_architecture_learns_and_survives_saving(new_model, tmp_path, kind, preset):
    examples = SUPPORT[:5]
    model = fit(new_model(kind, preset=preset), examples, steps=60)
    predicted = model.predict(TEXTS[:5])
    assert [spans(entities) for entities in predicted] == ENTITIES[:5]
    model.save_pretrained(tmp_path)
    assert PSDCForFewShotNER.from_pretrained(tmp_path).predict(TEXTS[:5]) == predicted


def test_the_seed_decides_the_model_and_the_order_of_examples_does_not(new_model):
    first = fit(new_model(), SUPPORT, seed=1)
    assert same_weights(first, fit(new_model(), reversed(SUPPORT), seed=1))
    assert not same_weights(first, fit(new_model(), SUPPORT, seed=2))


def test_fit_leaves_the_base_weights_and_the_callers_random_numbers_alone(new_model):
    model = new_model()
    before, state = weights_of(model), torch.get_rng_state()
    with torch.no_grad():
        fit(model, SUPPORT)
    assert same_weights(before, {name: w for name, w in model.state_dict().items() if not name.startswith("fitted.")})
    assert torch.equal(state, torch.get_rng_state())
    assert all(weight.grad is None for weight in model.parameters())


def test_a_second_fit_equals_a_first_even_after_loading_and_names_what_it_drops(new_model, tmp_path):
    fit(new_model(), SUPPORT).save_pretrained(tmp_path)
    model = PSDCForFewShotNER.from_pretrained(tmp_path)
    with pytest.warns(InputWarning, match="drops the types .* 'city', 'person'"):
        fit(model, DRUGS)
    assert same_weights(model, fit(new_model(), DRUGS))
    assert model.config.types == ["drug"]
    assert fit(model, SUPPORT).predict(TEXTS) == fit(new_model(), SUPPORT).predict(TEXTS)


def test_an_interrupted_fit_leaves_the_last_one(new_model, monkeypatch):
    model = fit(new_model(), SUPPORT)
    before = weights_of(model)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("hf_psdc.model.modeling.set_prototypes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(model, DRUGS)
    assert same_weights(before, model) and model.config.types == ["city", "person"]


def test_one_mention_of_one_type_is_enough_and_gets_a_warning(new_model, capsys):
    with pytest.warns(InputWarning, match="fewer than 3 mentions.*'tool/lang'"):
        example = {"text": "We took C++ (beta and slept", "entities": [{"start": 8, "end": 17, "label": "tool/lang"}]}
        model = fit(new_model(), [example, marked("It rained."), marked("")], steps=40, progress=True)
    assert found(model.predict(example["text"])) == [("C++ (beta", "tool/lang")]
    assert "'tool/lang' (1)" in capsys.readouterr().err


def test_zero_steps_still_builds_prototypes(new_model):
    examples = [marked("[Ada Lovelace](person) left [Turin](city).")]
    model = fit(new_model(), examples, steps=0)
    assert model.type_spans(examples) == [["person", "city"]]
    assert not list(model.fitted.adapters.parameters())


def test_the_last_entity_of_a_long_example_is_learned(new_model):
    example = marked("It rained. " * 350 + "We flew to [Oslo](city)")
    model = fit(new_model(), [example], steps=80)
    assert spans(model.predict(example["text"])) == example["entities"]


def test_types_that_an_example_does_not_label_are_not_taught_as_non_entities(new_model):
    old = [{**marked(f"We saw [{name}](person) and slept."), "types": ["person"]} for name in ("Ada", "Al")]
    new = [marked(f"We saw Ada and took [{drug}](drug).") for drug in ("aspirin", "codeine", "insulin")]
    partly = [{**example, "types": ["drug"]} for example in new]
    assert found(fit(new_model(), old + new, steps=80).predict(new[0]["text"])) == [("aspirin", "drug")]
    tagged = fit(new_model(), old + partly, steps=80).predict(new[0]["text"])
    assert found(tagged) == [("Ada", "person"), ("aspirin", "drug")]


def test_a_type_that_was_looked_for_in_vain_is_reported(new_model):
    with pytest.warns(InputWarning, match="no mention.*'drug'"):
        model = fit(new_model(), [{**SUPPORT[0], "types": ["person", "city", "drug"]}], steps=0)
    assert model.config.types == ["city", "person"]


def test_spans_inside_words_are_learned(new_model):
    examples = [marked("#visit[Turin](city) and slept"), marked("We saw the [Turin](city)-based cat")]
    model = fit(new_model(), examples, steps=60)
    assert [spans(model.predict(example["text"])) for example in examples] == [e["entities"] for e in examples]


def test_a_span_that_cuts_a_word_piece_is_reported(new_model):
    with pytest.warns(InputWarning, match="widened.*'Tur'"):
        fit(new_model(), [marked("We saw [Tur](city)in")], steps=0)


@pytest.mark.parametrize(
    "examples, options, cause",
    [
        ([], {}, "none of the 0 examples has an entity"),
        ([marked("It rained.")], {}, "none of the 1 examples has an entity"),
        ([{"text": "Ada", "entities": [{"start": -1, "end": 3, "label": "x"}]}], {}, "example 1.*outside"),
        ([{**SUPPORT[0], "types": ["person"]}], {}, "but not 'city'"),
        (SUPPORT, {"epochs": 3}, "no setting epochs"),
        (SUPPORT, {"steps": -1}, "steps must be 0 or more"),
    ],
)
def test_bad_examples_are_refused(new_model, examples, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(new_model(), examples, **options)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_fits_tags_and_trains(new_model, device, dtype):
    model = new_model().to(device, dtype)
    assert model(support=SUPPORT[:3], query=SUPPORT[3:5]).loss.isfinite()
    fit(model, SUPPORT[:1], steps=40)
    assert spans(model.predict(TEXTS[0])) == ENTITIES[0]
