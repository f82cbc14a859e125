import copy

import datasets
import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoConfig, AutoModel, TrainerCallback

from hf_psdc import (
    EpisodeSampler,
    InputError,
    PSDCForFewShotNER,
    PSDCTrainer,
    PSDCTrainingArguments,
    last_checkpoint,
)
from hf_psdc.formats.tags import words_and_tags
from tests.tiny import corpus, same_weights, weights_of

EPISODES = EpisodeSampler(corpus(), 2, 1, count=40)
HELD_OUT = EpisodeSampler(corpus(), 2, 1, count=6, seed=1)
MODES = {
    "plain": {},
    "maml": {"inner_steps": 1},
    "warm-up and lora": {"supervised_steps": 3, "lora_rank": 2},
}


def trainer_for(model, folder, *, episodes=EPISODES, callbacks=None, **options):
    defaults = {"max_steps": 4, "per_device_train_batch_size": 2, "learning_rate": 5e-3, "use_cpu": True}
    args = PSDCTrainingArguments(str(folder), **{**defaults, "save_strategy": "no", "disable_tqdm": True, **options})
    return PSDCTrainer(model, args, train_dataset=episodes, eval_dataset=HELD_OUT, callbacks=callbacks)


def without_dropout(model):
    model.config.dropout = 0.0
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return model


def test_the_defaults_are_the_papers(tmp_path):
    args = PSDCTrainingArguments(str(tmp_path))
    assert (args.learning_rate, args.get_warmup_steps(1000), args.per_device_train_batch_size) == (3e-5, 10, 32)


@pytest.mark.parametrize("mode", MODES)
def test_training_learns_logs_each_part_and_leaves_a_plain_model(new_model, tmp_path, mode):
    model = new_model()
    names, embeddings = set(model.state_dict()), weights_of(model.encoder.embeddings)
    trainer = trainer_for(model, tmp_path, max_steps=40, logging_steps=20, head_learning_rate=0.1, **MODES[mode])
    before = trainer.evaluate()
    trainer.train()
    after = trainer.evaluate()
    assert after["eval_f1"] > before["eval_f1"] + 0.2
    assert {"eval_episode_f1", "eval_span_f1", "eval_typing_accuracy"} <= after.keys()
    logged = next(entry for entry in trainer.state.log_history if "loss" in entry)
    assert {
        f"loss_{part}" for part in ("detector", "class_specific", "context", "instance", "prototype")
    } <= logged.keys()
    assert ("loss_supervised" in logged) == ("supervised_steps" in MODES[mode])
    assert set(model.state_dict()) == names and same_weights(embeddings, model.encoder.embeddings)

    trainer.save_model()
    assert same_weights(PSDCForFewShotNER.from_pretrained(tmp_path), model)
    results = {
        result.metric_type: result.metric_value for result in ModelCard.load(tmp_path / "README.md").data.eval_results
    }
    assert results["f1"] == pytest.approx(after["eval_f1"], abs=1e-4)


@pytest.mark.parametrize("mode", MODES)
def test_a_killed_run_resumes_to_the_same_weights(new_model, tmp_path, mode):
    class Kill(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            if state.global_step == 3:
                raise KeyboardInterrupt

    options = {"max_steps": 6, "save_strategy": "steps", "save_steps": 2, "eval_strategy": "steps", "eval_steps": 5}
    options.update(gradient_accumulation_steps=2, per_device_train_batch_size=1, **MODES[mode])
    unbroken, resumed = new_model(), new_model()
    trainer_for(unbroken, tmp_path / "a", **options).train()
    with pytest.raises(KeyboardInterrupt):
        trainer_for(new_model(), tmp_path / "b", callbacks=[Kill()], **options).train()
    (tmp_path / "b" / "checkpoint-4").mkdir()  # As a kill during saving leaves it.
    trainer_for(resumed, tmp_path / "b", **options).train(resume_from_checkpoint=last_checkpoint(tmp_path / "b"))
    assert same_weights(unbroken, resumed) and not same_weights(unbroken, new_model())


def test_accumulation_equals_a_larger_batch(new_model, tmp_path):
    models = [without_dropout(new_model()) for _ in range(2)]
    for model, size in zip(models, (4, 1), strict=True):
        options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": 4 // size}
        trainer_for(model, tmp_path, optim="sgd", max_grad_norm=0, **options).train()
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict())


