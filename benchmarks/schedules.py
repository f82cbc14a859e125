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
# The share of a short two-stage run that takes plain sentences. These methods learn far less from a second of MAML.
_WARM_SHARE = 0.7
# After a shared warm-up, the stages go on at this share of its rates.
_SLOWER = 0.5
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


def warmed_up(encoder: str, sources: tuple[Episodes, ...], minutes: float, seed: int = 0) -> Model:
    """One encoder that has learned both stages from plain sentences. Short two-stage runs start both of theirs here."""
    both = bare("maml-protonet", encoder, seed).with_settings(shared_encoder=True)
    return in_one_stage(both, sources, minutes, on_sentences=True)


def trained(model: Model, sources: tuple[Episodes, ...], minutes: float | None) -> Model:
    """`model` after `minutes` in all, or with None, after its paper's steps."""
    if model.method == "simbert":
        return model
    if model.method == "nnshot":  # StructShot is this very model, decoded in another way.
        return replace(model, start=trained(replace(model, method="structshot"), sources, minutes))
    if minutes is None:
        if model.method == "protoner":
            model = replace(model, start=in_one_stage(model, sources, None, on_sentences=True))
    elif model.method in TWO_STAGE:
        model = replace(model, start=warmed_up(model.encoder, sources, round(_WARM_SHARE * minutes, 6), model.seed))
        minutes = round((1 - _WARM_SHARE) * minutes, 6)
    else:
        model = model.with_settings(**SHORT_SETTINGS.get(model.method, {}))
    return in_one_stage(model, sources, minutes)


def with_shared_detector(model: Model, sources: tuple[Episodes, ...], minutes: float | None, episodes: int) -> Model:
    """The typer of `model`, behind a detector that all seeds and typers share.

    In a short run, both start from one warm-up of `minutes`, and go on apart for `episodes`. Typers that differ in cost
    thus see the same data.
    """
    start = None if minutes is None else warmed_up(model.encoder, sources, minutes)

    def apart(stage: Model, **settings: float) -> Model:
        stage = replace(stage.with_settings(shared_encoder=True, **settings), start=start)
        if minutes is None:
            return in_one_stage(stage, sources, None)
        arguments = arguments_for(stage, minutes)
        arguments |= {name: _SLOWER * arguments[name] for name in ("learning_rate", "head_learning_rate")}
        return replace(stage, training=Training(sources, steps=episodes, arguments=arguments))

    detector = apart(bare("maml-protonet", model.encoder), classification_weight=0.0)
    return replace(apart(model, detector_weight=0.0), detector=detector)


def without_warm_up(model: Model, minutes: float, factor: int) -> Model:
    """A typer of a short `with_shared_detector` run, trained on `factor` times the episodes and on nothing else.

    The warm-up classifies spans by their own words, and so gives the class-specific view a head start.
    """
    training = model.training
    assert training and training.steps
    arguments = arguments_for(model, minutes)
    return replace(model, start=None, training=replace(training, steps=factor * training.steps, arguments=arguments))
