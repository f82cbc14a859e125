"""The dataset card. It tells `load_dataset` where the splits are, and a later build which files it may replace."""

import hashlib
import re

from huggingface_hub import DatasetCard, DatasetCardData

from .base import Credit

# The number of rows in each split of each config.
Sizes = dict[str, dict[str, int]]

_SIGNATURE = re.compile(r"<!-- Written by hf-psdc dataset\. Checksum: (\w+) -->\n\Z")


def data_file(config: str, split: str) -> str:
    return f"{config}/{split}.parquet"


def render_card(credit: Credit, sizes: Sizes, episode_configs: set[str]) -> str:
    metadata = DatasetCardData(
        pretty_name=credit.title,
        license=credit.license_id,
        language=["en"],
        task_categories=["token-classification"],
        task_ids=["named-entity-recognition"],
        configs=[
            {"config_name": config, "data_files": [{"split": s, "path": data_file(config, s)} for s in splits]}
            for config, splits in sizes.items()
        ],
    )
    table = ["| config | a row is | train | validation | test |", "|---|---|--:|--:|--:|"]
    for config, splits in sizes.items():
        counts = [f"{splits[s]:,}" if s in splits else "not included" for s in ("train", "validation", "test")]
        row = "an episode" if config in episode_configs else "a sentence"
        table.append(f"| `{config}` | {row} | {' | '.join(counts)} |")
    parts = [f"---\n{metadata.to_yaml()}\n---", f"# {credit.title}", credit.about, "\n".join(table)]
    if episode_configs:
        parts.append(
            "An episode has its `types`, a `support` and a `query`. The last two hold parallel lists `word` and "
            "`label`, with one list of strings for each sentence."
        )
    parts += [
        "```python\nfrom datasets import load_dataset",
        f'dataset = load_dataset(FOLDER_OR_HUB_ID, "{next(iter(sizes))}")\n```',
        f"## Credit\n\n{credit.authors} This copy changes only the file format.",
        f"## Licence\n\n{credit.terms}",
    ]
    body = "\n\n".join(parts) + "\n\n"
    return f"{body}<!-- Written by hf-psdc dataset. Checksum: {_checksum(body)} -->\n"


def files_of_card(text: str, credit: Credit) -> set[str] | None:
    """The data files that a card lists, if it is an unedited card of ours for this corpus; otherwise None."""
    signature = _SIGNATURE.search(text)
    if not signature or signature[1] != _checksum(text[: signature.start()]):
        return None
    metadata = DatasetCard(text).data
    if metadata.get("pretty_name") != credit.title:
        return None
    return {file["path"] for config in metadata.get("configs") for file in config["data_files"]}


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
