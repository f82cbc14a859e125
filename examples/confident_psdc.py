"""A method of your own: PSDC with one more loss, which asks the typer to be sure of each entity."""

from typing import Any

from hf_psdc import PSDCConfig, PSDCForFewShotNER
from hf_psdc.model.base import EpisodeOutput


class ConfidentConfig(PSDCConfig):
    model_type = "confident-psdc"

    entropy_weight: float = 0.1


class ConfidentPSDC(PSDCForFewShotNER):
    config_class = ConfidentConfig

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        output = super().episode_loss(episode)
        logs = output["logits"].log_softmax(1)  # A row for each entity of the query.
        entropy = -(logs.exp() * logs).sum() / max(1, len(logs))
        loss = output["loss"] + self.config.entropy_weight * entropy
        return EpisodeOutput(loss=loss, parts={**output["parts"], "entropy": entropy}, logits=output["logits"])
