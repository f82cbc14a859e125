import json

import pytest
import torch

from hf_psdc import EpisodeSampler, InputError, PSDCTrainer, PSDCTrainingArguments, load_method, write_examples
from hf_psdc.evaluation.episodes import run_episode, run_episodes, summarise
from hf_psdc.formats.episodes import write_episodes
from hf_psdc.methods import METHODS, method_class
from tests.tiny import SUPPORT, corpus, marked, same_weights, weights_of

HELD_OUT = EpisodeSampler(corpus(), 2, 2, count=3, seed=1)
ONE_STAGE = [name for name in METHODS if name not in ("psdc", "maml-protonet")]


def eager(model):
    """Make an untrained model find entities, so that there are predictions to compare."""
    if hasattr(model, "detector"):
        model.detector.bias.data[-1], model.config.rejection_threshold = 3, None
    if model.config.model_type == "esd":
        model.config.min_score = 0.0
    return model


def mean_loss(model):
    with torch.no_grad():
        if model.config.model_type == "transferbert":
            model.learn(corpus(8), steps=5)
            return model(support=corpus(8)).loss
        return sum(model.eval()(support=e["support"], query=e["query"]).loss for e in HELD_OUT)


@pytest.mark.parametrize("method", METHODS)
def test_no_query_label_reaches_a_prediction_and_an_episode_leaves_no_trace(new, method):
    model, episode = eager(new(method)), HELD_OUT[0]
    weights, query = weights_of(model), episode["query"] + episode["support"]
    blank = [{**example, "entities": []} for example in query]
    wrong = [{**e, "entities": [{"start": 0, "end": len(e["text"]), "label": episode["types"][0]}]} for e in query]
    first, *others = (run_episode(model, {**episode, "query": q}, steps=1).predicted for q in (query, blank, wrong))
    assert any(first) and others == [first, first]
    assert same_weights(weights, model) and model.config.types == []


@pytest.mark.parametrize("method", [name for name in METHODS if name != "simbert"])
def test_training_lowers_the_loss_and_what_was_learned_is_saved(new, tmp_path, method):
    model = eager(new(method))
    options = {"max_steps": 12, "learning_rate": 3e-3, "per_device_train_batch_size": 1, "supervised_sentences": 8}
    args = PSDCTrainingArguments(str(tmp_path), use_cpu=True, save_strategy="no", disable_tqdm=True, **options)
    before, names = mean_loss(eager(new(method))), set(model.state_dict())
    PSDCTrainer(model, args, train_dataset=EpisodeSampler(corpus(), 2, 2, count=20)).train()
    assert set(model.state_dict()) == names and mean_loss(model) < before

    texts = [example["text"] for example in HELD_OUT[0]["support"] + HELD_OUT[0]["query"]]
    model.learn(HELD_OUT[0]["support"]).save_pretrained(tmp_path)
    loaded = method_class(method).from_pretrained(tmp_path)
    assert same_weights(loaded, model) and loaded.predict(texts) == model.predict(texts)
    assert texts[0] not in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("method", METHODS)
def test_the_script_trains_by_the_methods_recipe_and_the_command_scores_it(run, run_episodic, method):
    write_examples(corpus(), "train.conll")
    write_episodes(HELD_OUT[:1], "dev.jsonl")
    options = f"--method {method} --train_file train.conll --n_way 2 --max_steps 2 --per_device_train_batch_size 1"
    run_episodic(*options.split(), "--output_dir", "out")
    model = load_method("out")
    assert type(model) is method_class(method)
    if model.trains:
        assert model.config.provenance["training"]["learning_rate"] == model.recipe.get("learning_rate", 3e-5)
    status, out, _ = run("benchmark", method, "--episodes", "dev.jsonl", "--base", "out", "--json", "--steps", 0)
    assert status == 0 and json.loads(out)["f1"] == summarise(list(run_episodes(model, HELD_OUT[:1], steps=0)))["f1"]


