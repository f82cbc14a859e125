"""Training data by name: a file, a folder that `hf-psdc dataset` wrote, or a dataset on the Hub."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..formats.episodes import episodes_from_dataset, is_episode_file, read_episodes
from ..formats.reading import read_examples
from ..model.examples import Episode, Example, InputError
from ..model.saving import HUB_ID

_FILE_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{2,}$")
_DEV_NAMES = ("validation", "dev", "valid", "val")


def load_corpus(
    source: str | Path,
    *,
    config: str | None = None,
    split: str = "train",
    tag_column: str | None = None,
    encoding: str = "utf-8",
) -> list[Example]:
    """The labelled sentences in `source`.

    Args:
        source: Anything that `read_examples` reads, a dataset folder, or the id of a dataset on the Hub.
        config: The dataset's config, such as "inter". Files have none.
        split: The dataset's split; "dev" and "validation" stand for each other. Files have none.
        tag_column: The column with the tags, where there are several.
        encoding: The encoding of a text file.
    """
    data = _open(source, config, split)
    if _has_episodes(data):
        raise InputError(f"{_describe(source, config)} holds ready-made episodes, where labelled sentences are needed")
    return read_examples(data, tag_column=tag_column, encoding=encoding)


def load_episodes(
    source: str | Path, *, config: str | None = None, split: str = "train", limit: int | None = None
) -> list[Episode]:
    """The first `limit` episodes of an episode file, or of an episode config of a dataset."""
    data = _open(source, config, split)
    if isinstance(data, Path):
        return read_episodes(data, limit)
    if not _has_episodes(data):
        raise InputError(f"{_describe(source, config)} holds no episodes; `hf-psdc episodes` samples them")
    return episodes_from_dataset(data, limit)


def holds_episodes(source: str | Path, *, config: str | None = None, split: str = "train") -> bool:
    """True if `source` is for `load_episodes`, False if it is for `load_corpus`."""
    return _has_episodes(_open(source, config, split))


def is_dataset(source: str | Path) -> bool:
    """True for a folder of Parquet files or what looks like a Hub id; False for what `read_examples` should open."""
    path = Path(source)
    if path.exists():
        return any(path.glob("*.parquet")) or any(path.glob("*/*.parquet"))
    return isinstance(source, str) and bool(HUB_ID.fullmatch(source)) and not _FILE_ENDING.search(source)


def without_unlabelled_names(examples: list[Example]) -> list[Example]:
    """The sentences with no rare capitalised word outside their entities.

    Few-NERD's splits show the other splits' types as non-entities, which teaches a detector to miss just those.
    """

    def capitalised(example: Example) -> list[str]:
        words = re.finditer(r"(?<= )[A-Z]\w+", example["text"])
        return [w[0] for w in words if not any(e["start"] <= w.start() < e["end"] for e in example["entities"])]

    counts = Counter(word for example in examples for word in capitalised(example))
    return [example for example in examples if all(counts[word] > len(examples) / 500 for word in capitalised(example))]


def _has_episodes(data: Any) -> bool:
    return is_episode_file(data) if isinstance(data, Path) else {"support", "query"} <= set(data.column_names)


def _describe(source: str | Path, config: str | None) -> str:
    return f"{source} (config {config})" if config else str(source)


def _open(source: str | Path, config: str | None, split: str) -> Any:
    """A `Path` for the project's own readers, or one split of a `datasets` dataset."""
    if is_dataset(source):
        return _pick_split(_load_dataset(str(source), config), split, _describe(source, config))
    if not Path(source).exists():
        raise InputError(f"{source}: no such file or folder")
    if config is not None:
        raise InputError(f"{source} is not a dataset folder, so it has no config {config!r}")
    return Path(source)


def _load_dataset(source: str, config: str | None) -> Mapping[str, Any]:
    import datasets

    try:
        return datasets.load_dataset(source, config)
    except ValueError as error:
        configs = datasets.get_dataset_config_names(source)
        if config in configs or (config is None and len(configs) == 1):
            raise InputError(f"{_describe(source, config)}: {error}") from error
        problem = f"has no config {config!r}" if config else "needs a config"
        raise InputError(f"{source} {problem}; choose from {', '.join(configs)}") from None
    except (OSError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        what = "cannot be loaded" if Path(source).exists() else "is no file or folder, and did not load from the Hub"
        raise InputError(f"{source} {what}: {error}") from error


def _pick_split(splits: Mapping[str, Any], split: str, name: str) -> Any:
    for candidate in (split, *(_DEV_NAMES if split in _DEV_NAMES else ())):
        if candidate in splits:
            return splits[candidate]
    raise InputError(f"{name} has no split {split!r}; choose from {', '.join(splits)}")