def test_maml_applies_the_tuned_models_query_gradient_to_the_original_weights(new_model, tmp_path):
    model, episode = without_dropout(new_model()), EPISODES[0]
    tuned, start = copy.deepcopy(model), model.detector.weight.detach().clone()
    tuned(support=episode["support"]).loss.backward()
    torch.optim.AdamW(tuned.parameters(), lr=1e-3, weight_decay=0).step()
    tuned.zero_grad()
    tuned(episodes=[tuned.prepare_episode(episode, detect_support=False)]).loss.backward()

    plain = {"optim": "sgd", "max_grad_norm": 0, "weight_decay": 0, "warmup_steps": 0, "freeze_embeddings": False}
    options = {"max_steps": 1, "learning_rate": 1.0, "inner_steps": 1, "inner_learning_rate": 1e-3}
    trainer_for(model, tmp_path, episodes=[episode], **plain, **options).train()
    torch.testing.assert_close(model.detector.weight, start - tuned.detector.weight.grad, atol=1e-4, rtol=0)


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_the_best_checkpoint_is_loaded_at_the_end(new_model, tmp_path, lora_rank):
    model = new_model()
    options = {"save_strategy": "steps", "eval_strategy": "steps", "save_steps": 2, "eval_steps": 2}
    trainer = trainer_for(
        model, tmp_path, load_best_model_at_end=True, metric_for_best_model="earliness", lora_rank=lora_rank, **options
    )
    trainer.compute_metrics = lambda _: {"earliness": -trainer.state.global_step}
    trainer.train()
    first, last = (PSDCForFewShotNER.from_pretrained(tmp_path / f"checkpoint-{step}") for step in (2, 4))
    assert same_weights(model, first) and not same_weights(model, last)


def test_a_dataset_of_tokens_and_tags_serves_the_trainer_and_fit(new_model, tmp_path):
    rows = datasets.Dataset.from_list(
        [dict(zip(("tokens", "ner_tags"), words_and_tags(e), strict=True)) for e in corpus()]
    )
    args = PSDCTrainingArguments(str(tmp_path), max_steps=2, per_device_train_batch_size=1, n_way=2, use_cpu=True)
    trainer = PSDCTrainer(model_init=lambda: new_model(), args=args, train_dataset=rows)
    trainer.train()
    assert not same_weights(trainer.model, new_model())
    assert trainer.model.fit(rows, steps=0).config.types == ["animal", "city", "drug", "person"]


def test_each_corpus_trains_its_own_detector_head(new_model, tmp_path):
    model = new_model(detector_heads=3, warmup_masking=0.5)
    before = model.detector.weight.detach().clone()
    args = PSDCTrainingArguments(
        str(tmp_path), max_steps=2, supervised_steps=2, per_device_train_batch_size=4, weight_decay=0
    )
    corpora, weights = dict.fromkeys("abc", corpus()), {"a": 1, "b": 0, "c": 1}
    PSDCTrainer(model, args, supervised_dataset=corpora, supervised_weights=weights).train()
    assert (model.detector.weight.cpu() != before).view(3, -1).any(1).tolist() == [True, False, True]


def test_evaluation_under_lora_equals_that_of_the_merged_model(new_model, tmp_path):
    model = new_model(tuning_learning_rate=1e-2, rejection_threshold=None)
    model.detector.bias.data[4] = 3  # Every word starts as an entity, so there are scores to compare.
    trainer = trainer_for(model, tmp_path, lora_rank=2, eval_strategy="steps", eval_steps=4)
    trainer.compute_metrics = lambda output: {
        "scores": sum(e["score"] for q in output.predictions for t in q for e in t)
    }
    trainer.train()
    during = next(entry["eval_scores"] for entry in trainer.state.log_history if "eval_scores" in entry)
    assert during > 0 and trainer.evaluate()["eval_scores"] == pytest.approx(during, abs=0.01)


def test_the_best_model_is_picked_by_f1_by_default(tmp_path):
    args = PSDCTrainingArguments(str(tmp_path), load_best_model_at_end=True, eval_strategy="steps")
    assert (args.metric_for_best_model, args.greater_is_better) == ("f1", True)


def test_impossible_settings_are_refused(tmp_path):
    with pytest.raises(InputError, match="max_steps"):
        PSDCTrainingArguments(str(tmp_path), supervised_steps=10)


@pytest.mark.gpu
def test_fp16_maml_keeps_the_weights_finite(new_model, tmp_path):
    model = new_model()
    trainer_for(model, tmp_path, use_cpu=False, fp16=True, inner_steps=2, max_steps=20).train()
    assert all(weight.isfinite().all() for weight in model.parameters())
    assert not same_weights(model.cpu(), new_model())


@pytest.mark.gpu
def test_ten_way_five_shot_with_the_papers_models_fits_in_24_gb(encoders, tmp_path):
    AutoModel.from_config(AutoConfig.for_model("bert")).save_pretrained(tmp_path / "bert")
    PSDCForFewShotNER.from_encoder(encoders()).tokenizer.save_pretrained(tmp_path / "bert")
    sentences = [
        {"text": f"Ada {' '.join(str(n))} " + "left " * 32, "entities": [{"start": 0, "end": 3, "label": str(n % 10)}]}
        for n in range(400)
    ]
    model = PSDCForFewShotNER.from_encoder(tmp_path / "bert", preset="paper")
    torch.cuda.reset_peak_memory_stats()
    episodes = EpisodeSampler(sentences, 10, 5, count=8)
    trainer_for(model, tmp_path, episodes=episodes, use_cpu=False, fp16=True, inner_steps=2, max_steps=2).train()
    assert torch.cuda.max_memory_allocated() < 24 * 2**30