@pytest.mark.parametrize("method", ONE_STAGE)
def test_any_text_is_tagged_with_its_own_offsets_whatever_is_beside_it(new, method):
    model = eager(new(method, max_length=16)).learn(SUPPORT[:3], steps=0)
    texts = ["", "  Ada  left Turin.", "x" * 90 + " left Oslo. " * 9, "\u200b", "她住在上海。"]
    tagged = model.predict(texts)
    assert tagged[0] == tagged[3] == [] and any(tagged)
    for text, entities in zip(texts, tagged, strict=True):
        assert all(text[e["start"] : e["end"]] == e["text"] and 0 <= e["score"] <= 1 for e in entities)
    assert [e["text"] for e in model.predict(texts[1])] == [e["text"] for e in tagged[1]]


@pytest.mark.parametrize("method, steps, passes", [("nnshot", 0, 1), ("protoner", 1, 1), ("psdc", 0, 2)])
def test_evaluation_reads_a_query_once_and_an_unchanged_encoder_reads_it_once_in_all(new, method, steps, passes):
    model, rows = new(method), []
    episode = {"support": [marked("[Al](x) left")], "query": [marked("We saw the old [Ada](x)")], "types": ["x"]}
    model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: rows.extend(ids[0].tolist()))
    list(run_episodes(model, [episode, episode], steps=steps))
    assert sum(model.tokenizer.convert_tokens_to_ids("old") in row for row in rows) == passes


def test_tuned_episodes_share_no_vectors(new):
    model = new("nnshot", tuning_learning_rate=0.1, normalise=True)
    episodes = [{**episode, "query": HELD_OUT[0]["query"]} for episode in HELD_OUT]
    alone = [run_episode(model, episode, steps=1, seed=index) for index, episode in enumerate(episodes)]
    with model.remembering():
        assert list(run_episodes(model, episodes, steps=1)) == alone


@pytest.mark.parametrize(
    "method, settings, cause",
    [
        ("structshot", {"tagging_scheme": "BIO"}, "IO tags"),
        ("maml-protonet", {"context_view": True}, "no masked views"),
        ("protoner", {"target_probability": 2}, "0..1"),
        ("esd", {"span_size": 0}, "above 0"),
        ("protobret", {}, "choose from psdc, maml-protonet"),
    ],
)
def test_impossible_settings_are_refused(new, method, settings, cause):
    with pytest.raises(InputError, match=cause):
        new(method, **settings)


def test_a_checkpoint_runs_only_with_its_own_method(new, tmp_path):
    new("simbert").save_pretrained(tmp_path)
    with pytest.raises(InputError, match="'simbert' model, not a 'nnshot' one"):
        load_method(tmp_path, "nnshot")


def test_a_half_precision_encoder_works_under_float32_layers(new, tmp_path):
    new("esd", min_score=0.0).learn(SUPPORT[:3]).save_pretrained(tmp_path)
    model = load_method(tmp_path, dtype="bfloat16")
    assert model.encoder.dtype == torch.bfloat16 and model.predict(SUPPORT[0]["text"])


def test_the_paper_preset_has_none_of_the_starters_additions(new):
    config = new("psdc", preset="paper").config
    assert (config.names_as_examples, config.warmup_masking, config.detector_heads) == (False, 0, 1)
    assert (config.rejection_margin, config.guidance, config.ridge) == (None, 0, None)
    assert (config.rejection_threshold, config.shared_encoder, config.context_pooling) == (None, False, "sentence")


def test_a_one_stage_tagger_writes_to_a_file_and_is_known_by_its_support(run, new, tmp_path):
    model = new("simbert").learn(SUPPORT)
    model.save_pretrained(tmp_path / "model")
    (tmp_path / "in.txt").write_text(SUPPORT[0]["text"])
    assert run("predict", "model", "in.txt", "--out", "out.jsonl")[0] == 0
    assert json.loads((tmp_path / "out.jsonl").read_text())["entities"] == model.predict(SUPPORT[0]["text"]) != []
    assert model.fit_digest() != model.learn(SUPPORT + SUPPORT[:1]).fit_digest()
