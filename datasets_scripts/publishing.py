"""From a release to a folder of Parquet files with a card, and from there to the Hub."""

from pathlib import Path
from tempfile import TemporaryDirectory

from datasets.exceptions import DatasetGenerationError
from huggingface_hub import HfApi

from hf_psdc.formats.files import replacing
from hf_psdc.model.examples import InputError

from .base import ReleaseBuilder
from .card import Sizes, data_file, files_of_card, render_card
from .cross_ner_hou import CrossNerHou
from .crossner_liu import CrossNerLiu
from .few_nerd import FewNerd

BUILDERS: dict[str, type[ReleaseBuilder]] = {"few-nerd": FewNerd, "cross-ner": CrossNerHou, "crossner": CrossNerLiu}
CARD = "README.md"


def missing_files(builder: type[ReleaseBuilder], source: Path) -> dict[str, list[str]]:
    """For each config that is not complete in `source`, the files that it lacks."""
    missing = {
        config.name: [places[0] for split, places in config.places.items() if split not in config.find_files(source)]
        for config in builder.BUILDER_CONFIGS
    }
    return {name: files for name, files in missing.items() if files}


def build_folder(builder: type[ReleaseBuilder], source: Path, out: Path) -> Sizes:
    """Build every split that `source` has. `out` changes only once they have all been read."""
    if not source.is_dir():
        raise InputError(f"{source}: no such folder")
    present = {config.name: found for config in builder.BUILDER_CONFIGS if (found := config.find_files(source))}
    if not present:
        expected = ", ".join(files[0] for files in list(missing_files(builder, source).values())[:4])
        raise InputError(f"{source} holds no file of {builder.CREDIT.title}; expected files such as {expected}")
    files = {data_file(config, split) for config, splits in present.items() for split in splits}
    earlier = _earlier_files(builder, out, files)
    with TemporaryDirectory() as folder:
        stage = Path(folder)
        sizes = {config: _build_config(builder, config, source, stage) for config in present}
        episode_configs = {config.name for config in builder.BUILDER_CONFIGS if config.episodes} & set(sizes)
        (stage / CARD).write_text(render_card(builder.CREDIT, sizes, episode_configs), encoding="utf-8")
        # The card goes first, so that a build that is cut short can be run again: its files are known to be ours.
        for name in (CARD, *sorted(files)):
            with replacing(out / name) as file:
                file.buffer.write((stage / name).read_bytes())
    for name in earlier - files:
        (out / name).unlink(missing_ok=True)
    return sizes


def push_folder(out: Path, sizes: Sizes, repo: str, private: bool) -> str:
    """Upload the card and the data files, and nothing else that lies in `out`. Returns the dataset's address."""
    files = [CARD, *(data_file(config, split) for config, splits in sizes.items() for split in splits)]
    api = HfApi()
    try:
        url = api.create_repo(repo, repo_type="dataset", private=private or None, exist_ok=True)
        api.upload_folder(repo_id=url.repo_id, repo_type="dataset", folder_path=out, allow_patterns=files)
    except Exception as error:  # The client's network errors share no base class with its other ones.
        raise InputError(f"{out} is built, but pushing it to {repo} failed: {error}") from error
    return str(url)


def _earlier_files(builder: type[ReleaseBuilder], out: Path, files: set[str]) -> set[str]:
    """The data files of an earlier build in `out`. Raises if writing `files` and the card would replace any other."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    card = out / CARD
    listed = files_of_card(card.read_text("utf-8", "replace"), builder.CREDIT) if card.is_file() else None
    ours = set() if listed is None else {CARD, *listed}
    for name in sorted({CARD, *files} - ours):
        if (out / name).exists():
            raise InputError(
                f"{out / name} is in the way: it was edited, or no earlier build of {builder.CREDIT.title} wrote it. "
                "Choose another folder"
            )
    return ours & {data_file(config.name, split) for config in builder.BUILDER_CONFIGS for split in config.places}


def _build_config(builder: type[ReleaseBuilder], config: str, source: Path, stage: Path) -> dict[str, int]:
    instance = builder(config_name=config, data_dir=source, cache_dir=str(stage / "cache"))
    try:
        instance.download_and_prepare()
    except DatasetGenerationError as error:
        if isinstance(error.__cause__, InputError | OSError):
            raise error.__cause__ from None
        raise
    (stage / config).mkdir()
    splits = instance.as_dataset()
    for split, rows in splits.items():
        rows.to_parquet(stage / data_file(config, split))
    return {str(split): len(rows) for split, rows in splits.items()}
