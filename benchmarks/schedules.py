"""How long each method trains, and at what rates: for some minutes on equal terms, or for its paper's steps."""

from dataclasses import replace
from typing import Any

from paper_data import Episodes, Target
from systems import Model, Training

MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"
TWO_STAGE = ("psdc", "maml-protonet")

# Steps at the batch sizes of the methods' recipes. Where a paper counts epochs or gives no length, they are ours.
_FULL_STEPS = {
    **dict.fromkeys(TWO_STAGE, 5000),
    **dict.fromkeys(("protobert", "nnshot", "structshot"), 10_000),
    **dict.fromkeys(("container", "transferbert"), 4000),
    **dict.fromkeys(("l-tapnet-cdt", "matching-network"), 15_000),
    "esd": 30_000,
    "protoner": 4000,
}
# The share of a short run that takes plain sentences. The two-stage methods learn far less from a second of MAML.
_ON_SENTENCES = dict.fromkeys(TWO_STAGE, 0.7)
# A few hundred steps cannot overfit, and go further when each is cheaper and less noisy.
SHORT_SETTINGS: dict[str, dict[str, Any]] = {
    **{method: {"dropout": 0.1} for method in ("protobert", "structshot")},
    "esd": {"outside_spans": 50},
    "protoner": {"lstm_layers": 1, "dropout": 0.2},
}


def bare(method: str, encoder: str, seed: int = 0) -> Model:
    """PSDC and MAML-ProtoNet both get the settings of PSDC's paper."""
    return Model(method, encoder, "paper" if method in TWO_STAGE else None, seed=seed)


def arguments_for(model: Model, minutes: float | None) -> dict[str, Any]:
    """In a short run, all methods update after each episode, at one rate. A small encoder takes a higher one."""
    if model.method == "protoner":
        return {}
    maml = {"inner_steps": 2, "inner_learning_rate": 3e-5, "warmup_steps": 0.01} if model.method in TWO_STAGE else {}
    if minutes is None:
        return maml
    rate = 2e-4 if "MiniLM" in model.encoder else 5e-5
    short = {"learning_rate": rate, "head_learning_rate": 1e-3, "supervised_sentences": 16, "warmup_steps": 0}
    return {**maml, **short, "per_device_train_batch_size": 1}


def in_one_stage(
    model: Model, sources: tuple[Episodes, ...] | Target, minutes: float | None, *, on_sentences: bool = False
) -> Model:
    steps = _FULL_STEPS.get(model.method, 5000) if minutes is None else None
    return replace(model, training=Training(sources, minutes, steps, on_sentences, arguments_for(model, minutes)))


def trained(model: Model, sources: tuple[Episodes, ...], minutes: float | None, warm_as: Model | None = None) -> Model:
    """`model` after `minutes` in all, or with None, after its paper's steps.

    Args:
        warm_as: The model that takes the stage on plain sentences, so that several can share it.
    """
    if model.method == "simbert":
        return model
    if model.method == "nnshot":  # StructShot is this very model, decoded in another way.
        return replace(model, start=trained(replace(model, method="structshot"), sources, minutes))
    if minutes is None:
        share = 0.5 if model.method == "protoner" else 0.0
    else:
        share, model = (
            _ON_SENTENCES.get(model.method, 0.0),
            model.with_settings(**SHORT_SETTINGS.get(model.method, {})),
        )
    if share:
        warm = in_one_stage(warm_as or model, sources, minutes and round(share * minutes, 6), on_sentences=True)
        model = replace(model, start=warm)
    return in_one_stage(model, sources, minutes and round((1 - share) * minutes, 6))


def with_shared_detector(model: Model, sources: tuple[Episodes, ...], minutes: float | None) -> Model:
    """A two-stage model whose stages train apart, for `minutes` each. All seeds and typers get the same detector."""
    one_encoder = bare("maml-protonet", model.encoder).with_settings(shared_encoder=True)
    detector = trained(one_encoder.with_settings(classification_weight=0.0), sources, minutes)
    plain_typer = replace(one_encoder, seed=model.seed).with_settings(detector_weight=0.0)
    typer = trained(model.with_settings(shared_encoder=True, detector_weight=0.0), sources, minutes, plain_typer)
    return replace(model, start=typer, detector=detector)
