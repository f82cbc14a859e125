"""Few-NERD (Ding et al. 2021): its sentences in three partitions, and the official episodes."""

from typing import ClassVar

from .base import SPLITS, Credit, ReleaseBuilder, ReleaseConfig


def _sentences(partition: str) -> ReleaseConfig:
    return ReleaseConfig(name=partition, places={split: [f"{partition}/{stem}.txt"] for split, stem in SPLITS.items()})


def _episodes(partition: str, n_way: int, k_shot: int) -> ReleaseConfig:
    places = {
        split: [f"{folder}{partition}/{stem}_{n_way}_{k_shot}.jsonl" for folder in ("episode-data/", "episodes/", "")]
        for split, stem in SPLITS.items()
    }
    return ReleaseConfig(name=f"{partition}_{n_way}way_{k_shot}shot", places=places, episodes=True)


class FewNerd(ReleaseBuilder):
    BUILDER_CONFIGS: ClassVar[list[ReleaseConfig]] = [
        *(_sentences(partition) for partition in ("supervised", "intra", "inter")),
        *(_episodes(partition, n, k) for partition in ("intra", "inter") for n in (5, 10) for k in (1, 5)),
    ]
    CREDIT = Credit(
        title="Few-NERD",
        license_id="cc-by-sa-4.0",
        about="Wikipedia sentences labelled with 66 fine types in 8 coarse ones. Sentence configs have `tokens`, and "
        "IO tags in `ner_tags` (coarse) and `fine_ner_tags`. The splits of `intra` share no coarse type, and those of "
        "`inter` no fine type; there, entities of another split's types are tagged O.",
        authors="Ding et al. 2021, *Few-NERD: A Few-shot Named Entity Recognition Dataset*, "
        "<https://github.com/thunlp/Few-NERD>.",
        terms="CC BY-SA 4.0.",
    )

    def tag_columns(self, tags: list[str]) -> dict[str, list[str]]:
        fine = [tag if tag == "O" else tag[2:] for tag in tags]
        return {"ner_tags": [tag.partition("-")[0] for tag in fine], "fine_ner_tags": fine}
