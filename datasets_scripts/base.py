"""What the builders share: finding a release's files, and turning them into rows of sentences or of episodes."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import datasets

from hf_psdc import __version__
from hf_psdc.formats.episodes import read_records
from hf_psdc.formats.reading import read_examples
from hf_psdc.formats.tags import words_and_tags
from hf_psdc.model.examples import InputError

# Each split's name in `datasets`, and in the authors' file names.
SPLITS = {"train": "train", "validation": "dev", "test": "test"}

Row = dict[str, Any]


@dataclass
class ReleaseConfig(datasets.BuilderConfig):
    """A config, with the places in the release where each split's file may lie. The first is the usual one."""

    places: dict[str, list[str]] = field(default_factory=dict)
    episodes: bool = False

    def find_files(self, source: Path) -> dict[str, Path]:
        """The file of each split that is there."""
        found = {split: [source / p for p in places if (source / p).is_file()] for split, places in self.places.items()}
        return {split: paths[0] for split, paths in found.items() if paths}


@dataclass(frozen=True)
class Credit:
    """What a dataset card says about a corpus. The last three are Markdown."""

    title: str
    license_id: str
    about: str
    authors: str
    terms: str


class ReleaseBuilder(datasets.GeneratorBasedBuilder):
    """Builds one config from the folder `data_dir`, laid out as the authors release it. Absent splits are left out."""

    BUILDER_CONFIG_CLASS = ReleaseConfig
    BUILDER_CONFIGS: ClassVar[list[ReleaseConfig]]
    CREDIT: ClassVar[Credit]

    def __init__(self, *, config_name: str, data_dir: str | Path, **options: Any) -> None:
        configs = {config.name: config for config in self.BUILDER_CONFIGS}
        if config_name not in configs:
            raise InputError(f"{self.CREDIT.title} has no config {config_name!r}; choose from {', '.join(configs)}")
        config = configs[config_name]
        self.files = config.find_files(Path(data_dir))
        if not self.files:
            raise InputError(f"{data_dir} has none of {', '.join(places[0] for places in config.places.values())}")
        # The label names are part of the features, so sentences have to be read before anything is generated.
        self.sentences = {} if config.episodes else {split: self._read(path) for split, path in self.files.items()}
        # The cache is keyed on `hash`. Without the files' content in it, an edited file would go unnoticed.
        digest = hashlib.sha256(__version__.encode())
        for split, path in self.files.items():
            digest.update(split.encode() + hashlib.sha256(path.read_bytes()).digest())
        super().__init__(config_name=config_name, data_dir=str(data_dir), hash=digest.hexdigest()[:16], **options)

    def tag_columns(self, tags: list[str]) -> dict[str, list[str]]:
        """A sentence's tag columns, from its BIO tags."""
        return {"ner_tags": tags}

    def _read(self, path: Path) -> list[Row]:
        tagged = (words_and_tags(example) for example in read_examples(path, format="conll"))
        rows = [{"tokens": words, **self.tag_columns(tags)} for words, tags in tagged]
        if not rows:
            raise InputError(f"{path} has no sentences")
        return rows

    def _info(self) -> datasets.DatasetInfo:
        strings = datasets.List(datasets.Value("string"))
        features = {"id": datasets.Value("string")}
        if self.config.episodes:
            side = {"word": datasets.List(strings), "label": datasets.List(strings)}
            features |= {"support": side, "query": side, "types": strings}
        else:
            features["tokens"] = strings
            for column in self.tag_columns([]):
                names = {tag for rows in self.sentences.values() for row in rows for tag in row[column]}
                features[column] = datasets.List(datasets.ClassLabel(names=["O", *sorted(names - {"O"})]))
        return datasets.DatasetInfo(
            description=self.CREDIT.about,
            citation=self.CREDIT.authors,
            license=self.CREDIT.license_id,
            features=datasets.Features(features),
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(name=split, gen_kwargs={"split": split}) for split in self.files]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        rows = self._episodes(self.files[split]) if self.config.episodes else self.sentences[split]
        for number, row in enumerate(rows):
            yield number, {"id": str(number), **row}

    def _episodes(self, path: Path) -> Iterator[Row]:
        for record in read_records(path):
            sides = {side: {key: record[side][key] for key in ("word", "label")} for side in ("support", "query")}
            yield {**sides, "types": record["types"]}
