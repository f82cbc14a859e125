"""Label a few sentences, get a named-entity tagger.

Names load on first use, so that reading and converting files never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "DataCollatorForSemanticDecoupling": "training.collator",
    "EpisodeSampler": "training.sampler",
    "InputError": "model.examples",
    "InputWarning": "model.examples",
    "METRIC_PATH": "evaluation.span_f1",
    "PSDCConfig": "model.configuration",
    "PSDCForFewShotNER": "model.modeling",
    "PSDCTrainer": "training.trainer",
    "PSDCTrainingArguments": "training.arguments",
    "cross_validate": "evaluation.cross_validation",
    "export_onnx": "serving.onnx_export",
    "highlight": "display",
    "holds_episodes": "training.corpora",
    "last_checkpoint": "training.checkpoints",
    "load_corpus": "training.corpora",
    "load_episodes": "training.corpora",
    "load_method": "methods",
    "read_episodes": "formats.episodes",
    "read_examples": "formats.reading",
    "score_entities": "evaluation.scoring",
    "suggest": "suggesting",
    "write_examples": "formats.writing",
    "write_report": "evaluation.report",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .display import highlight as highlight
    from .evaluation.cross_validation import cross_validate as cross_validate
    from .evaluation.report import write_report as write_report
    from .evaluation.scoring import score_entities as score_entities
    from .evaluation.span_f1 import METRIC_PATH as METRIC_PATH
    from .formats.episodes import read_episodes as read_episodes
    from .formats.reading import read_examples as read_examples
    from .formats.writing import write_examples as write_examples
    from .methods import load_method as load_method
    from .model.configuration import PSDCConfig as PSDCConfig
    from .model.examples import InputError as InputError
    from .model.examples import InputWarning as InputWarning
    from .model.modeling import PSDCForFewShotNER as PSDCForFewShotNER
    from .serving.onnx_export import export_onnx as export_onnx
    from .suggesting import suggest as suggest
    from .training.arguments import PSDCTrainingArguments as PSDCTrainingArguments
    from .training.checkpoints import last_checkpoint as last_checkpoint
    from .training.collator import DataCollatorForSemanticDecoupling as DataCollatorForSemanticDecoupling
    from .training.corpora import holds_episodes as holds_episodes
    from .training.corpora import load_corpus as load_corpus
    from .training.corpora import load_episodes as load_episodes
    from .training.sampler import EpisodeSampler as EpisodeSampler
    from .training.trainer import PSDCTrainer as PSDCTrainer


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
